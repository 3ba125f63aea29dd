from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import clipline
from clipline.cli import options
from clipline.cli.terminal import finish, print_json, print_left_out, print_table, printable, say
from clipline.errors import SettingError, warn
from clipline.files.outputs import Inputs, check_outputs

if TYPE_CHECKING:
    from clipline.datasets.info import Counts, Info

app = typer.Typer(description="Cut videos into ordered scenes, and look at scene lists.", no_args_is_help=True)

MAX_SEGMENTS_SHOWN = 7


@app.command()
def build(
    videos: options.Clips,
    out: Annotated[Path, Option(metavar="FILE", description="The scene list. Its contact sheet is written beside it.")],
    cut: Annotated[bool, Option("--cut", description="Each folder holds one film's clips, named in order.")] = False,
    extra: Annotated[int, Option(metavar="N", description="Also draw about N scenes from anywhere in each video.")] = 0,
    validation: Annotated[float, Option(metavar="SHARE", description="Of the videos, for validation.")] = 0.15,
    test: Annotated[float, Option(metavar="SHARE", description="Of the videos, for testing.")] = 0.15,
    seed: Annotated[int, Option(metavar="N", description="Of the splits and the slices.")] = 0,
    sheet: Annotated[bool, Option(description="Write the contact sheet.")] = True,
    overwrite: options.Overwrite = False,
) -> None:
    """Find scenes of 2 to 6 clips in videos, and list them.

    Edited footage is cut at its shots. Footage without cuts is sliced, with gaps and overlaps. Nothing is copied.
    """
    from clipline.media.companions import with_companions
    from clipline.media.discover import find_clips

    page = out.with_suffix(".html") if out.name else out
    if sheet:
        if page == out:
            raise SettingError(f"{out} cannot name a scene list; give a name such as scenes.jsonl")
        videos = find_clips(videos)
        check_outputs([out, page], Inputs(with_companions(videos)), overwrite=overwrite)
    datasets = clipline.datasets
    built = datasets.build(
        videos, out, cut=cut, extra=extra, validation=validation, test=test, seed=seed, overwrite=overwrite
    )
    failed = list(built.failed)
    if built.scenes:
        _print_info(datasets.describe(out))
        if sheet:
            failed += datasets.write_sheet(out, page, overwrite=overwrite)
        say(f"Wrote {out}, and {page} to check it by eye" if sheet else f"Wrote {out}")
    finish(failed)


@app.command()
def info(
    scenes: options.Lists,
    json: options.Json = False,
    videos: options.Videos = None,
    max_clips: options.MaxClips = 6,
) -> None:
    """Count a list's scenes by size and its clips by length, as the paper's Table 2 does."""
    from clipline.datasets.scene_list import describe_missing

    found = clipline.datasets.describe(clipline.datasets.read_scenes(scenes, videos=videos, max_clips=max_clips))
    if json:
        print_json(found)
    else:
        _print_info(found)
    if found.missing:
        warn(f"{describe_missing(found.missing)}; their segments are not counted")
    finish(found.failed)


@app.command()
def sheet(
    scenes: Annotated[Path, Argument(metavar="SCENES", description="A scene list.")],
    out: Annotated[Path, Option(metavar="FILE", description="The HTML page.")],
    videos: options.Videos = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a contact sheet, on which to check scenes by eye and pick the ones to drop."""
    failed = clipline.datasets.write_sheet(
        clipline.datasets.read_scenes(scenes, videos=videos), out, overwrite=overwrite
    )
    print(printable(out))
    finish(failed)


@app.command()
def drop(
    scenes: Annotated[Path, Argument(metavar="SCENES", description="A scene list.")],
    ids: Annotated[list[str], Argument(metavar="ID...", description="As the contact sheet shows them.")],
    restore: Annotated[bool, Option("--restore", description="Take dropped scenes back.")] = False,
) -> None:
    """Mark scenes in a list, so that nothing uses them."""
    clipline.datasets.drop_scenes(scenes, ids, restore=restore)
    say(f"{'Restored' if restore else 'Dropped'} {', '.join(ids)}")


def _print_info(found: Info) -> None:
    splits: dict[str, Counts] = found.splits | ({"all": found} if len(found.splits) > 1 else {})
    rows = [
        (
            name,
            *(counts.sizes.get(size, 0) for size in found.sizes),
            counts.scenes,
            counts.sources,
            f"{counts.chance:.2f}",
        )
        for name, counts in splits.items()
    ]
    print_table(
        ["Split", *map(str, found.sizes), "All", "Videos", "Chance, %"], rows, title="Scenes by number of clips"
    )
    if found.segments:
        columns = [*map(str, range(1, MAX_SEGMENTS_SHOWN)), f"{MAX_SEGMENTS_SHOWN}+", "All"]
        lengths = [(name, *_clips_by_length(counts)) for name, counts in splits.items()]
        print_table(["Split", *columns], lengths, title="Clips by number of 16-frame segments")
    print_left_out(found.left_out)


def _clips_by_length(counts: Counts) -> list[int]:
    """Those of each short length, the longer ones together, and all."""
    short = [counts.segments.get(length, 0) for length in range(1, MAX_SEGMENTS_SHOWN)]
    longer = sum(clips for length, clips in counts.segments.items() if length >= MAX_SEGMENTS_SHOWN)
    return [*short, longer, sum(short) + longer]
