"""Links or copies whose names sort in order."""

import os
import re
import shutil
from pathlib import Path

from clipline.errors import warn
from clipline.export.cuts import check_targets, numbered
from clipline.files.writing import atomic
from clipline.media.subtitles import find_sidecars
from clipline.ordering import Ordering
from clipline.work import track

MAX_STEM_BYTES = 200  # file systems allow 255 for a whole name


def write_numbered(
    ordering: Ordering, folder: str | os.PathLike[str], *, copy: bool = False, overwrite: bool = False
) -> list[Path]:
    """`01-03 NAME` is the third clip of the first recording. Subtitle files go along, and duplicates do not."""
    folder, recordings, sources = Path(folder), ordering.recordings, {}
    for recording, clips in zip(numbered(len(recordings)), recordings, strict=True):
        for number, clip in zip(numbered(len(clips)), clips, strict=True):
            stem = f"{recording}-{number} {os.fsdecode(os.fsencode(clip.stem)[:MAX_STEM_BYTES])}"
            for ending, file in {clip.suffix: clip, **find_sidecars(clip)}.items():
                sources[folder / f"{stem}{ending}"] = file
    check_targets(sources, ordering, overwrite)
    for target, file in track(sources.items(), "Copying" if copy else "Linking", len(sources)):
        with atomic(target, durable=copy) as scratch:
            if copy:
                shutil.copyfile(file, scratch)
            else:
                scratch.symlink_to(file.resolve())
    if others := [file for file in folder.glob("*") if re.match(r"\d+-\d+ ", file.name) and file not in sources]:
        warn(f"{folder} also holds {len(others)} numbered files of another order, such as {others[0].name}")
    return list(sources)
