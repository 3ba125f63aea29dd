"""Several clips as one video, with their streams copied wherever they allow it."""

import errno
import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import av
from av.container import OutputContainer

from clipline.errors import ClipError, CliplineError
from clipline.files.writing import atomic
from clipline.joining import data, encoding, pictures, sound_alone, sound_encoding, sounds
from clipline.joining.containers import index_room, open_output, suffix_for
from clipline.joining.layout import lay_out
from clipline.joining.lenses import lenses_of
from clipline.joining.notes import notes_on
from clipline.joining.part import CannotCopy, Part, Timed
from clipline.joining.plan import FailedCheck, Plan, check
from clipline.work import track

__all__ = ["Part", "lay_out", "suffix_for", "write_joined"]

DISK_ERRORS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EACCES, errno.EROFS

# Adds one track to the video, and gives its packets.
Maker = Callable[[OutputContainer, Plan], Iterator[Timed]]


def write_joined(parts: Sequence[Part], target: Path) -> list[str]:
    """The video gets its name only once it has passed its check. Returns what a user should know, a line each."""
    makers = _makers(parts)
    refusals: dict[str, str] = {}  # why a track is not copied, by its name
    room_bytes = index_room(parts)
    while True:
        plans = [Plan(name, refusals.get(name)) for name in makers]
        try:
            with atomic(target, durable=True) as scratch:
                with open_output(parts, scratch, target.suffix, room_bytes) as output:
                    _write(output, makers, plans, parts[-1].start_seconds + parts[-1].seconds)
                data.describe(scratch, plans)
                check(scratch, plans)
                return notes_on(scratch, parts, plans)
        except CannotCopy as refusal:
            refusals[refusal.kind] = refusal.reason
        except FailedCheck as failure:
            if failure.kind in refusals:
                reason = f"failed its check even when re-encoded ({failure.fault}) and was not written; keep its clips"
                raise ClipError(target, reason) from failure
            refusals[failure.kind] = f"a copy failed its check ({failure.fault})"
        except av.FFmpegError as error:
            if error.errno in DISK_ERRORS:
                remedy = "check the free space and the permissions"
                raise CliplineError(f"{target}: cannot be written ({error.strerror}); {remedy}") from error
            if room_bytes:  # the index may have outgrown it
                room_bytes = None
                continue
            untried = [name for name in makers if name not in refusals]
            if not untried:
                raise ClipError(target, f"cannot be written ({error.strerror}); keep its clips") from error
            # The error does not say which track it is about. Sound is the likeliest, and the cheapest to encode.
            suspect = min(untried, key=lambda name: not name.startswith("sound"))
            refusals[suspect] = "the container refused a copy"


def _makers(parts: Sequence[Part]) -> dict[str, Maker]:
    """By the name that notes give each track."""
    makers: dict[str, Maker] = {"pictures": partial(_pictures, parts)} if parts[0].has_picture else {}
    numbers = sorted({number for part in parts for number in part.tracks})
    for number in numbers:
        name = f"sound track {number + 1}" if len(numbers) > 1 else "sound"
        makers[name] = partial(_sound, parts, number)
    for number, lens in enumerate(lenses_of(parts), start=2):
        makers[f"picture track {number}"] = partial(_pictures, lens)
    for name, having in data.tracks_of(parts).items():
        makers[name] = partial(data.copied, having)
    return makers


def _pictures(parts: Sequence[Part], output: OutputContainer, plan: Plan) -> Iterator[Timed]:
    make = encoding.encoded if plan.refusal else pictures.copied
    timed = make(parts, output, plan)
    stream = output.streams[-1]
    description = parts[0].description
    description.picture.put_on(stream)
    if description.timecode and stream.index == 0:
        stream.metadata["timecode"] = description.timecode
    return pictures.lasting_until(parts[-1].start_seconds + parts[-1].seconds, timed)


def _sound(parts: Sequence[Part], number: int, output: OutputContainer, plan: Plan) -> Iterator[Timed]:
    copied = sounds.copied if parts[0].has_picture else sound_alone.copied
    make = sound_encoding.encoded if plan.refusal else copied
    timed = make(parts, number, output)
    labels = [part.tracks[number].label for part in parts if number in part.tracks]
    with_language = (label for label in labels if label.tags.get("language", "und") != "und")
    next(with_language, labels[0]).put_on(output.streams[-1])
    return timed


def _write(output: OutputContainer, makers: dict[str, Maker], plans: Sequence[Plan], seconds: float) -> None:
    def packets_of(plan: Plan) -> Iterator[Timed]:
        # The merge takes a first packet from each track in turn, so all are added before anything is written.
        try:
            for timed in makers[plan.name](output, plan):
                packet = timed[1]
                plan.index = packet.stream_index
                plan.packets += bool(packet.size)
                plan.ticks += packet.duration or 0
                yield timed
        except CannotCopy as refusal:
            raise CannotCopy(plan.name, refusal.reason) from None

    merged = heapq.merge(*map(packets_of, plans), key=itemgetter(0))
    by_second = groupby(merged, key=lambda timed: timed[0] // 1)
    for _, of_one_second in track(by_second, "Writing a video", math.ceil(seconds)):
        for _, packet in of_one_second:
            output.mux_one(packet)
