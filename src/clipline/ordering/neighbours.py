"""Which of many seams are worth measuring, so that the cues run on about n·k pairs and not n²."""

from collections.abc import Callable, Mapping

import numpy as np

from clipline.ordering.cues import EndCues

NEAREST = 4  # for each description, each way
BLOCK_ROWS = 256

# Short descriptions of an end that change little across a true seam. None where an end has no sound.
DESCRIPTIONS: list[Callable[[EndCues], np.ndarray | None]] = [
    lambda side: side.picture.strip[0],
    lambda side: side.picture.strip.mean(0),  # finds overlaps, where the edges differ
    lambda side: side.sound.timbres[1] if side.sound else None,
    lambda side: side.sound.tones[1] if side.sound else None,
]


def candidate_pairs(tails: Mapping[int, EndCues], heads: Mapping[int, EndCues]) -> set[tuple[int, int]]:
    pairs: set[tuple[int, int]] = set()
    for describe in DESCRIPTIONS:
        before, after = (
            {clip: row for clip, side in sides.items() if (row := describe(side)) is not None}
            for sides in (tails, heads)
        )
        if before and after:
            pairs |= nearest(before, after, NEAREST) | {(a, b) for b, a in nearest(after, before, NEAREST)}
    return pairs


def nearest(queries: Mapping[int, np.ndarray], targets: Mapping[int, np.ndarray], count: int) -> set[tuple[int, int]]:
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
