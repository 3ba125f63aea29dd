"""Several clips as one video, with their streams copied wherever they allow it."""

import errno
import heapq
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import itemgetter
from pathlib import Path

import av

from clipline.errors import CliplineError
from clipline.files.writing import atomic
from clipline.media.joining import pictures, sounds
from clipline.media.joining.part import CannotCopy, Part, Timed

__all__ = ["Part", "lay_out", "suffix_for", "write_joined"]

MP4_CODECS = frozenset("h264 hevc av1 vp9 mpeg4 aac mp3 ac3 eac3 opus".split())
DISK_ERRORS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EACCES, errno.EROFS


def lay_out(parts: Sequence[Part]) -> None:
    """Start each part where the one before ends."""
    parts[0].lead_seconds = 0.0
    for before, part in pairwise(parts):
        if before.trimmed or before.headers != part.headers:
            part.lead_seconds = 0.0  # what those frames lean on is not there
        part.start_seconds = before.start_seconds + before.seconds + part.lead_seconds


def suffix_for(parts: Sequence[Part]) -> str:
    codecs = {part.codec for part in parts} | {track.codec for part in parts for track in part.tracks}
    return ".mp4" if codecs <= MP4_CODECS else ".mkv"


def write_joined(parts: Sequence[Part], target: Path) -> list[str]:
    """Returns what a user should know of the result, a line each."""
    encoded: dict[str, str] = {}
    while True:
        patched: list[int] = []
        try:
            with atomic(target, durable=True) as scratch:
                _write(parts, scratch, "mp4" if target.suffix == ".mp4" else "matroska", encoded, patched)
            break
        except CannotCopy as refusal:
            encoded[refusal.args[0]] = refusal.args[1]
        except av.FFmpegError as error:
            untried = [kind for kind in ("sound", "pictures") if kind not in encoded]
            if error.errno in DISK_ERRORS or not untried:
                remedy = "check the free space and the permissions"
                raise CliplineError(f"{target}: cannot be written ({error.strerror}); {remedy}") from error
            encoded[untried[0]] = "the container refused a copy"

    if not any(part.tracks for part in parts):
        encoded.pop("sound", None)
    notes = [f"{kind} re-encoded: {reason}" for kind, reason in encoded.items()]
    notes += ["HDR was mapped to standard range"] * ("pictures" in encoded and any(part.hdr for part in parts))
    notes += [f"{sum(patched)} frames at the cuts re-encoded, the rest copied"] * bool(sum(patched))
    notes += [f"{name} could not be kept" for name in dict.fromkeys(name for part in parts for name in part.lost)]
    return notes + [f"{part.source.path}: {part.source.damage}" for part in parts if part.source.damage]


def _write(parts: Sequence[Part], path: Path, form: str, encoded: dict[str, str], patched: list[int]) -> None:
    with av.open(path, "w", format=form) as output:
        streams: list[Iterator[Timed]] = [
            pictures.encoded(parts, output) if "pictures" in encoded else pictures.copied(parts, output, patched)
        ]
        for number in range(max(len(part.tracks) for part in parts)):
            streams.append((sounds.encoded if "sound" in encoded else sounds.copied)(parts, number, output))
        for _, packet in heapq.merge(*streams, key=itemgetter(0)):
            output.mux_one(packet)
