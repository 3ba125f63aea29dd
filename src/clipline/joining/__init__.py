"""Several clips as one video, with their streams copied wherever they allow it."""

import errno
import heapq
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

import av

from clipline.errors import ClipError, CliplineError
from clipline.files.writing import atomic
from clipline.joining import encoding, pictures, sounds
from clipline.joining.layout import lay_out
from clipline.joining.part import CannotCopy, Part
from clipline.joining.plan import FailedCheck, Plan, check

__all__ = ["Part", "lay_out", "suffix_for", "write_joined"]

MP4_CODECS = frozenset("h264 hevc av1 vp9 mpeg4 aac mp3 ac3 eac3 opus".split())
DISK_ERRORS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EACCES, errno.EROFS


def suffix_for(parts: Sequence[Part]) -> str:
    codecs = {part.codec for part in parts} | {track.codec for part in parts for track in part.tracks}
    return ".mp4" if codecs <= MP4_CODECS else ".mkv"


def write_joined(parts: Sequence[Part], target: Path) -> list[str]:
    """The video gets its name only once it has passed its check. Returns what a user should know, a line each."""
    encoded: dict[str, str] = {}  # why the "pictures" or the "sound" are not copied
    while True:
        try:
            with atomic(target, durable=True) as scratch:
                plan = _write(parts, scratch, "mp4" if target.suffix == ".mp4" else "matroska", encoded)
                check(scratch, plan)
            return _notes(parts, encoded, plan)
        except CannotCopy as refusal:
            encoded[refusal.kind] = refusal.reason
        except FailedCheck as failure:
            if failure.kind in encoded:
                reason = f"failed its check even when re-encoded ({failure.fault}) and was not written; keep its clips"
                raise ClipError(target, reason) from failure
            encoded[failure.kind] = f"a copy failed its check ({failure.fault})"
        except av.FFmpegError as error:
            if error.errno in DISK_ERRORS:
                remedy = "check the free space and the permissions"
                raise CliplineError(f"{target}: cannot be written ({error.strerror}); {remedy}") from error
            untried = [kind for kind in ("sound", "pictures") if kind not in encoded]
            if not untried:
                raise ClipError(target, f"cannot be written ({error.strerror}); keep its clips") from error
            encoded[untried[0]] = "the container refused a copy"


def _write(parts: Sequence[Part], path: Path, form: str, encoded: dict[str, str]) -> Plan:
    plan = Plan()
    make_pictures = encoding.encoded if "pictures" in encoded else pictures.copied
    make_sound = sounds.encoded if "sound" in encoded else sounds.copied
    end_seconds = parts[-1].start_seconds + parts[-1].seconds
    with av.open(path, "w", format=form) as output:
        streams = [pictures.lasting_until(end_seconds, make_pictures(parts, output, plan))]
        for number in range(max(len(part.tracks) for part in parts)):
            streams.append(make_sound(parts, number, output))
        for _, packet in heapq.merge(*streams, key=itemgetter(0)):
            if packet.size:
                plan.packets[packet.stream_index] += 1
            output.mux_one(packet)
    return plan


def _notes(parts: Sequence[Part], encoded: dict[str, str], plan: Plan) -> list[str]:
    has_sound = any(part.tracks for part in parts)
    notes = [f"{kind} re-encoded: {reason}" for kind, reason in encoded.items() if kind == "pictures" or has_sound]
    if "pictures" in encoded and any(part.hdr for part in parts):
        notes.append("HDR was mapped to standard range")
    if plan.patched_frames:
        notes.append(f"{plan.patched_frames} frames at the cuts re-encoded, the rest copied")
    lost = dict.fromkeys(name for part in parts for name in part.lost)
    notes += [f"{name} could not be kept" for name in lost]
    notes += [f"{part.source.path}: {part.source.damage}" for part in parts if part.source.damage]
    return notes
