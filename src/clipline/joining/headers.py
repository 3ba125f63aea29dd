"""Telling the container when the headers of H.264 or HEVC change, so that it lists each set as a sample entry."""

from collections.abc import Iterator

from av.packet import PacketSideData, packet_sidedata_type_from_literal

from clipline.joining.keyframes import START_CODE
from clipline.joining.part import Packet, Timed

# Types of unit.
HEADERS = {"h264": {7, 8}, "hevc": {32, 33, 34}}
SEQUENCE_HEADER = {"h264": 7, "hevc": 33}
SLICES = {"h264": range(1, 6), "hevc": range(32)}


def announced(timed: Iterator[Timed], codec: str, opening: bytes) -> Iterator[Timed]:
    """The same packets, whose units lie between start codes. `opening` has the headers of the stream itself."""
    current = _headers_in(opening, codec)
    for seconds, packet in timed:
        found = _headers_in(bytes(packet), codec)
        if all(_type(unit, codec) != SEQUENCE_HEADER[codec] for unit in found):
            # A picture header alone adds to those in force, or replaces one by coming later.
            found = [unit for unit in current if unit not in found] + found if found else current
        if found != current or packet.has_sidedata("new_extradata"):
            announce(packet, _joined(found))
            current = found
        yield seconds, packet


def headers_of(key: Packet, codec: str) -> bytes:
    """Those that a keyframe carries. Its units lie between start codes."""
    return _joined(_headers_in(bytes(key), codec))


def announce(packet: Packet, headers: bytes) -> None:
    side_data = PacketSideData(packet_sidedata_type_from_literal("new_extradata"), len(headers))  # type: ignore[call-arg]
    side_data.update(headers)
    packet.set_sidedata(side_data, move=True)


def _joined(units: list[bytes]) -> bytes:
    return b"".join(b"\0" + START_CODE + unit for unit in units)


def _headers_in(content: bytes, codec: str) -> list[bytes]:
    """Those before the first slice, each once."""
    found = []
    start = content.find(START_CODE)
    while 0 <= start < len(content) - len(START_CODE):
        start += len(START_CODE)
        kind = _type(content[start : start + 1], codec)
        if kind in SLICES[codec]:
            break
        end = content.find(START_CODE, start)
        if kind in HEADERS[codec]:
            found.append(content[start : end if end >= 0 else None].rstrip(b"\0"))
        start = end
    return list(dict.fromkeys(found))


def _type(unit: bytes, codec: str) -> int:
    return unit[0] & 0x1F if codec == "h264" else unit[0] >> 1
