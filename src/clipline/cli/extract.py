from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from clipline.cli import options
from clipline.cli.terminal import finish, printable, say


def extract(
    paths: options.Clips,
    out: Annotated[Path, Option(metavar="DIR", description="Gets one NAME.safetensors for each clip.")],
    modalities: Annotated[
        str, Option(metavar="APIRS", description="Any of A sound, P places, I objects, R motion and S subtitles.")
    ] = "I",
    frames_per_segment: options.Frames = None,
    backbone: options.Backbones = None,
    weights: options.Weights = None,
    precision: options.Precision = "int8",
    device: options.Device = "auto",
    subtitle_encoding: options.SubtitleEncoding = None,
    ray: options.Ray = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write the features of each 16-frame segment, for any set of modalities."""
    from clipline.features import Extractor
    from clipline.features.batch import extract_to_folder
    from clipline.media.discover import find_clips

    files = find_clips(paths)
    make = partial(
        Extractor,
        modalities,
        backbones=options.pairs("--backbone", backbone),
        weights=options.weight_files(weights),
        precision=precision,
        device=device,
        **options.chosen(frames_per_segment=frames_per_segment),
    )
    # On a cluster, the GPUs may be on other nodes than this one.
    extractor = make(device="auto") if ray and device == "cuda" else make()
    for modality, loaded in extractor.loaded.items():
        say(f"{modality}: {loaded.backbone.name}, {loaded.backbone.channels} channels, {loaded.precision}")
    # A cluster's workers make their own.
    written, failed = extract_to_folder(
        make if ray else lambda: extractor,
        files,
        out,
        subtitle_encoding=subtitle_encoding,
        weights=options.weight_files(weights).values(),
        overwrite=overwrite,
        ray=ray,
        device=device,
    )
    for path in written:
        print(printable(path))
    finish(failed)
