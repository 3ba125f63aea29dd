"""The `clipline` command. Each module parses, calls and prints, and imports the library only when it runs."""

import typer

from clipline.cli import (
    action,
    backbones,
    cache,
    dataset,
    embed,
    evaluate,
    export,
    extract,
    order,
    review,
    tables,
    train,
)
from clipline.cli.terminal import reporting

app = typer.Typer(
    description="Put shuffled video clips back in order from their content.\n\nStart with: clipline order FOLDER",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"clipline {version('clipline')}")
        raise typer.Exit


@app.callback()
def _options(
    _: bool = typer.Option(False, "--version", callback=_show_version, description="Show the version."),
) -> None:
    pass


for command in (
    order.order,
    review.review,
    export.export,
    embed.embed,
    embed.search,
    extract.extract,
    train.train,
    evaluate.evaluate,
    tables.tables,
    backbones.backbones,
):
    app.command()(command)
app.add_typer(action.app, name="action")
app.add_typer(dataset.app, name="dataset")
app.add_typer(cache.app, name="cache")


def main() -> None:
    with reporting():
        app(prog_name="clipline")
