from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import clipline
from clipline.cli import options
from clipline.cli.terminal import finish, print_json, print_table, say
from clipline.errors import warn
from clipline.files.outputs import check_outputs

app = typer.Typer(description="Recognise actions with TLE and TCBP.", no_args_is_help=True)

MAX_CLASSES_IN_TABLE = 10

Backbone = Annotated[
    str | None,
    Option(
        metavar="NAME",
        description="microsoft/xclip-base-patch32 (default), facebook/dinov2-small, c3d, or a CNN as timm/NAME.",
    ),
]
Pooling = Annotated[Literal["tcbp", "cbp", "bilinear", "mean"] | None, Option(description="tcbp if not given.")]
Frames = Annotated[int | None, Option(metavar="T", description="Frames of each segment; c3d takes all.")]
FineTune = Annotated[
    int | None, Option(metavar="EPOCHS", description="Train the backbone too, which is slow on a CPU.")
]
Weights = Annotated[str | None, Option(metavar="NAME=FILE", description="The file of a backbone that takes one.")]


@app.command()
def train(
    folder: Annotated[Path, Argument(metavar="DIR", description="Holds a folder of videos for each class.")],
    out: Annotated[Path, Option(metavar="MODEL", description="The folder to write.")],
    backbone: Backbone = None,
    pooling: Pooling = None,
    frames: Frames = None,
    fine_tune: FineTune = None,
    weights: Weights = None,
    seed: options.Seed = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Learn classes from a folder of videos for each."""
    recipe = _recipe(backbone=backbone, pooling=pooling, frames=frames, fine_tune_epochs=fine_tune, seed=seed)
    trained = clipline.actions.train(
        folder, out, recipe=recipe, weights=_file(weights), device=device, overwrite=overwrite
    )
    print_table(["Class", "Videos"], trained.classes.items())
    say(f"Wrote {out}; use it with `clipline action predict --model`")
    finish(trained.failed)


@app.command()
def predict(
    paths: options.Clips,
    model: Annotated[Path, Option("--model", metavar="MODEL", description="What `clipline action train` wrote.")],
    top: options.Top = 3,
    json: options.Json = False,
    weights: Weights = None,
    device: options.Device = "auto",
) -> None:
    """Give each clip's likeliest classes, with their probabilities."""
    found = clipline.actions.predict(
        paths, model=model, top=top, weights=_file(weights), device=device, on_error="skip"
    )
    if json:
        print_json(found)
    elif found.predictions:
        rows = [
            (guess.path if rank == 0 else "", name, f"{100 * share:.1f}%")
            for guess in found.predictions
            for rank, (name, share) in enumerate(zip(guess.classes, guess.probabilities, strict=True))
        ]
        print_table(["Clip", "Class", "Probability"], rows, align="llr")
    finish(found.failed)


@app.command()
def benchmark(
    videos: Annotated[Path, Option(metavar="DIR", description="The data set's videos, or those of some classes.")],
    splits: Annotated[Path, Option(metavar="DIR", description="The official lists of UCF101 or HMDB51.")],
    json: options.Json = False,
    confusion: Annotated[Path | None, Option(metavar="F.png", description="Draw the confusion matrix.")] = None,
    backbone: Backbone = None,
    pooling: Pooling = None,
    frames: Frames = None,
    fine_tune: FineTune = None,
    weights: Weights = None,
    seed: options.Seed = None,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Train and test on the three official splits of UCF101 or HMDB51."""
    if confusion:
        from clipline.datasets.actions import benchmark_inputs

        check_outputs([confusion], benchmark_inputs(videos, splits, _file(weights)), overwrite=overwrite)
    recipe = _recipe(backbone=backbone, pooling=pooling, frames=frames, fine_tune_epochs=fine_tune, seed=seed)
    result = clipline.actions.benchmark(videos, splits, recipe=recipe, weights=_file(weights), device=device)
    if json:
        print_json(result)
    else:
        rows: list[tuple[object, ...]] = [
            (number, split.train_videos, split.test_videos, split.unreadable_test_videos, f"{split.accuracy:.1f}")
            for number, split in enumerate(result.splits, start=1)
        ]
        rows += [("mean", "", "", "", f"{result.mean_accuracy:.1f}"), ("chance", "", "", "", f"{result.chance:.1f}")]
        title = f"{result.dataset}: {result.pooling} on {result.backbone}"
        print_table(["Split", "Trained on", "Tested on", "Unreadable", "Right, %"], rows, title=title)
        if len(result.classes) <= MAX_CLASSES_IN_TABLE:
            cells = [(name, *row[:-1]) for name, row in zip(result.classes, result.confusion, strict=True)]
            print_table(["True", *result.classes], cells, title="Predicted")
    if len(result.classes) < result.listed_classes:
        warn(
            f"only {len(result.classes)} of {result.dataset}'s {result.listed_classes} classes have videos, so this "
            "score cannot be compared with published ones"
        )
    if confusion:
        result.draw_confusion(confusion, overwrite=overwrite)
        say(f"Wrote {confusion}")
    finish(result.failed)


def _recipe(**given: Any) -> clipline.actions.Recipe:
    return clipline.actions.Recipe(**options.chosen(**given))


def _file(weights: str | None) -> Path | None:
    return next(iter(options.weight_files([weights] if weights else []).values()), None)
