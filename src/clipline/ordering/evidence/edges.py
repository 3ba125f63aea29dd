"""The links that the frames at the very edges settle: motion runs on, and no other piece comes close.

Whatever is less than plain is left to the seam's networks and the search for repeats.
"""

from collections.abc import Sequence

import numpy as np

from clipline.ordering import tuning
from clipline.ordering.evidence.neighbours import closest
from clipline.ordering.evidence.repeats.alignment import PICTURE_NOISE, lively
from clipline.ordering.glances import Glance
from clipline.ordering.solver import cycles_of

BLANK_LEVELS = 5


def settled_links(glances: Sequence[Glance], known: dict[int, int]) -> dict[int, int]:
    """Each clip's successor, where that is known or plain."""
    clips = [clip for clip, glance in enumerate(glances) if glance.is_whole]
    if len(clips) < 2:
        return known
    lasts = np.stack([glances[clip].tail[0] for clip in clips])
    firsts = np.stack([glances[clip].head[0] for clip in clips])
    backward = _clear_choices(firsts, lasts)
    mutual = [(clips[a], clips[b]) for a, b in _clear_choices(lasts, firsts).items() if a != b and backward.get(b) == a]
    followers = set(known.values())
    open_pairs = [(before, after) for before, after in mutual if before not in known and after not in followers]
    plain = {before: after for before, after in open_pairs if moves_on(glances[before], glances[after])}
    looping = {clip for cycle in cycles_of(plain | known) for clip in cycle}
    return {before: after for before, after in plain.items() if before not in looping} | known


def moves_on(before: Glance, after: Glance) -> bool:
    """Whether the seam is one more step like those around it, in a picture that keeps moving away."""
    if before.tail[0].std() < BLANK_LEVELS:
        return False
    distances, steps = _distances(before, after)
    across = distances[0, 0]
    is_one_step = tuning.LEAST_STEP * steps.min() < across < tuning.MOST_STEPS * steps.max()
    is_closest = across <= distances.min() + PICTURE_NOISE
    further_in = min(distances[0, -1], distances[-1, 0])
    return bool(is_one_step and is_closest and further_in > tuning.MOVED_ON * (across + PICTURE_NOISE))


def jumps(before: Glance, after: Glance) -> bool:
    """Whether the picture changes far more at the seam than around it. A still one does not."""
    distances, steps = _distances(before, after)
    return bool(distances[0, 0] > tuning.JUMP_STEPS * (steps.max() + 1))


def _distances(before: Glance, after: Glance) -> tuple[np.ndarray, np.ndarray]:
    """In squared levels: from each frame of the tail to each of the head, and from frame to frame within them."""
    tail, head = lively(before.tail, after.head)
    steps = np.concatenate([np.diff(tail, axis=0), np.diff(head, axis=0)])
    return np.square(tail[:, None] - head).sum(2), np.square(steps).sum(1)


def _clear_choices(asked: np.ndarray, among: np.ndarray) -> dict[int, int]:
    """For each frame the most alike of the others, if the next is much less so. A copy of it would not be."""
    best_two = closest(asked, among, 2)
    levels = np.stack([_rms(asked, among[choices]) for choices in best_two.T], axis=1)
    best, second = np.sort(levels, axis=1).T
    is_clear = second > np.maximum(tuning.RIVAL_FACTOR * best, best + tuning.COPY_LEVELS)
    return {row: int(best_two[row, levels[row].argmin()]) for row in np.flatnonzero(is_clear).tolist()}


def _rms(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(np.subtract(rows, others, dtype=np.float32)).mean(1))
