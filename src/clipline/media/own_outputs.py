"""Telling clipline's own outputs from footage, so that an output folder inside a pile is not read back."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from clipline.errors import CliplineError
from clipline.files.digests import portable_fingerprint
from clipline.files.manifest import Recording, read_manifest

NUMBERED = re.compile(r"\d{2,}-\d{2,} (?P<name>.+)", re.DOTALL)
MAX_STEM_BYTES = 200  # file systems allow 255 for a whole name


def short_stem(clip: Path) -> str:
    """What a numbered file keeps of the clip's name."""
    stem = clip.stem[:MAX_STEM_BYTES]
    while len(os.fsencode(stem)) > MAX_STEM_BYTES:
        stem = stem[:-1]
    return stem


def without_numbered(files: list[Path], named: Set[Path]) -> list[Path]:
    """Leaves out the numbered links and copies of clips that are there too, unless they are named."""
    by_name = defaultdict(list)
    for file in files:
        cut_at_a_byte = os.fsdecode(os.fsencode(file.stem)[:MAX_STEM_BYTES])  # as release 0.1.0 did
        for stem in {short_stem(file), cut_at_a_byte}:
            by_name[stem + file.suffix].append(file)

    def is_repeat(file: Path) -> bool:
        match = NUMBERED.fullmatch(file.name)
        if not match or file in named:
            return False
        return any(_repeats(file, clip) for clip in by_name[match["name"]])

    return [file for file in files if not is_repeat(file)]


def without_joined(files: list[Path], named: Set[Path]) -> list[Path]:
    """Leaves out the joined videos of which every piece is there too, unless they are named."""
    listed: dict[Path, Recording] = {}
    for folder in {file.parent for file in files if file not in named}:
        with suppress(CliplineError):  # without a manifest, its videos are footage like any other
            listed |= {folder / recording.video.name: recording for recording in read_manifest(folder)}
    if not listed:
        return files
    sizes = {recording.video.stamp.bytes for recording in listed.values()}
    sizes |= {piece.stamp.bytes for recording in listed.values() for piece in recording.pieces}
    digests = {}
    for file in files:
        with suppress(OSError):
            if file.is_file() and file.stat().st_size in sizes:
                digests[file] = portable_fingerprint(file)

    unchanged = [video for video, recording in listed.items() if digests.get(video) == recording.video.stamp.digest]
    videos = [video for video in unchanged if video not in named]
    # The newest goes first, since it may have been joined from older ones.
    videos.sort(key=lambda video: listed[video].video.stamp.changed_ns, reverse=True)
    remaining = Counter(digests.values())
    passed_over = set()
    for video in videos:
        digest = digests[video]
        remaining[digest] -= 1  # the video of a lone clip must not pass for its own piece
        if all(remaining[piece.stamp.digest] for piece in listed[video].pieces):
            passed_over.add(video)
        else:
            remaining[digest] += 1
    return [file for file in files if file not in passed_over]


def _repeats(numbered: Path, clip: Path) -> bool:
    try:
        if not clip.is_file():
            return False
        if numbered.is_symlink() and not numbered.exists():  # the pile was moved since
            return True
        if not numbered.is_file() or numbered.stat().st_size != clip.stat().st_size:
            return False
        return portable_fingerprint(numbered) == portable_fingerprint(clip)
    except OSError:
        return False
