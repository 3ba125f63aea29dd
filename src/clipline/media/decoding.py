"""Getting the frames out of one stream, past any damage."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import av
from av.stream import Discard

from clipline.media.container import Source

# A demuxer that fails has usually moved on a little, and finds its way again. One that is stuck gets this many tries.
MAX_FAILURES_IN_A_ROW = 10_000


def decode(source: Source, stream: Any, *, from_seconds: float | None = None) -> Iterator[Any]:
    """The stream's frames, from the start or from a keyframe near a time. Damage is noted on `source`."""
    # Packets just after a seek may lean on earlier ones. That is no damage to the file.
    settled = from_seconds is None
    if from_seconds is not None:
        try:
            stream.container.seek(int(from_seconds / stream.time_base), stream=stream)
        except av.FFmpegError:
            return
    drain = av.Packet()
    drain.time_base = stream.time_base
    for packet in chain(packets(source, stream), [drain]):
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            if settled:
                source.damage = f"part of its {stream.type} cannot be decoded; the rest was used"
            continue
        if settled and any(frame.is_corrupt for frame in frames):
            source.damage = f"part of its {stream.type} is damaged; the rest was used"
        settled = settled or bool(frames)
        yield from frames


def packets(source: Source, stream: Any) -> Iterator[Any]:
    """The stream's packets from where its container stands."""
    for other in stream.container.streams:
        if other.index != stream.index:
            other.discard = Discard.all
    failures = 0
    while failures < MAX_FAILURES_IN_A_ROW:
        try:
            for packet in stream.container.demux(stream):
                failures = 0
                if packet.size:  # Theora sends an empty one to hold a frame
                    yield packet
            break
        except av.FFmpegError as error:
            source.damage = "part of it cannot be read; the rest was used"
            failures += 1 if isinstance(error, av.InvalidDataError) else MAX_FAILURES_IN_A_ROW
