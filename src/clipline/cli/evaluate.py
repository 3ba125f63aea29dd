from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import clipline
from clipline.cli import options
from clipline.cli.terminal import finish, print_json, print_left_out, print_table, printable

if TYPE_CHECKING:
    from clipline.training import Scores


def evaluate(
    scenes: options.Lists,
    model: options.ModelName = "default",
    split: Annotated[
        Literal["train", "validation", "test", "all"], Option(description="Which scenes to score.")
    ] = "test",
    json: options.Json = False,
    videos: options.Videos = None,
    subtitles: options.Subtitles = None,
    subtitle_encoding: options.SubtitleEncoding = None,
    max_clips: options.MaxClips = 6,
    skip_missing: options.SkipMissing = False,
    weights: options.Weights = None,
    precision: options.Precision = "int8",
    device: options.Device = "auto",
) -> None:
    """Shuffle the scenes of a list, order them with a model, and score it beside chance."""
    loaded = clipline.load_model(model, weights=options.weight_files(weights))
    listing = clipline.datasets.read_scenes(
        scenes,
        videos=videos,
        subtitles=subtitles,
        subtitle_encoding=subtitle_encoding,
        max_clips=max_clips,
        skip_missing=skip_missing,
    )
    result = clipline.training.evaluate(listing, model=loaded, split=split, precision=precision, device=device)
    if json:
        print_json(result)
    else:
        rows: dict[str, Scores] = {"all": result}
        rows |= {f"{size} clips": scores for size, scores in result.by_size.items()}
        rows |= {f"{kind} scenes": scores for kind, scores in result.by_kind.items() if len(result.by_kind) > 1}
        print_scores(rows | {f"{term} alone": scores for term, scores in result.by_term.items()})
        print_backbones(result.backbones)
    print_left_out(result.left_out)
    finish(result.failed)


def print_scores(rows: Mapping[str, Scores], title: str = "") -> None:
    cells = [
        (
            name,
            scores.scenes,
            f"{scores.accuracy:.1f}",
            "–".join(f"{bound:.1f}" for bound in scores.interval),
            f"{scores.chance:.1f}",
            f"{scores.pairwise_accuracy:.1f}",
            f"{scores.kendall_tau:.2f}",
        )
        for name, scores in rows.items()
    ]
    print_table(["", "Scenes", "Right, %", "95% range", "Chance", "Pairs", "Tau"], cells, title=title)


def print_backbones(backbones: Mapping[str, str]) -> None:
    if backbones:
        print(printable("Backbones: " + ", ".join(f"{modality} = {name}" for modality, name in backbones.items())))
