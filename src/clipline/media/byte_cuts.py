"""Telling whether two files are one MPEG stream that was cut at a byte count, in the middle of a group of pictures."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av

from clipline.errors import ClipError
from clipline.media.clocks import continuity_counters
from clipline.media.container import MPEG_FORMATS, Source
from clipline.media.spliced import Extent

PROBED_BYTES = 4 << 20  # on each side of the cut
COUNTED_BYTES = 1 << 16
MAX_REPEATED_BYTES = 16 << 20
MARK_BYTES = 4096  # fewer repeated bytes than these are sought as a single packet
PACKET_BYTES = 188
MAX_TRIES = 64
START_CODE = b"\0\0\1"
NULL_PID = 0x1FFF
MAX_STEP = 1.5  # across the cut, as a multiple of the longest step on either side


class Contents(NamedTuple):
    """What the demuxer finds in some bytes."""

    times: list[float]  # at which the pictures are decoded
    payload_bytes: int
    starts_at_keyframe: bool


def continuation(before: Path, after: Path) -> Extent | None:
    """The bytes of `after` that carry on from the last byte of `before`. None if it is a piece in its own right."""
    with suppress(ClipError, av.FFmpegError):
        with Source(after).open() as container:
            if container.format.name not in MPEG_FORMATS:
                return None
        first = Extent.whole(before)
        second = Extent.whole(after)
        tail = Extent(before, max(0, first.end - PROBED_BYTES), first.end)
        for repeated in *_repeats(first, second), 0:
            head = Extent(after, repeated, min(second.end, repeated + PROBED_BYTES))
            # A long repeat with a start code is no chance. A table or a filler that both files hold may be.
            is_proved = repeated >= MARK_BYTES and START_CODE in second[:repeated]
            if is_proved or (_counters_run_on(tail, head) and _cut_in_a_group(tail, head)):
                return Extent(after, repeated, second.end)
    return None


def _repeats(first: Extent, second: Extent) -> Iterator[int]:
    """Each number of last bytes of the first file that the second starts with."""
    tail = first[-MAX_REPEATED_BYTES:]
    head = second[: len(tail)]
    for mark, at in (head[:MARK_BYTES], 0), (head[:PACKET_BYTES], max(0, len(tail) - MARK_BYTES)):
        for _ in range(MAX_TRIES):
            if (at := tail.find(mark, at + 1)) < 0:
                break
            if head.startswith(tail[at:]):
                yield len(tail) - at


def _counters_run_on(tail: Extent, head: Extent) -> bool:
    """Whether no transport packet is missing around the cut. A program stream has no counters to object."""
    by_pid = defaultdict(list)
    for pid, counter in continuity_counters(tail[-COUNTED_BYTES:] + head[:COUNTED_BYTES]):
        if pid != NULL_PID:
            by_pid[pid].append(counter)
    return all((later - earlier) % 16 <= 1 for counters in by_pid.values() for earlier, later in pairwise(counters))


def _cut_in_a_group(tail: Extent, head: Extent) -> bool:
    """Whether the timestamps run on, and something would be lost if each side were read alone."""
    ending = _contents(tail)
    opening = _contents(head)
    both = _contents(tail, head)
    if opening.starts_at_keyframe and both.payload_bytes <= ending.payload_bytes + opening.payload_bytes:
        return False
    own_steps = _steps(ending.times) + _steps(opening.times)
    across = _steps(both.times[max(0, len(ending.times) - 2) : len(ending.times) + 2])
    return bool(own_steps and across) and 0 < min(across) <= max(across) <= MAX_STEP * max(own_steps)


def _steps(times: list[float]) -> list[float]:
    return [later - earlier for earlier, later in pairwise(times)]


def _contents(*chunks: Extent) -> Contents:
    times = []
    keyframes = []
    payload_bytes = 0
    with Source(chunks[0].path, chunks=chunks, patches=()).open() as container:
        for packet in container.demux():
            payload_bytes += packet.size
            if packet.size and packet.stream in container.streams.video[:1]:
                keyframes.append(packet.is_keyframe)
                if packet.dts is not None:
                    times.append(float(packet.dts * packet.time_base))
    return Contents(times, payload_bytes, any(keyframes[:1]))
