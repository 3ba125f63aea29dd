"""Getting the frames out of one stream, past any damage."""

from collections.abc import Iterator
from typing import Any

import av
from av.stream import Discard

from clipline.media.container import Source


def decode(source: Source, stream: Any, *, from_seconds: float | None = None) -> Iterator[Any]:
    """The stream's frames, from the start or from a keyframe near a time. Damage is noted on `source`."""
    container = stream.container
    for other in container.streams:
        if other.index != stream.index:
            other.discard = Discard.all
    # Packets just after a seek may lean on earlier ones. That is no damage to the file.
    settled = from_seconds is None
    try:
        if from_seconds is not None:
            container.seek(int(from_seconds / stream.time_base), stream=stream)
        for packet in container.demux(stream):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                if settled:
                    source.damage = f"part of its {stream.type} cannot be decoded; the rest was used"
                continue
            if settled and any(frame.is_corrupt for frame in frames):
                source.damage = f"part of its {stream.type} is damaged; the rest was used"
            settled = settled or bool(frames)
            yield from frames
    except av.FFmpegError:
        if settled:
            source.damage = f"its {stream.type} breaks off early; the part before the break was used"
            yield from stream.decode(None)
