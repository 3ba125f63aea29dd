"""From the paths that a user gives to the clips that they mean."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from clipline.errors import ClipError, CliplineError
from clipline.media.container import INDEX_MISSING, Source
from clipline.media.own_outputs import without_joined, without_numbered
from clipline.media.video import Video

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

VIDEO_SUFFIXES = frozenset(
    ".3g2 .3gp .asf .avi .dv .flv .m2t .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv".split()
)
# Photos that live in an MP4 container, and would pass for video if opened.
BOXED_PHOTO_SUFFIXES = frozenset({".avif", ".cr3", ".heic", ".heif", ".hif"})


def listed(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def find_clips(paths: Paths) -> list[Path]:
    """Each named file, and each video in a named folder or below it. A file that is reached twice counts once.

    In a folder, clipline's own outputs are passed over if what they were made from is found too.
    """
    given = listed(paths)
    files: list[Path] = []
    for path in given:
        files += _videos_in(path) if os.path.isdir(path) else [path]  # noqa: PTH112 (never raises)
    named = set(given)
    found: dict[str, Path] = {}
    for file in without_numbered(files, named):
        found.setdefault(os.path.realpath(file), file)
    if not found:
        places = ", ".join(map(str, given)) or "an empty list"
        raise CliplineError(f"no video clips in {places}; give video files, or a folder that holds some")
    # A named file may have been reached through its folder first, under another spelling.
    named |= {found[place] for place in map(os.path.realpath, given) if place in found}
    return without_joined(list(found.values()), named)


def _videos_in(folder: Path) -> Iterator[Path]:
    unreadable: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unreadable.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(_looks_like_video, files)
    # Passed on, so that they fail with their cause and are not silently missing from the result.
    yield from (Path(error.filename) for error in unreadable)


def _looks_like_video(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES or suffix in BOXED_PHOTO_SUFFIXES:
        return suffix in VIDEO_SUFFIXES
    try:
        return len(list(islice(Video(Source(path)).frames(), 2))) == 2
    except ClipError as error:
        return error.reason == INDEX_MISSING
