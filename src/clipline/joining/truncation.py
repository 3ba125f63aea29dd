"""Telling whether a file ends in the middle of a picture."""

import os
from collections.abc import Sequence
from typing import Any

import av

from clipline.media.container import Source
from clipline.media.decoding import last_group

# These do not state the size of a picture's packet, so their demuxers cannot tell when one is cut short.
UNSIZED_FORMATS = frozenset({"mpegts", "mpeg"})
TS_PACKET_BYTES = 188
TS_SYNC = 0x47
TS_PICTURE_STARTS = 0x4000
TS_TAIL_BYTES = 1 << 16


def cut_off_picture(source: Source, end_seconds: float) -> float | None:
    """The timestamp of the last stored picture, if only some of it is there."""
    with source.open(for_packets=True) as container:
        stream = source.main_picture(container)
        form = container.format.name
        if form == "mpegts" and _ends_with_stuffing(source, stream.id):
            return None
        group = last_group(source, stream, end_seconds)
        if not group or group[-1].pts is None:
            return None
        if group[-1].pts < (group[0].pts or 0):  # in an open group, it leans on the group before
            group = last_group(source, stream, end_seconds, keyframes=2)
        if group[-1].is_corrupt or (form in UNSIZED_FORMATS and _last_is_incomplete(group, stream.codec_context)):
            source.damage = source.damage or "it is cut off in the middle of a frame, which was left out"
            return float(group[-1].pts * group[-1].time_base)
    return None


def _ends_with_stuffing(source: Source, stream_id: int) -> bool:
    """A muxer fills up the transport packet in which a picture ends. Seeing that spares most files any decoding."""
    with source.open_bytes() as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - TS_TAIL_BYTES))
        tail = file.read()
    headers = (bytes([TS_SYNC]) + (stream_id | flag).to_bytes(2) for flag in (0, TS_PICTURE_STARTS))
    at = max(map(tail.rfind, headers))
    if at < 0 or at + TS_PACKET_BYTES > len(tail):
        return False
    has_adaptation_field = bool(tail[at + 3] & 0x20)
    field = tail[at + 5 : at + 5 + tail[at + 4]]
    return has_adaptation_field and field.endswith(b"\xff\xff")


def _last_is_incomplete(group: Sequence[Any], codec: av.VideoCodecContext) -> bool:
    picture = _last_picture(group, codec, b"")
    if picture is None:
        return True
    # The HEVC decoder reads on past the end without complaint. Then what stands there changes the picture.
    return codec.name == "hevc" and picture != _last_picture(group, codec, b"\x55" * 64)


def _last_picture(group: Sequence[Any], codec: av.VideoCodecContext, appended: bytes) -> bytes | None:
    """The pixels of the last packet, or None if the decoder finds fault with it."""
    last = av.Packet(bytes(group[-1]) + appended)
    last.pts = group[-1].pts
    codec.flush_buffers()
    frames = []
    for packet in [*group[:-1], last, None]:
        try:
            frames += [frame for frame in codec.decode(packet) if frame.pts == last.pts]
        except av.FFmpegError:
            if packet is last:
                return None
    if not frames or frames[0].is_corrupt:
        return None
    return frames[0].to_ndarray(format="rgb24").tobytes()
