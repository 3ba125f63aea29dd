"""The few boxes of a fragmented MP4 that tell what a fragment holds, and that tie it to a track.

Bytes that make no sense end the reading, and never raise.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from clipline.media.spliced import Extent

MAX_BOXES = 100_000
MAX_INDEX_BYTES = 4 << 20  # of a `moov` or a `moof`
UNKNOWN_LANGUAGE = bytes.fromhex("55c4")  # "und", in five bits a letter


class Box(NamedTuple):
    kind: bytes
    start: int
    body: int
    end: int


@dataclass(frozen=True)
class Track:
    number: int
    kind: bytes  # b"vide", b"soun" and so on
    ticks_per_second: int
    sample_ticks: int  # where a fragment does not say


@dataclass(frozen=True)
class Run:
    """One track's samples in one `moof`."""

    track: int
    track_at: int  # where the track's number is stored in the `moof`
    start_ticks: int
    start_at: slice = field(hash=False)  # where that is stored; empty if it is not
    stated_ticks: int
    unstated_samples: int

    def end_ticks(self, track: Track) -> int:
        return self.start_ticks + self.stated_ticks + self.unstated_samples * track.sample_ticks


def boxes(data: bytes | Extent, start: int = 0, end: int | None = None) -> Iterator[Box]:
    """The boxes that lie side by side in [start, end). One that is cut off ends there."""
    end = len(data) if end is None else end
    for _ in range(MAX_BOXES):
        header = data[start : min(start + 16, end)]
        size = int.from_bytes(header[:4]) or end - start
        body = start + 8
        if size == 1:  # the real size follows, in 64 bits
            size = int.from_bytes(header[8:])
            body += 8
        if body > end or size < body - start or not header[4:8].isascii():
            return
        yield Box(header[4:8], start, body, min(end, start + size))
        start += size


def find(data: bytes, route: str, within: Box | None = None) -> list[Box]:
    """The boxes at the end of a route such as "moov/trak"."""
    found = [within or Box(b"", 0, 0, len(data))]
    for kind in route.encode().split(b"/"):
        found = [box for outer in found for box in boxes(data, outer.body, outer.end) if box.kind == kind]
    return found


def content_of(file: Extent, box: Box) -> bytes:
    return file[box.start : box.end] if box.end - box.start <= MAX_INDEX_BYTES else b""


def tracks_of(moov: bytes) -> list[Track]:
    """Empty unless this index expects fragments."""
    defaults = {_number(moov, box.body + 4): _number(moov, box.body + 12) for box in find(moov, "moov/mvex/trex")}
    tracks = []
    for trak in find(moov, "moov/trak") if defaults else []:
        parts = (find(moov, route, trak)[:1] for route in ("tkhd", "mdia/mdhd", "mdia/hdlr"))
        for tkhd, mdhd, hdlr in zip(*parts, strict=False):
            number = _number(moov, _after_dates(moov, tkhd))
            ticks_per_second = max(1, _number(moov, _after_dates(moov, mdhd)))
            tracks.append(
                Track(number, moov[hdlr.body + 8 : hdlr.body + 12], ticks_per_second, defaults.get(number, 0))
            )
    return tracks


def runs_of(moof: bytes) -> list[Run]:
    return [_run(moof, traf, tfhd) for traf in find(moof, "moof/traf") for tfhd in find(moof, "tfhd", traf)[:1]]


def with_track(moov: bytes, other: bytes, number: int) -> bytes:
    """An index that also has the only track of another, under this number."""
    renumbered = bytearray(other)
    places = [_after_dates(other, box) for box in find(other, "moov/trak/tkhd")]
    places += [box.body + 4 for box in find(other, "moov/mvex/trex")]
    for at in places:
        renumbered[at : at + 4] = number.to_bytes(4)

    def both(route: str) -> bytes:
        return _copied(moov, route) + _copied(bytes(renumbered), route)

    defaults = _box(b"mvex", both("moov/mvex/trex"))
    return _box(b"moov", _copied(moov, "moov/mvhd") + both("moov/trak") + defaults + _copied(moov, "moov/udta"))


def without_language(moov: bytes) -> bytes:
    unlabelled = bytearray(moov)
    for mdhd in find(moov, "moov/trak/mdia/mdhd"):
        unlabelled[mdhd.end - 4 : mdhd.end - 2] = UNKNOWN_LANGUAGE
    return bytes(unlabelled)


def is_encrypted(moov: bytes) -> bool:
    """Whether a track's first sample entry says so."""
    tables = find(moov, "moov/trak/mdia/minf/stbl/stsd")
    return any(moov[stsd.body + 12 : stsd.body + 16] in (b"encv", b"enca") for stsd in tables)


def _run(moof: bytes, traf: Box, tfhd: Box) -> Run:
    flags = _number(moof, tfhd.body)
    duration_at = tfhd.body + 8 + (8 if flags & 0x1 else 0) + (4 if flags & 0x2 else 0)
    sample_ticks = _number(moof, duration_at) if flags & 0x8 else 0
    stated = unstated = 0
    for trun in find(moof, "trun", traf):
        flags = _number(moof, trun.body)
        count = _number(moof, trun.body + 4)
        if flags & 0x100:  # each sample's row starts with its duration
            first_row = trun.body + 8 + 4 * (flags & 0x5).bit_count()
            rows = range(first_row, trun.end, 4 * (flags & 0xF00).bit_count())
            stated += sum(_number(moof, row) for row in rows[:count])
        elif sample_ticks:
            stated += count * sample_ticks
        else:
            unstated += count
    start_at = slice(0, 0)
    for tfdt in find(moof, "tfdt", traf):
        start_at = slice(tfdt.body + 4, min(tfdt.end, tfdt.body + (12 if _is_wide(moof, tfdt) else 8)))
    return Run(_number(moof, tfhd.body + 4), tfhd.body + 4, int.from_bytes(moof[start_at]), start_at, stated, unstated)


def _after_dates(data: bytes, box: Box) -> int:
    return box.body + (20 if _is_wide(data, box) else 12)


def _is_wide(data: bytes, box: Box) -> bool:
    """Version 1 of a box has times of 64 bits."""
    return data.startswith(b"\1", box.body)


def _number(data: bytes, at: int) -> int:
    return int.from_bytes(data[at : at + 4])


def _copied(data: bytes, route: str) -> bytes:
    return b"".join(data[box.start : box.end] for box in find(data, route))


def _box(kind: bytes, body: bytes) -> bytes:
    return (8 + len(body)).to_bytes(4) + kind + body
