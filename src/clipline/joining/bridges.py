"""A few packets of AAC that are encoded afresh across a join of clips that were encoded one by one.

Each such clip fades in from its encoder's run-up and ends in padding, which a plain copy would leave as a dropout.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import av
import numpy as np

from clipline.joining.part import Packet, Part
from clipline.joining.tracks import Track

SAMPLES = 1024  # in a packet
REPLACED = 2  # packets on each side of the join
DECODED = 7
FADE_SAMPLES = 256
ROUNDING_SECONDS = 0.002
BITS_PER_CHANNEL = 128_000
ADTS_BYTES = 7


@dataclass
class Placed:
    """A packet and the sample at which it stands in the joined track."""

    packet: Packet
    position: int
    samples: int
    part: Part | None = None  # None for silence
    due: float = 0.0  # where its own timestamp would put it
    used: bool = True  # or it lies just outside its part's share


def bridged(placed: Iterator[Placed], track: Track, number: int) -> Iterator[Placed]:
    """The same items, but for the packets around such joins."""
    if track.codec != "aac" or track.channels > 2:
        yield from placed
        return
    tail: deque[Placed] = deque()
    for _, items in groupby(placed, key=lambda item: item.part):
        head = list(islice(items, DECODED))
        if _needs_bridge(tail, head, track, number):
            _bridge(list(tail), head, track, number)
        yield from tail
        tail = deque(head)
        for item in items:  # noqa: B031 - what is left of them
            tail.append(item)
            yield tail.popleft()
    yield from tail


def _needs_bridge(tail: Sequence[Placed], head: Sequence[Placed], track: Track, number: int) -> bool:
    if len(tail) < DECODED or len(head) < DECODED or not tail[0].part or not head[0].part:
        return False
    ending = [item for item in tail if item.used]
    opening = [item for item in head if item.used]
    if not tail[0].used or min(len(ending), len(opening)) < DECODED - 2:
        return False
    rounding = ROUNDING_SECONDS * track.rate
    run_up = _start(head[0].part, track, number) - head[0].due
    has_run_up = abs(run_up - SAMPLES) < rounding or (head[0].packet.is_discard and run_up > 0)
    # The packets of one encoder's stream run on in step, wherever it was split.
    return has_run_up and abs(_lag(opening[0]) - _lag(ending[-1])) > rounding


def _bridge(tail: list[Placed], head: list[Placed], track: Track, number: int) -> None:
    ending = [item for item in tail if item.used]
    opening = [item for item in head if item.used]
    assert head[0].part
    meeting = _start(head[0].part, track, number)
    try:
        before = _decoded(tail, track)[:, : round(meeting - tail[0].due)]
        after = _decoded(head, track)[:, round(meeting - head[0].due) :]
    except av.FFmpegError, ValueError:
        return  # the join stays a plain copy
    whole = np.concatenate([before, after], axis=1)

    # The two clips lag by different amounts, so the sound is faded from the one's timing to the other's.
    join = opening[0].position
    reach = (REPLACED + 1) * SAMPLES
    unused = sum(not item.used for item in head)
    in_ending = join - tail[0].position
    in_opening = before.shape[1] + unused * SAMPLES - round(meeting - head[0].due)
    if min(in_ending, in_opening) < reach or max(in_ending, in_opening) + reach > whole.shape[1]:
        return
    angle = np.pi / 2 * np.clip(np.arange(-reach, reach) / FADE_SAMPLES + 0.5, 0, 1)
    mixed = np.cos(angle) * whole[:, in_ending - reach : in_ending + reach]
    mixed += np.sin(angle) * whole[:, in_opening - reach : in_opening + reach]

    replaced = ending[-REPLACED:] + opening[:REPLACED]
    for item, content in zip(replaced, _encoded(mixed, track)[1:], strict=False):
        item.packet = av.Packet(content if track.headers else _adts_header(item.packet, len(content)) + content)


def _start(part: Part, track: Track, number: int) -> float:
    """The sample at which the part's sound takes over."""
    return (part.start_seconds + max(0, part.sounds[number].start_seconds)) * track.rate


def _lag(item: Placed) -> float:
    return item.position - item.due


def _decoded(items: Sequence[Placed], track: Track) -> np.ndarray:
    """A row for each channel."""
    codec: Any = av.CodecContext.create("aac", "r")
    codec.extradata = track.headers
    # Fresh packets, since the decoder would withhold the samples that an edit list hides.
    frames = [frame for item in items for frame in codec.decode(av.Packet(bytes(item.packet)))]
    if codec.profile != "LC" or sum(frame.samples for frame in frames) != SAMPLES * len(items):
        raise ValueError("not the kind of AAC that FFmpeg encodes")
    return np.concatenate([frame.to_ndarray() for frame in frames], axis=1)


def _encoded(samples: np.ndarray, track: Track) -> list[bytes]:
    """Without the packet of the encoder's run-up."""
    codec: Any = av.CodecContext.create("aac", "w")
    codec.sample_rate = track.rate
    codec.format = "fltp"
    codec.layout = "mono" if len(samples) == 1 else "stereo"
    codec.bit_rate = BITS_PER_CHANNEL * len(samples)
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples, np.float32), "fltp", codec.layout.name)
    frame.sample_rate = track.rate
    return [bytes(packet) for packet in [*codec.encode(frame), *codec.encode(None)]][1:]


def _adts_header(model: Packet, content_bytes: int) -> bytes:
    """In a transport stream each packet has a header, which states its length."""
    bits = int.from_bytes(bytes(model)[:ADTS_BYTES])
    bits |= 1 << 40  # no checksum follows
    bits &= ~(0x1FFF << 13)
    bits |= (ADTS_BYTES + content_bytes) << 13
    return bits.to_bytes(ADTS_BYTES)
