"""Segments of HLS that need no header, but hold only the picture or only the sound of their stream.

Bytes that make no sense end the reading, and never raise.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from clipline.media.fragments import Fragment, regular_file
from clipline.media.spliced import Extent

MAX_SEGMENT_BYTES = 64 << 20
PACKET_BYTES = 188
HEAD_BYTES = 16 * PACKET_BYTES
PROGRAMME_TABLE = b"\0\2"  # at the start of a packet's payload
# Kinds of track in that table.
PICTURE_TYPES = frozenset({0x01, 0x02, 0x1B, 0x24})
SOUND_TYPES = frozenset({0x03, 0x04, 0x0F, 0x11, 0x81, 0x87})
NOTE_TYPES = frozenset({0x15, 0x86})  # timed tags, and marks for adverts

ID3_HEAD_BYTES = 10
ID3_TIMESTAMP = re.compile(rb"com\.apple\.streaming\.transportStreamTimestamp\0(.{8})", re.DOTALL)
TICKS_PER_SECOND = 90_000


def read_lone_track(path: Path) -> Fragment | None:
    return read_lone_sound(path) or read_lone_picture(path)


def read_lone_picture(path: Path) -> Fragment | None:
    return _transport_segment(path, PICTURE_TYPES)


def read_lone_sound(path: Path) -> Fragment | None:
    return read_packed_sound(path) or _transport_segment(path, SOUND_TYPES)


def read_packed_sound(path: Path) -> Fragment | None:
    """Bare AAC, MP3 or AC-3, after an ID3 tag that tells where it starts on the stream's clock."""
    head = _head(path)
    if not head.startswith(b"ID3") or not (stamp := ID3_TIMESTAMP.search(head)):
        return None
    tag_bytes = ID3_HEAD_BYTES + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:ID3_HEAD_BYTES])))
    size = path.stat().st_size
    footage = Extent(path, min(tag_bytes, size), size)
    return Fragment(path, (footage,), needs_header=False, shift_seconds=int.from_bytes(stamp[1]) / TICKS_PER_SECOND)


def _transport_segment(path: Path, wanted: frozenset[int]) -> Fragment | None:
    types = [kind for kind in _track_types(_head(path)) if kind not in NOTE_TYPES]
    is_lone = len(types) == 1 and types[0] in wanted
    return Fragment(path, (Extent.whole(path),), needs_header=False) if is_lone else None


def _head(path: Path) -> bytes:
    """Empty for a file that cannot be a segment."""
    with suppress(OSError):
        file = regular_file(path)
        if len(file) <= MAX_SEGMENT_BYTES:
            return file[:HEAD_BYTES]
    return b""


def _track_types(head: bytes) -> Iterator[int]:
    table = next(filter(None, map(_programme_table, _packets(head))), b"")
    end = min(len(table), _length(table, 1) - 1)  # where its checksum starts
    row = 12 + _length(table, 10)
    while row < end:
        yield table[row]
        row += 5 + _length(table, row + 3)


def _packets(head: bytes) -> Iterator[bytes]:
    for start in range(0, len(head) - PACKET_BYTES + 1, PACKET_BYTES):
        if head[start] != 0x47:
            return
        yield head[start : start + PACKET_BYTES]


def _programme_table(packet: bytes) -> bytes:
    starts_a_unit = packet[1] & 0x40
    has_adaptation_field = packet[3] & 0x20
    payload = packet[5 + packet[4] :] if has_adaptation_field else packet[4:]
    return payload[1:] if starts_a_unit and payload.startswith(PROGRAMME_TABLE) else b""


def _length(table: bytes, at: int) -> int:
    return int.from_bytes(table[at : at + 2]) & 0xFFF
