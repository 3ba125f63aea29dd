"""Just enough of MP4's boxes to move a track's description from one file into another."""

import io
from dataclasses import dataclass
from typing import BinaryIO

from clipline.media.boxes import Box, boxes, find, track_number

MAX_DESCRIPTION_BYTES = 1 << 16
BOXES_READ_AS_TAGS = frozenset({b"FIRM"})


@dataclass(frozen=True)
class _Content:
    """An open file that reads like bytes."""

    file: BinaryIO

    def __len__(self) -> int:
        return self.file.seek(0, io.SEEK_END)

    def __getitem__(self, part: slice) -> bytes:
        self.file.seek(part.start)
        return self.file.read(max(0, part.stop - part.start))


def read_description(file: BinaryIO, track_id: int) -> bytes | None:
    """The boxes that say what a track's packets are: its handler, and its list of sample entries."""
    content = _Content(file)
    if not (route := _route(content, track_id)):
        return None
    handler, _, _, entries = route
    if max(handler.end - handler.start, entries.end - entries.start) > MAX_DESCRIPTION_BYTES:
        return None
    return content[handler.start : handler.end] + content[entries.start : entries.end]


def count_sample_entries(file: BinaryIO, track_id: int) -> int:
    content = _Content(file)
    if not (route := _route(content, track_id)):
        return 0
    entries = route[-1]
    return int.from_bytes(content[entries.body + 4 : entries.body + 8])


def makers_boxes(file: BinaryIO) -> list[str]:
    """The names of those in which a camera notes its settings. Makers spell them in capitals."""
    content = _Content(file)
    kinds = (box.kind for udta in find(content, "moov/udta") for box in boxes(content, udta.body, udta.end))
    return [kind.decode() for kind in kinds if kind.isalpha() and kind.isupper() and kind not in BOXES_READ_AS_TAGS]


def replace_description(file: BinaryIO, track_id: int, description: bytes) -> bool:
    """Works in place, so the old description must be at least 8 bytes longer. Returns whether it was."""
    content = _Content(file)
    if not (route := _route(content, track_id)):
        return False
    handler, information, table, entries = route
    new_handler = next(boxes(description))
    new_entries = description[new_handler.end :]
    growth = len(new_entries) - (entries.end - entries.start)
    spare = (handler.end - handler.start) - new_handler.end - growth
    if spare < 8 or handler.end > information.start:
        return False
    rewritten = [
        description[: new_handler.end],
        spare.to_bytes(4) + b"free" + bytes(spare - 8),
        content[handler.end : information.start],
        (information.end - information.start + growth).to_bytes(4),
        content[information.start + 4 : table.start],
        (table.end - table.start + growth).to_bytes(4),
        content[table.start + 4 : entries.start],
        new_entries,
    ]
    file.seek(handler.start)
    file.write(b"".join(rewritten))
    return True


def _route(content: _Content, track_id: int) -> tuple[Box, ...] | None:
    """A track's handler, and the three nested boxes that end in its sample entries."""
    for trak in find(content, "moov/trak"):
        if any(track_number(content, tkhd) == track_id for tkhd in find(content, "tkhd", trak)):
            routes = "mdia/hdlr", "mdia/minf", "mdia/minf/stbl", "mdia/minf/stbl/stsd"
            found = [find(content, route, trak) for route in routes]
            return tuple(only for (only,) in found) if all(len(some) == 1 for some in found) else None
    return None
