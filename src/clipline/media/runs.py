"""Neighbouring files that are stretches of one stream, and so are read as one."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from clipline.media.byte_cuts import continuation
from clipline.media.companions import chunks_of, piece_of
from clipline.media.container import Source
from clipline.media.pairing import Piece
from clipline.media.spliced import Extent
from clipline.media.timing import is_steady

TOUCHING_SECONDS = 0.005


def sources_of(paths: Sequence[Path]) -> list[tuple[int, Source]]:
    """What to read for the clips of a recording, in order. Each source comes with how many clips it stands for."""
    groups = [[Extent.whole(paths[0])]]
    for before, after in pairwise(paths):
        if rest := _carried_on(before, after):
            groups[-1].append(rest)
        else:
            groups.append([Extent.whole(after)])
    return [(len(group), _source(group)) for group in groups]


def _carried_on(before: Path, after: Path) -> Extent | None:
    earlier = piece_of(before)
    later = piece_of(after)
    if earlier and later:
        return Extent.whole(after) if _follows(earlier, later) else None
    if earlier or later:
        return None
    return Extent.whole(after) if is_steady([before, after]) else continuation(before, after)


def _follows(earlier: Piece, later: Piece) -> bool:
    same_headers = (earlier.segment.header, earlier.sound_headers) == (later.segment.header, later.sound_headers)
    touches = abs(later.segment.start_seconds - earlier.segment.end_seconds) < TOUCHING_SECONDS
    return later.is_mp4 and same_headers and touches


def _source(group: list[Extent]) -> Source:
    first = group[0].path
    if len(group) == 1:
        return Source(first)
    if pieces := [piece for extent in group if (piece := piece_of(extent.path))]:
        fault = next((piece.fault for piece in pieces if piece.fault), None)
        return Source(first, chunks=chunks_of(pieces), damage=fault)
    needs_no_mending = is_steady([extent.path for extent in group])
    return Source(first, chunks=tuple(group), patches=() if needs_no_mending else None)
