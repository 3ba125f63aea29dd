from dataclasses import replace
from typing import Annotated

from typer import Option

import clipline
from clipline.cli import options
from clipline.cli.evaluate import print_backbones
from clipline.cli.terminal import finish, print_json, print_left_out, print_table


def tables(
    scenes: options.Lists,
    table: Annotated[list[int] | None, Option(metavar="N", description="Only this table. May be repeated.")] = None,
    json: options.Json = False,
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
        weights=options.weight_files(weights),
        precision=precision,
        device=device,
        **options.chosen(numbers=table),
    )
    if json:
        print_json(result)
    else:
        print("Scenes wholly right, %. In brackets: the paper's figure on LSMDC.")
        print_backbones(result.backbones)
        for grid in result.tables:
            rows = {cell.row: [other for other in grid.cells if other.row == cell.row] for cell in grid.cells}
            lines = [
                (
                    name,
                    *(f"{_figure(cell.accuracy)} ({cell.paper:.2f})" for cell in cells),
                    " / ".join(dict.fromkeys(_figure(cell.chance) for cell in cells)),
                )
                for name, cells in rows.items()
            ]
            columns = dict.fromkeys(cell.column for cell in grid.cells)
            print_table(["", *columns, "Chance"], lines, title=f"Table {grid.number}. {grid.title}")
    finish(result.failed)


def _figure(percent: float | None) -> str:
    return "–" if percent is None else f"{percent:.1f}"
