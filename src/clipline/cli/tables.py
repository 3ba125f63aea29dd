from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

import clipline
from clipline.cli import options
from clipline.cli.evaluate import print_backbones
from clipline.cli.terminal import finish, print_json, print_left_out, print_table

if TYPE_CHECKING:
    from clipline.training.tables import Cell, Table, Tables


def tables(
    scenes: options.Lists,
    table: Annotated[list[int] | None, Option(metavar="N", description="Only this table. May be repeated.")] = None,
    json: options.Json = False,
    modalities: Annotated[
        str, Option(metavar="APIRS", description="Those that the videos have. Others are left out of every row.")
    ] = "APIRS",
    seeds: Annotated[int, Option(metavar="N", description="Train each model this many times, from --seed on.")] = 1,
    steps: options.Steps = None,
    shrink: options.Shrink = None,
    frames_per_segment: options.Frames = None,
    backbone: options.Backbones = None,
    weights: options.Weights = None,
    optimiser: options.Optimiser = None,
    learning_rate: options.LearningRate = None,
    weight_decay: options.WeightDecay = None,
    batch: options.Batch = None,
    seed: options.Seed = None,
    device: options.Device = "auto",
    precision: options.Precision = "int8",
    videos: options.Videos = None,
    subtitles: options.Subtitles = None,
    subtitle_encoding: options.SubtitleEncoding = None,
    skip_missing: options.SkipMissing = False,
) -> None:
    """Run the experiments of the paper's Tables 3 to 8, beside its figures.

    That is 44 models, each with the paper preset unless options change it. A killed run goes on where it stopped.
    """
    listing = clipline.datasets.read_scenes(
        scenes, videos=videos, subtitles=subtitles, subtitle_encoding=subtitle_encoding, skip_missing=skip_missing
    )
    changes = options.chosen(
        steps=steps,
        shrink=shrink,
        frames_per_segment=frames_per_segment,
        optimiser=optimiser,
        learning_rate=learning_rate,
        weight_decay=weight_decay,
        batch=batch,
        seed=seed,
    )
    backbones = options.pairs("--backbone", backbone)
    recipe = replace(clipline.training.PRESETS["paper"], modalities="APIRS", backbones=backbones, **changes)
    print_left_out(listing.left_out)
    result = clipline.training.run_tables(
        listing,
        recipe=recipe,
        modalities=modalities,
        seeds=seeds,
        weights=options.weight_files(weights),
        precision=precision,
        device=device,
        **options.chosen(numbers=table),
    )
    if json:
        print_json(result)
    else:
        _print_tables(result)
    finish(result.failed)


def _print_tables(result: Tables) -> None:
    print("Scenes wholly right, %: the score [its 95% interval] / untrained (the paper's figure on LSMDC).")
    print_backbones(result.backbones)
    for table in result.tables:
        _print_grid(table)
    if rows := [(f.claim, f.split, f"{f.gain:+.1f}", _interval(f.interval)) for f in result.findings]:
        print_table(["Claim", "Split", "Points", "95% interval"], rows, align="llrr", title="The paper's claims")


def _print_grid(table: Table) -> None:
    lines = []
    for name in dict.fromkeys(cell.row for cell in table.cells):
        cells = [cell for cell in table.cells if cell.row == name]
        chances = dict.fromkeys(_figure(cell.chance) for cell in cells)
        lines.append((name, *map(_entry, cells), " / ".join(chances)))
    columns = dict.fromkeys(cell.column for cell in table.cells)
    print_table(["", *columns, "Chance"], lines, title=f"Table {table.number}. {table.title}")


def _entry(cell: Cell) -> str:
    spread = f" {_interval(cell.interval)} / {_figure(cell.untrained)}" if cell.interval else ""
    return f"{_figure(cell.accuracy)}{spread} ({cell.paper:.2f})"


def _interval(bounds: tuple[float, float]) -> str:
    return f"[{bounds[0]:.1f}, {bounds[1]:.1f}]"


def _figure(percent: float | None) -> str:
    return "–" if percent is None else f"{percent:.1f}"
