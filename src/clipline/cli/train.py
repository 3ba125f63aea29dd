import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import clipline
from clipline.cli import options
from clipline.cli.evaluate import print_backbones, print_scores
from clipline.cli.terminal import finish, print_left_out, say


def train(
    scenes: options.Lists,
    out: Annotated[Path, Option(metavar="MODEL", description="The folder to write.")],
    preset: Annotated[
        Literal["default", "paper"], Option(description="Both terms at laptop size, or the paper's model and schedule.")
    ] = "default",
    init: Annotated[str | None, Option(metavar="MODEL", description="Start from this model, such as default.")] = None,
    steps: options.Steps = None,
    modalities: Annotated[
        str | None, Option(metavar="APIRS", description="What the encoder reads, or none for no encoder.")
    ] = None,
    backbone: options.Backbones = None,
    weights: options.Weights = None,
    frames_per_segment: options.Frames = None,
    segments: Annotated[
        int | None, Option(metavar="T", description="How many segments of a clip the encoder sees.")
    ] = None,
    sampling: Annotated[Literal["first", "last", "random"] | None, Option(description="Which ones.")] = None,
    encoding: Annotated[
        Literal["tcbp", "cbp", "netvlad", "mean", "concat", "trend"] | None,
        Option(description="How segments are pooled."),
    ] = None,
    shrink: options.Shrink = None,
    cues: Annotated[str | None, Option(metavar="A,B", description="The seam term's cues, or none.")] = None,
    loss: Annotated[
        Literal["paper", "reversal"] | None,
        Option(description="The paper's, or one that also sees each pair reversed."),
    ] = None,
    negatives: Annotated[bool | None, Option(description="Add in-batch negatives to the paper's loss.")] = None,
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
    max_clips: options.MaxClips = 6,
    skip_missing: options.SkipMissing = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Learn to order clips from a scene list.

    Options that are not given come from the preset. After a kill, the same command goes on where it stopped.
    """
    listing = clipline.datasets.read_scenes(
        scenes,
        videos=videos,
        subtitles=subtitles,
        subtitle_encoding=subtitle_encoding,
        max_clips=max_clips,
        skip_missing=skip_missing,
    )
    recipe = clipline.training.PRESETS[preset]
    if init:
        recipe = recipe.continuing(clipline.load_model(init).settings.architecture)
    changes = options.chosen(
        modalities=modalities,
        backbones=backbone and options.pairs("--backbone", backbone),
        frames_per_segment=frames_per_segment,
        segments=segments,
        sampling=sampling,
        encoding=encoding,
        shrink=shrink,
        cues=None if cues is None else tuple(cue for cue in cues.replace(",", " ").split() if cue != "none"),
        loss=loss,
        negatives=negatives,
        optimiser=optimiser,
        learning_rate=learning_rate,
        weight_decay=weight_decay,
        batch=batch,
        steps=steps,
        seed=seed,
    )
    leads = os.environ.get("RANK", "0") == "0"  # under torchrun, one process speaks for all
    print_left_out(listing.left_out if leads else {})
    trained = clipline.training.train(
        listing,
        out,
        recipe=replace(recipe, **changes),
        init=init,
        weights=options.weight_files(weights),
        precision=precision,
        device=device,
        overwrite=overwrite,
    )
    if not leads:
        return
    if trained.resumed_from_step:
        say(f"Resumed from step {trained.resumed_from_step}")
    if scores := trained.validation:
        rows = {"this model": scores, **{f"{term} alone": alone for term, alone in scores.by_term.items()}}
        print_scores(rows | ({"shipped model": trained.shipped} if trained.shipped else {}), "On validation videos")
        print_backbones(scores.backbones)
    say(f"Wrote {out}; use it with --model")
    finish(trained.failed)
