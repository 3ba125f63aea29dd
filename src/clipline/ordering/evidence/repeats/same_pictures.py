"""The proof for pictures: every frame of one clip is in another, at full size and place by place."""

import math
from collections import deque
from collections.abc import Iterator
from functools import reduce

import numpy as np

from clipline.media.container import Source
from clipline.media.hdr import TRANSFERS
from clipline.media.video import Frame, Video
from clipline.ordering.evidence.repeats.footage import Footage

MAX_SIDE = 1920
SAME_SHAPE = 0.02
# A place is two cells by two, about the size of the smallest digit that can be read.
CELL = 3
# Compression errs most where contrast is high: by its noise times the root of the contrast, in levels of 255.
# The noise is measured on each frame, so good copies are held to a finer standard than rough ones.
BASE_CONTRAST, MIN_NOISE, MAX_NOISE = 10, 0.4, 2.2
# A place differs if it errs by more than so many times the expected error, within these bounds.
MARGIN, MIN_ERROR, MAX_ERROR = 2.4, 5, 50
# Among the millions of places in a long clip, a few err by up to so many times that, but not for several frames.
BRIEF_EXCESS, LASTING_FRAMES = 1.5, 4
# Compression keeps the mean of an area of so many pixels a side to within so many levels. Other colours do not.
AREA, MAX_BIAS = 36, 9

Planes = list[np.ndarray]


def holds_pictures(kept: Footage, dropped: Footage, shift_seconds: float, from_seconds: float) -> bool:
    """Whether each frame of `dropped` from this time on is in `kept`, so much later. Spoilt frames are excused."""
    ours, theirs = Video(Source(dropped.clip.path)), Video(Source(kept.clip.path))
    if (ours.transfer in TRANSFERS) != (theirs.transfer in TRANSFERS):
        return False
    size = _canvas(ours, theirs, dropped.ends.form.width / dropped.ends.form.height)
    strip = dropped.strip(from_seconds, dropped.seconds)
    reach = 1.5 * max(kept.ends.frame_seconds, dropped.ends.frame_seconds)
    same_rate = math.isclose(kept.ends.frame_seconds, dropped.ends.frame_seconds, rel_tol=0.02)
    coming = theirs.frames(max(0, from_seconds + shift_seconds - reach))
    nearby: deque[Frame] = deque()
    lasting: np.ndarray | float = 0.0
    for frame in ours.frames(from_seconds):
        seconds = frame.start_seconds + shift_seconds
        if strip.on_screen(np.array([frame.start_seconds + 1e-3])).spoilt[0]:
            continue
        _advance(nearby, coming, seconds - reach, seconds + reach)
        planes = _planes(ours, frame, *size)
        others = sorted(nearby, key=lambda other: abs(other.start_seconds - seconds))
        # In slow motion a neighbour would pass too. It may stand in only where a change of rate has moved frames.
        if same_rate and others and abs(others[0].start_seconds - seconds) < dropped.ends.frame_seconds / 4:
            del others[1:]
        if not others:
            return False
        excess = min((_excess(planes, _planes(theirs, other, *size)) for other in others), key=np.max)
        lasting += (excess - lasting) / LASTING_FRAMES
        if excess.max() > BRIEF_EXCESS or np.max(lasting) > 1:
            return False
    return True


def _advance(nearby: deque[Frame], coming: Iterator[Frame], start_seconds: float, end_seconds: float) -> None:
    """Leaves the frames of this stretch in `nearby`, or else the nearest one."""
    while True:
        while len(nearby) > 1 and nearby[0].end_seconds <= start_seconds:
            nearby.popleft()
        if (nearby and nearby[-1].end_seconds >= end_seconds) or not (frame := next(coming, None)):
            return
        nearby.append(frame)


def _canvas(a: Video, b: Video, aspect_without_bars: float) -> tuple[int, int]:
    """The size at which to compare: that of the smaller picture, in the shape of the one with more black bars."""
    aspect = max(a.aspect, b.aspect, key=lambda aspect: abs(math.log(aspect / aspect_without_bars)))
    height = min(max(video.height, video.width / aspect) for video in (a, b))
    height = min(height, MAX_SIDE, MAX_SIDE / aspect)
    return _even(height * aspect), _even(height)


def _planes(video: Video, frame: Frame, width: int, height: int) -> Planes:
    stretch = video.aspect * height / width
    if abs(stretch - 1) < SAME_SHAPE:
        return video.planes(frame, width, height)
    inner = video.planes(frame, _even(width * min(1, stretch)), _even(height / max(1, stretch)))
    padded = []
    for plane, scale, black in zip(inner, (1, 2, 2), (16, 128, 128), strict=True):
        spare = np.subtract((height // scale, width // scale), plane.shape)
        padded.append(np.pad(plane, [(side // 2, side - side // 2) for side in spare], constant_values=black))
    return padded


def _even(side: float) -> int:
    return max(4 * CELL, 2 * round(side / 2))


def _excess(ours: Planes, theirs: Planes) -> np.ndarray:
    """For each place of each plane, its error over the most that compression explains."""
    return np.concatenate([_plane_excess(a, b).ravel() for a, b in zip(ours, theirs, strict=True)])


def _plane_excess(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    difference = a.astype(np.float32) - b
    errors = np.sqrt(_places(np.square(difference), np.add)) / (2 * CELL)
    if errors.max() <= MIN_ERROR:
        return np.zeros_like(errors)
    if errors.max() > MAX_ERROR or _largest_bias(difference) > MAX_BIAS:
        return np.full_like(errors, np.inf)
    contrast = np.maximum(*(_places(plane, np.maximum) - _places(plane, np.minimum) for plane in (a, b)))
    scale = np.sqrt(contrast + np.float32(BASE_CONTRAST))
    typical, high = np.quantile((errors / scale)[contrast >= contrast.mean()], [0.5, 0.95])
    # On a plain slide the changed word may be much of all that has contrast, and must not pass for noise.
    noise = np.clip(min(high, 4 * typical), MIN_NOISE, MAX_NOISE)
    return errors / (MIN_ERROR + MARGIN * noise * scale)


def _largest_bias(difference: np.ndarray) -> float:
    rows, columns = (np.arange(0, max(1, side - AREA // 2), AREA) for side in difference.shape)
    sums = np.add.reduceat(np.add.reduceat(difference, rows), columns, axis=1)
    sizes = np.outer(np.diff([*rows, difference.shape[0]]), np.diff([*columns, difference.shape[1]]))
    return float(np.abs(sums / sizes).max())


def _places(plane: np.ndarray, combine: np.ufunc) -> np.ndarray:
    """One value for each place. Places overlap by half, so that no detail falls between them."""
    for _ in range(2):
        if spare := -len(plane) % CELL:
            plane = np.concatenate([plane, plane[-spare:]])
        cells = reduce(combine, (plane[row::CELL] for row in range(CELL)))
        plane = combine(cells[1:], cells[:-1]).T
    return plane
