"""From the paths that a user gives to the clips that they mean."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from clipline.errors import ClipError, CliplineError, warn
from clipline.files.outputs import with_contents
from clipline.media.companions import companions_of, piece_of
from clipline.media.container import INDEX_MISSING, Source
from clipline.media.fragments import read_fragment, read_header
from clipline.media.own_outputs import without_joined, without_numbered
from clipline.media.video import Video

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

VIDEO_SUFFIXES = frozenset(
    ".3g2 .3gp .asf .avi .dv .flv .m2t .m2ts .m4s .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob "
    ".webm .wmv".split()
)
SOUND_SUFFIXES = frozenset(
    ".aac .ac3 .aif .aiff .caf .ec3 .flac .m4a .m4b .mka .mp3 .oga .ogg .opus .wav .weba .wma".split()
)
# Photos that live in an MP4 container, and would pass for video if opened.
BOXED_PHOTO_SUFFIXES = frozenset({".avif", ".cr3", ".heic", ".heif", ".hif"})


def listed(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def find_clips(paths: Paths, *, or_sound: bool = False) -> list[Path]:
    """Each named file, and each video in a named folder or below it. A file that is reached twice counts once.

    In a folder, clipline's own outputs are passed over if what they were made from is found too.
    With `or_sound`, files of sound alone are the clips if there is no video.
    """
    given = listed(paths)
    files: list[Path] = []
    others: list[Path] = []
    for path in given:
        is_folder = os.path.isdir(path)  # noqa: PTH112 (never raises)
        for file in _files_in(path) if is_folder else [path]:
            is_clip = not _is_companion(file) and (not is_folder or _looks_like_video(file))
            (files if is_clip else others).append(file)
    if or_sound and not files:
        files = [file for file in others if _looks_like_sound(file)]
        others = sorted(set(others) - set(files))
    used = {companion for file in files for companion in companions_of(file)}
    unused = [file for file in others if Path(os.path.realpath(file)) not in used]
    named = set(given)
    files += [file for file in unused if file in named]  # so that they fail with their cause
    _tell_passed_over([file for file in unused if file not in named])
    found: dict[str, Path] = {}
    for file in without_numbered(files, named):
        found.setdefault(os.path.realpath(file), file)
    if not found:
        places = ", ".join(map(str, given)) or "an empty list"
        raise CliplineError(f"no video clips in {places}; give video files, or a folder that holds some")
    # A named file may have been reached through its folder first, under another spelling.
    named |= {found[place] for place in map(os.path.realpath, given) if place in found}
    return without_joined(list(found.values()), named)


def _files_in(folder: Path) -> Iterator[Path]:
    unreadable: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=unreadable.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))
    # Passed on, so that they fail with their cause and are not silently missing from the result.
    yield from (Path(error.filename) for error in unreadable)


def _is_fragment(path: Path) -> bool:
    return read_fragment(path) is not None


def _is_companion(path: Path) -> bool:
    """Whether it is a bare header or a segment of sound, which serve other files."""
    if header := read_header(path):
        return header.is_bare and (bool(header.moov) or _has_fragments_beside(path))
    try:
        piece = piece_of(path)
    except ClipError:
        return False
    return piece is not None and not piece.segment.has_picture


def _has_fragments_beside(path: Path) -> bool:
    """Without any, a bare WebM header is a file that was cut off."""
    return any(map(_is_fragment, with_contents(path.parent)))


def _tell_passed_over(files: list[Path]) -> None:
    """One line for the media among them."""
    by_kind = defaultdict(list)
    for file in files:
        if kind := _kind_of_media(file):
            by_kind[kind].append(file)
    counts = [f"{kind}: {len(some):,} ({some[0]}{', …' if some[1:] else ''})" for kind, some in sorted(by_kind.items())]
    if counts:
        warn(f"passed over {'; '.join(counts)}")


def _kind_of_media(path: Path) -> str | None:
    if _is_fragment(path):
        return "sound segments that no picture took"
    if _is_companion(path):
        return "headers that no clip needs"
    return "files of sound alone" if path.suffix.lower() in SOUND_SUFFIXES else None


def _looks_like_video(path: Path) -> bool:
    suffix = path.suffix.lower()
    if os.path.isdir(path) or _is_fragment(path):  # noqa: PTH112 (never raises)
        return True
    if suffix in VIDEO_SUFFIXES or suffix in BOXED_PHOTO_SUFFIXES:
        return suffix in VIDEO_SUFFIXES
    try:
        video = Video(Source(path))
        return video.has_picture and len(list(islice(video.frames(), 2))) == 2
    except ClipError as error:
        return error.reason == INDEX_MISSING and suffix not in SOUND_SUFFIXES


def _looks_like_sound(path: Path) -> bool:
    if _is_companion(path):
        return _is_fragment(path)
    if path.suffix.lower() in SOUND_SUFFIXES:
        return True
    try:
        return not Video(Source(path)).has_picture
    except ClipError:
        return False
