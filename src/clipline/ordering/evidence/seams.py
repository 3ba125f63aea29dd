"""What the picture and the sound say of a link: whether they run on, or fit across a gap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from clipline.ordering import cues
from clipline.ordering.cues import ClipCues
from clipline.ordering.ends import Ends
from clipline.ordering.evidence import likeness, motion
from clipline.ordering.evidence.likeness import Appearance
from clipline.ordering.evidence.motion import Motion

MAX_LEAD = 8.0


@dataclass(frozen=True)
class Description:
    """A clip, reduced to what is compared."""

    cues: ClipCues
    appearance: Appearance
    head: Motion
    tail: Motion

    @classmethod
    def of(cls, ends: Ends) -> Description:
        both = ClipCues.of(ends)
        return cls(both, Appearance(ends, both), Motion(ends.head), Motion(ends.tail))


def measure(before: Description, after: Description) -> np.ndarray:
    """All cues of the seam, what moves, how alike the clips are as wholes, and whether both ends can be heard."""
    tail, head = before.cues.tail, after.cues.head
    seam = cues.measure(tail, head, cues.CUES)
    alike = likeness.compare(before.appearance, after.appearance)
    return np.concatenate(
        [seam, motion.compare(before.tail, after.head), alike, [tail.audible and head.audible]], dtype=np.float32
    )


def link_inputs(pairs: np.ndarray, rows: np.ndarray, seam_scores: np.ndarray) -> np.ndarray:
    """What the link network reads: rows of `measure`, and how each pair stands among its rivals in the pile.

    Only differences of seam scores go in, since their level differs from model to model.
    """
    rows = rows.copy()
    silent = rows[:, -1] == 0
    rows[np.ix_(silent, cues.columns(list(cues.SOUND_CUES)))] = np.nan
    first = sum(cues.sizes(cues.CUES))
    closeness = -rows[:, [0, *range(first, first + motion.DISTANCES)]]  # of the two edge frames, in several ways
    leads = [_leads(values, pairs[:, side]) for values in (seam_scores, *closeness.T) for side in (0, 1)]
    leads.append(seam_scores - _of_reverse(pairs, seam_scores))
    return np.column_stack([rows, np.arcsinh(np.clip(leads, -MAX_LEAD, MAX_LEAD)).T]).astype(np.float32)


def _leads(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each value less the best other one of its owner. NaN if there is no other."""
    order = np.lexsort((-values, owners))
    ranked, owners = values[order], owners[order]
    first = np.searchsorted(owners, owners)
    rival = np.where(first == np.arange(len(order)), first + 1, first)
    has_rival = np.pad(owners, (0, 1), constant_values=-1)[rival] == owners
    leads = np.empty(len(order))
    leads[order] = np.where(has_rival, ranked - np.pad(ranked.astype(float), (0, 1))[rival], np.nan)
    return leads


def _of_reverse(pairs: np.ndarray, values: Sequence[float] | np.ndarray) -> np.ndarray:
    by_pair: Mapping[tuple[int, ...], float] = dict(zip(map(tuple, pairs.tolist()), values, strict=True))
    return np.array([by_pair.get((after, before), np.nan) for before, after in by_pair])
