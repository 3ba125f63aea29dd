"""Links or copies whose names sort in order."""

import filecmp
import itertools
import os
from collections import defaultdict
from pathlib import Path

from clipline.errors import warn
from clipline.export.cuts import check_overlaps, inputs_of
from clipline.files.outputs import check_outputs
from clipline.files.writing import atomic, copy_atomically, remove_abandoned
from clipline.media.own_outputs import NUMBERED, short_stem
from clipline.media.subtitles import sidecars_of_all
from clipline.ordering import Ordering
from clipline.work import track


def write_numbered(
    ordering: Ordering, folder: str | os.PathLike[str], *, copy: bool = False, overwrite: bool = False
) -> list[Path]:
    """`01-03 NAME` is the third clip of the first recording. Subtitle files go along, and duplicates do not.

    `overwrite` replaces links, and copies of these clips. Any other file stays, and its recording's number is skipped.
    """
    folder = Path(folder)
    check_overlaps(ordering)
    sidecars = sidecars_of_all([clip for clips in ordering.recordings for clip in clips])
    recordings = [_named_files(clips, sidecars) for clips in ordering.recordings]
    originals = defaultdict(list)
    for files in recordings:
        for name, file in files.items():
            originals[_unnumbered(name)].append(file)
    numbers = itertools.count(1)
    sources: dict[Path, Path] = {}
    kept: list[Path] = []
    for files in recordings:
        for number in numbers:
            targets = {folder / f"{_padded(number, len(recordings))}-{name}": file for name, file in files.items()}
            only_copies = [target for target in targets if overwrite and _is_only_copy(target, originals)]
            if not only_copies:
                sources |= targets
                break
            kept += only_copies
    check_outputs([*sources, *kept], inputs_of(ordering), overwrite=overwrite, follow_links=False)

    remove_abandoned(folder)
    for target, file in track(sources.items(), "Copying" if copy else "Linking", len(sources)):
        if copy:
            copy_atomically(file, target, keep_time=True)  # by which a later run knows a large file for a copy
        else:
            with atomic(target) as scratch:
                scratch.symlink_to(file.resolve())
    if kept:
        warn(f"{kept[0]} was kept, since it may be the only copy; the new files took free numbers")
    elif others := [file for file in folder.glob("*") if NUMBERED.fullmatch(file.name) and file not in sources]:
        warn(f"{folder} also holds {len(others)} numbered files of another order, such as {others[0].name}")
    return list(sources)


def _named_files(clips: list[Path], sidecars: dict[Path, dict[str, Path]]) -> dict[str, Path]:
    """A recording's clips and subtitle files, by what follows the recording's number in their new names."""
    files = {}
    for number, clip in enumerate(clips, start=1):
        for ending, file in {clip.suffix: clip, **sidecars[clip]}.items():
            files[f"{_padded(number, len(clips))} {short_stem(clip)}{ending}"] = file
    return files


def _is_only_copy(target: Path, originals: dict[str, list[Path]]) -> bool:
    if target.is_symlink() or not target.exists():
        return False
    filecmp.clear_cache()  # it goes by sizes and times alone
    return not any(filecmp.cmp(target, file, shallow=False) for file in originals[_unnumbered(target.name)])


def _unnumbered(name: str) -> str:
    return name.partition(" ")[2]


def _padded(number: int, count: int) -> str:
    """So that the numbers up to `count` sort."""
    return f"{number:0{max(2, len(str(count)))}}"
