"""Which of many seams are worth measuring, so that the cues run on about n·k pairs and not n²."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product

import numpy as np

from clipline.ordering import tuning
from clipline.ordering.cues import EndCues
from clipline.ordering.evidence.seams import Description

BLOCK_ROWS = 256

# Short descriptions of an end that change little across a true seam. None where an end has no sound.
SKETCHES: list[Callable[[EndCues], np.ndarray | None]] = [
    lambda end: end.picture.strip[0],
    lambda end: end.picture.colours.rows[:4].mean(0),  # a moving camera keeps its colours across a gap
    lambda end: end.sound.timbres[1] if end.sound and end.audible else None,
    lambda end: end.sound.tones[1] if end.sound and end.audible else None,
]


def candidate_pairs(
    described: Mapping[int, Description],
    before: Sequence[int],
    after: Sequence[int],
    *,
    all_up_to: int = tuning.MAX_ALL_PAIRS,
) -> set[tuple[int, int]]:
    """From the tails of some clips to the heads of others, or of the same."""
    if max(len(before), len(after)) <= all_up_to:
        return {(a, b) for a, b in product(before, after) if a != b}
    of_tails = _sketches((clip, described[clip].cues.tail) for clip in before)
    of_heads = _sketches((clip, described[clip].cues.head) for clip in after)
    pairs: set[tuple[int, int]] = set()
    for tails, heads in zip(of_tails, of_heads, strict=True):
        if tails and heads:
            pairs |= _nearest(tails, heads, tuning.NEAREST)
            pairs |= {(a, b) for b, a in _nearest(heads, tails, tuning.NEAREST)}
    return pairs


def _sketches(ends: Iterable[tuple[int, EndCues]]) -> list[dict[int, np.ndarray]]:
    """For each kind of sketch, that of each clip."""
    found: list[dict[int, np.ndarray]] = [{} for _ in SKETCHES]
    for clip, end in ends:
        for rows, sketch in zip(found, SKETCHES, strict=True):
            if (row := sketch(end)) is not None:
                rows[clip] = row.copy()  # a view would keep the whole end in memory
    return found


def closest(asked: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """For each row that is asked, the numbers of so many rows that are closest to it, in any order."""
    centre = among.mean(0, dtype=np.float32)
    asked, among = (np.subtract(rows, centre, dtype=np.float32) for rows in (asked, among))
    lengths = (among**2).sum(1)
    found = [
        np.argpartition(lengths - 2 * asked[start : start + BLOCK_ROWS] @ among.T, count - 1)[:, :count].copy()
        for start in range(0, len(asked), BLOCK_ROWS)
    ]
    return np.concatenate(found)


def _nearest(queries: Mapping[int, np.ndarray], targets: Mapping[int, np.ndarray], count: int) -> set[tuple[int, int]]:
    """Each query's clip with the other clips whose targets are closest."""
    asked, among = (np.array(list(rows.values())) for rows in (queries, targets))
    found = closest(asked, among, min(count + 1, len(among)))  # one of them may be the clip's own
    rows = zip(queries, np.array(list(targets))[found].tolist(), strict=True)
    return {(clip, other) for clip, others in rows for other in others if other != clip}
