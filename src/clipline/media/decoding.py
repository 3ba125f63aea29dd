"""Getting the frames out of one stream, past any damage."""

from collections import deque
from collections.abc import Iterator
from itertools import chain, dropwhile
from typing import Any

import av
from av.stream import Discard

from clipline.media.container import Source

# A demuxer that fails has usually moved on a little, and finds its way again. One that is stuck gets this many tries.
MAX_FAILURES_IN_A_ROW = 10_000
CUT_OFF_SECONDS = 0.5
# A jump of both sizes at once is something passed over, and not a pause or a header.
HOLE_BYTES = 4096
HOLE_SECONDS = 0.15


def decode(
    source: Source, stream: Any, *, from_seconds: float | None = None, unwanted_until: float | None = None
) -> Iterator[Any]:
    """The stream's frames, from the start or from a keyframe near a time. Damage is noted on `source`.

    Before the time `unwanted_until`, only the pictures that others lean on are decoded.
    """
    # Packets just after a seek may lean on earlier ones. That is no damage to the file.
    settled = from_seconds is None
    if from_seconds is not None and not seek(stream, from_seconds):
        return
    drain = av.Packet()
    drain.time_base = stream.time_base
    slots = _Slots(stream) if _lacks_shown_times(stream) else None
    stored = packets(source, stream)
    if from_seconds is not None and unwanted_until is not None:
        stored = dropwhile(lambda packet: not packet.is_keyframe, stored)  # formats without an index land anywhere
    for packet in chain(stored, [drain]):
        if slots:
            slots.add(packet)
        elif unwanted_until is not None:
            is_unwanted = packet.pts is not None and packet.pts * float(packet.time_base) < unwanted_until
            stream.codec_context.skip_frame = "NONREF" if is_unwanted else "DEFAULT"
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            if settled:
                source.damage = f"part of its {stream.type} cannot be decoded; the rest was used"
            continue
        if settled and any(frame.is_corrupt for frame in frames):
            source.damage = f"part of its {stream.type} is damaged; the rest was used"
        settled = settled or bool(frames)
        yield from map(slots.fill, frames) if slots else frames


def _lacks_shown_times(stream: Any) -> bool:
    """AVI stores only the order of decoding. For older codecs, FFmpeg works out when each picture is shown."""
    if stream.type != "video" or stream.container.format.name != "avi":
        return False
    codec = stream.codec_context
    return bool(codec) and codec.name in ("h264", "hevc") and codec.has_b_frames


class _Slots:
    """Gives the times of the stored packets, one by one, to the pictures as they come out of the decoder."""

    def __init__(self, stream: Any) -> None:
        self._codec = stream.codec_context
        self._free: deque[int] = deque()
        self._skips = "skip_frame" in self._codec.options

    def add(self, packet: Any) -> None:
        if packet.dts is not None and (packet.is_keyframe or not self._skips):
            self._free.append(packet.dts)

    def fill(self, frame: Any) -> Any:
        # A frame's `dts` is that of the packet that pushed it out. Slots from longer ago belong to lost pictures.
        delay = self._codec.reorder_depth
        while frame.dts is not None and len(self._free) > delay and self._free[delay] < frame.dts:
            self._free.popleft()
        frame.pts = self._free.popleft() if self._free else None
        return frame


def seek(stream: Any, seconds: float) -> bool:
    """Moves to a keyframe near this time, and tells whether the file allowed that."""
    try:
        stream.container.seek(int(seconds / stream.time_base), stream=stream)
    except av.FFmpegError:
        return False
    return True


def last_group(source: Source, stream: Any, end_seconds: float, *, keyframes: int = 1) -> list[Any]:
    """The packets from the last keyframe on, or from the last few, of a stream that ends at about this time."""
    start_seconds = float((stream.start_time or 0) * stream.time_base)
    back_seconds = 1.0
    while True:
        seek(stream, max(end_seconds - back_seconds, start_seconds - 1))
        groups: deque[list[Any]] = deque(maxlen=keyframes)
        for packet in packets(source, stream):
            if packet.is_keyframe:
                groups.append([packet])
            elif groups:
                groups[-1].append(packet)
        if len(groups) == keyframes or end_seconds - back_seconds < start_seconds - 1:
            return list(chain.from_iterable(groups))
        back_seconds *= 4  # formats without an index land between keyframes


def packets(source: Source, stream: Any) -> Iterator[Any]:
    """The stream's packets from where its container stands."""
    container = stream.container
    watched = stream.type == "video" and container.format.name.startswith("matroska")
    for other in container.streams:
        if other.index != stream.index and not watched:
            other.discard = Discard.all
    guessed = _lacks_shown_times(stream)
    failures = 0
    while failures < MAX_FAILURES_IN_A_ROW:
        try:
            for packet in _watched(source, stream) if watched else container.demux(stream):
                failures = 0
                if guessed:
                    packet.pts = None
                if packet.size:  # Theora sends an empty one to hold a frame
                    yield packet
            break
        except av.FFmpegError as error:
            source.damage = "part of it cannot be read; the rest was used"
            failures += 1 if isinstance(error, av.InvalidDataError) else MAX_FAILURES_IN_A_ROW


def _watched(source: Source, stream: Any) -> Iterator[Any]:
    """FFmpeg passes over damage in Matroska without a sign, so it is told from where the packets lie."""
    container = stream.container
    read_to = None
    shown_to = 0.0
    for packet in container.demux():
        if packet.pos is not None and packet.pts is not None:
            seconds, lasts = (float((ticks or 0) * packet.time_base) for ticks in (packet.pts, packet.duration))
            if read_to and packet.pos > read_to + HOLE_BYTES and seconds > shown_to + HOLE_SECONDS:
                source.damage = "part of it cannot be read; the rest was used"
            read_to = max(read_to or 0, packet.pos) + packet.size
            shown_to = max(shown_to, seconds + lasts)
        if packet.stream_index == stream.index:
            yield packet
    stated = (container.duration or 0) / av.time_base
    if read_to and shown_to < stated - CUT_OFF_SECONDS - 1 / (stream.average_rate or 1):
        source.damage = f"it is cut off at {shown_to:.1f} s of {stated:.1f} s"
