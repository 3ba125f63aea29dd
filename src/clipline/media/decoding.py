"""Getting the frames out of one stream, past any damage."""

from collections.abc import Iterator
from typing import Any

import av
from av.stream import Discard

from clipline.media.container import Source

# A demuxer that fails has usually moved on a little, and finds its way again. One that is stuck gets this many tries.
MAX_FAILURES_IN_A_ROW = 10_000


def decode(source: Source, stream: Any, *, from_seconds: float | None = None) -> Iterator[Any]:
    """The stream's frames, from the start or from a keyframe near a time. Damage is noted on `source`."""
    container = stream.container
    for other in container.streams:
        if other.index != stream.index:
            other.discard = Discard.all
    # Packets just after a seek may lean on earlier ones. That is no damage to the file.
    settled = from_seconds is None
    if from_seconds is not None:
        try:
            container.seek(int(from_seconds / stream.time_base), stream=stream)
        except av.FFmpegError:
            return
    for packet in _packets(source, stream):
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


def _packets(source: Source, stream: Any) -> Iterator[Any]:
    """Ends with the empty packet that drains the decoder."""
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
    last = av.Packet()
    last.time_base = stream.time_base
    yield last
