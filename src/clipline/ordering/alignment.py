"""Whether two clips show the very same footage, and at what offset.

Being alike proves nothing, since any two moments of a fixed camera are. The frames must also fit clearly worse when
one clip is moved a little, which takes motion.
"""

import numpy as np

from clipline.ordering.cues.picture import frame_distances
from clipline.ordering.cues.sound import is_repeat
from clipline.ordering.ends import SECONDS
from clipline.ordering.footage import Footage, Strip

# Distances are logarithms. Two encodings of one frame stay within these on average and at worst: 5 and 12 of 255.
SAME, NEARLY_SAME = 1.65, 2.5
MIN_SHARED_SECONDS = 0.4
NUDGE_SECONDS = 0.3
# How much worse a nudge makes the liveliest frames fit, so many seconds of them.
MIN_SHARPNESS, LIVELY_SECONDS = 0.7, 0.35
# A stretch of up to this length is compared whole, and a longer one at so many places.
WHOLE_SECONDS, PLACES, PLACE_SECONDS = 12, 7, 1.0


def locate(outer: Strip, inner: Strip, frame_seconds: float) -> float | None:
    """When `outer` shows the first frame of `inner`; None unless one time fits, and clearly so."""
    if len(outer.rows) < 2 or len(inner.rows) < 2:
        return None
    distances = frame_distances(outer.rows, inner.rows)
    starts = outer.seconds[distances[:, 0] < NEARLY_SAME]
    times = starts[:, None] + (inner.seconds - inner.seconds[0])
    fit, earlier, later = (
        _along(distances, outer.seconds, times + nudge, frame_seconds) for nudge in (0, -NUDGE_SECONDS, NUDGE_SECONDS)
    )
    shared, step = (~np.isnan(fit)).sum(1), max(1e-3, float(np.median(np.diff(inner.seconds))))
    misfits = np.nansum(fit, 1) / shared
    # Near the strip's end there is no later frame to nudge to. Then it must differ from the inner's first frame.
    moved_on = distances[-1, 0] > misfits[:, None] + MIN_SHARPNESS
    nudged = np.where(moved_on, np.fmin(earlier, later), np.minimum(earlier, later))
    lively = np.sort(np.nan_to_num(nudged - fit), 1)[:, -max(2, round(LIVELY_SECONDS / step)) :]
    clear = (shared * step >= MIN_SHARED_SECONDS) & (misfits < SAME) & (lively.mean(1) > MIN_SHARPNESS)
    clear &= (fit > NEARLY_SAME).sum(1) <= shared / 10
    if not clear.any():
        return None
    best = np.flatnonzero(clear)[misfits[clear].argmin()]
    # A loop fits at several times.
    rivals = clear & (np.abs(starts - starts[best]) > NUDGE_SECONDS) & (misfits < misfits[best] + 0.3)
    return None if rivals.any() else float(starts[best])


def shared_places(outer: Footage, inner: Footage, offset_seconds: float) -> list[tuple[Strip, Strip]] | None:
    """Matching strips from all over what the two would share at this offset. None if the clips differ anywhere."""
    seconds, margin = min(inner.seconds, outer.seconds - offset_seconds), 1.5 * outer.frame_seconds
    length = seconds if seconds <= WHOLE_SECONDS else PLACE_SECONDS
    places = []
    # The last place first: that is where clips with the same opening part.
    for start in np.linspace(seconds - length, 0, 1 if length == seconds else PLACES):
        theirs = outer.between(offset_seconds + start - margin, offset_seconds + start + length + margin)
        ours = inner.between(start, start + length - inner.frame_seconds / 2)
        if len(theirs.rows) and len(ours.rows):
            near = np.abs(theirs.seconds[:, None] - offset_seconds - ours.seconds) <= margin
            closest = np.where(near, frame_distances(theirs.rows, ours.rows), np.inf)
            # A copy at a lower rate lacks frames, so each frame of the sparser clip is looked for in the other.
            misfits = closest.min(int(outer.frame_seconds > 1.1 * inner.frame_seconds))
            misfits = misfits[np.isfinite(misfits)]
            if len(misfits) and (misfits.mean() > SAME or (misfits > NEARLY_SAME).sum() > 1):
                return None
            places.append((theirs, ours))
    return places


def same_sound(outer: Footage, inner: Footage, offset_seconds: float) -> bool | None:
    """At the start of what the two would share. It tells a true repeat from the second round of a loop."""
    seconds = min(SECONDS, inner.seconds, outer.seconds - offset_seconds)
    if not (outer.sides.head.hearing and inner.sides.head.hearing) or seconds < MIN_SHARED_SECONDS / 2:
        return None
    return is_repeat(outer.sound(offset_seconds, seconds), inner.sound(0, seconds))


def _along(distances: np.ndarray, seconds: np.ndarray, times: np.ndarray, frame_seconds: float) -> np.ndarray:
    """Each inner frame's distance to the outer frame nearest its time. NaN where the outer strip has none."""
    nearest = np.searchsorted((seconds[1:] + seconds[:-1]) / 2, times)
    there = np.abs(seconds[nearest] - times) < 0.75 * frame_seconds
    return np.where(there, distances[nearest, np.arange(times.shape[1])], np.nan)
