"""Which of many seams are worth measuring, so that the cues run on about n·k pairs and not n²."""

from collections.abc import Callable, Mapping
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
    before: Mapping[int, Description], after: Mapping[int, Description], *, all_up_to: int = tuning.MAX_ALL_PAIRS
) -> set[tuple[int, int]]:
    """From the tails of some clips to the heads of others, or of the same."""
    if max(len(before), len(after)) <= all_up_to:
        return {(a, b) for a, b in product(before, after) if a != b}
    pairs: set[tuple[int, int]] = set()
    for sketch in SKETCHES:
        tails = {number: row for number, clip in before.items() if (row := sketch(clip.cues.tail)) is not None}
        heads = {number: row for number, clip in after.items() if (row := sketch(clip.cues.head)) is not None}
        if tails and heads:
            pairs |= _nearest(tails, heads, tuning.NEAREST)
            pairs |= {(a, b) for b, a in _nearest(heads, tails, tuning.NEAREST)}
    return pairs


def _nearest(queries: Mapping[int, np.ndarray], targets: Mapping[int, np.ndarray], count: int) -> set[tuple[int, int]]:
    """Each query's clip with the other clips whose targets are closest."""
    asked, among = (np.array(list(rows.values()), np.float32) for rows in (queries, targets))
    centre = among.mean(0)
    asked, among = asked - centre, among - centre
    count = min(count + 1, len(among))  # one of them may be the clip's own
    lengths, clips = (among**2).sum(1), np.array(list(targets))
    found = [
        np.argpartition(lengths - 2 * asked[start : start + BLOCK_ROWS] @ among.T, count - 1)[:, :count].copy()
        for start in range(0, len(asked), BLOCK_ROWS)
    ]
    rows = zip(queries, clips[np.concatenate(found)].tolist(), strict=True)
    return {(clip, other) for clip, others in rows for other in others if other != clip}
