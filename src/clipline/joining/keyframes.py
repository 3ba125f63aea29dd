"""Kinds of keyframe. In H.264 and HEVC only an IDR makes a decoder forget the pictures before it."""

from collections.abc import Iterator
from typing import Any

import av

# No codec stores more pictures than this ahead of one that is shown before them.
MAX_REORDERED = 16
START_CODE = b"\0\0\1"
H264_IDR = 5
HEVC_BLA, HEVC_CRA = 16, 21  # the types from the first up to the second are all fresh starts
LENGTH_SIZE_AT = {"h264": 4, "hevc": 21}  # in the headers that MP4 and Matroska store


def resets_decoder(key: av.Packet[Any], codec: str, headers: bytes | None = None) -> bool:
    """Whether this keyframe may follow any other footage. Without `headers`, its units lie between start codes."""
    if codec not in LENGTH_SIZE_AT:
        return True
    starts = _first_bytes(bytes(key), codec, headers)
    if codec == "h264":
        return any(byte & 0x1F == H264_IDR for byte in starts)
    return any(HEVC_BLA <= byte >> 1 < HEVC_CRA for byte in starts)


def as_broken_link(key: av.Packet[Any]) -> av.Packet[Any]:
    """An HEVC keyframe relabelled from CRA to BLA, which is how the standard marks a splice."""
    content = bytes(key).replace(START_CODE + bytes([HEVC_CRA << 1]), START_CODE + bytes([HEVC_BLA << 1]))
    relabelled = av.Packet(content)
    relabelled.pts = key.pts
    relabelled.dts = key.dts
    relabelled.duration = key.duration
    relabelled.time_base = key.time_base
    relabelled.is_keyframe = True
    return relabelled


def _first_bytes(content: bytes, codec: str, headers: bytes | None) -> Iterator[int]:
    """The byte that tells the type of each unit in a packet."""
    if not headers or headers[0] != 1 or len(headers) <= LENGTH_SIZE_AT[codec]:
        yield from (unit[0] for unit in content.split(START_CODE)[1:] if unit)
        return
    size = (headers[LENGTH_SIZE_AT[codec]] & 3) + 1
    at = 0
    while at + size < len(content):
        yield content[at + size]
        at += size + int.from_bytes(content[at : at + size])
