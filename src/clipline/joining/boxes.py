"""Just enough of MP4's boxes to move a track's description from one file into another.

Sizes are checked against the enclosing box, and reading stops at the first that does not fit.
"""

import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

MAX_DESCRIPTION_BYTES = 1 << 16


class Box(NamedTuple):
    name: bytes
    start: int
    body: int
    end: int


def read_description(file: BinaryIO, track_id: int) -> bytes | None:
    """The boxes that say what a track's packets are: its handler, and its list of sample entries."""
    route = _route(file, track_id)
    if not route:
        return None
    handler, _, _, entries = route
    if max(handler.end - handler.start, entries.end - entries.start) > MAX_DESCRIPTION_BYTES:
        return None
    return _read(file, handler.start, handler.end) + _read(file, entries.start, entries.end)


def count_sample_entries(file: BinaryIO, track_id: int) -> int:
    if not (route := _route(file, track_id)):
        return 0
    entries = route[-1]
    return int.from_bytes(_read(file, entries.body + 4, entries.body + 8))


def replace_description(file: BinaryIO, track_id: int, description: bytes) -> bool:
    """Works in place, so the old description must be at least 8 bytes longer. Returns whether it was."""
    route = _route(file, track_id)
    if not route:
        return False
    handler, information, table, entries = route
    new_handler, new_entries = _children(io.BytesIO(description), 0, len(description))
    growth = (new_entries.end - new_entries.start) - (entries.end - entries.start)
    spare = (handler.end - handler.start) - new_handler.end - growth
    if spare < 8 or handler.end > information.start:
        return False
    rewritten = [
        description[: new_handler.end],
        spare.to_bytes(4) + b"free" + bytes(spare - 8),
        _read(file, handler.end, information.start),
        (information.end - information.start + growth).to_bytes(4),
        _read(file, information.start + 4, table.start),
        (table.end - table.start + growth).to_bytes(4),
        _read(file, table.start + 4, entries.start),
        description[new_entries.start :],
    ]
    file.seek(handler.start)
    file.write(b"".join(rewritten))
    return True


def _route(file: BinaryIO, track_id: int) -> tuple[Box, Box, Box, Box] | None:
    """A track's handler, and the three nested boxes that end in its sample entries."""
    whole = Box(b"", 0, 0, file.seek(0, io.SEEK_END))
    if not (movie := _child(file, whole, b"moov")):
        return None
    tracks = (box for box in _children(file, movie.body, movie.end) if box.name == b"trak")
    track = next((track for track in tracks if _track_id(file, track) == track_id), None)
    media = _child(file, track, b"mdia")
    handler = _child(file, media, b"hdlr")
    information = _child(file, media, b"minf")
    table = _child(file, information, b"stbl")
    entries = _child(file, table, b"stsd")
    return (handler, information, table, entries) if handler and information and table and entries else None


def _track_id(file: BinaryIO, track: Box) -> int | None:
    if not (header := _child(file, track, b"tkhd")):
        return None
    has_long_times = _read(file, header.body, header.body + 1) == b"\1"
    at = header.body + (20 if has_long_times else 12)
    return int.from_bytes(_read(file, at, at + 4))


def _child(file: BinaryIO, parent: Box | None, name: bytes) -> Box | None:
    if parent is None:
        return None
    return next((box for box in _children(file, parent.body, parent.end) if box.name == name), None)


def _children(file: BinaryIO, start: int, end: int) -> Iterator[Box]:
    while start + 8 <= end:
        head = _read(file, start, start + 16)
        size = int.from_bytes(head[:4])
        body = start + 8
        if size == 1:
            size = int.from_bytes(head[8:])
            body += 8
        if not body <= start + size <= end:
            return
        yield Box(head[4:8], start, body, start + size)
        start += size


def _read(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)
