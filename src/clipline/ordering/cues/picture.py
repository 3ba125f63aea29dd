"""What the pictures say about whether one clip's tail runs into another's head.

Distances are logarithms, and most are given less the distance between the two edge frames. The network then sees
ratios, which carry over between calm and busy footage.
"""

from collections.abc import Callable

import numpy as np

from clipline.media.grid import FRAME_RATE
from clipline.ordering.cues.thumbnails import gradients, histograms, shrunk, unit
from clipline.ordering.ends import End

ANCHOR_SECONDS = np.array([0, 0.04, 0.125, 0.25, 0.5, 1, 1.8])
# Anchors compared across the seam, the tail's and the head's. The first pair is the two edges.
ACROSS = np.array([(0, 0), (0, 2), (2, 0), (2, 2), (0, 4), (4, 0), (4, 4), (0, 6), (6, 0), (6, 6)]).T
WITHIN = [1, 2, 4, 5, 6]  # anchors compared with their own edge
DRIFT_ANCHORS = [2, 4, 6]
DRIFT_SIZES = (32, 8, 2)
STRIP_SIZE = 16
SAME_FRAME = 1.2  # the distance of 3 levels in 255, which two encodings of one frame stay within
STILL_LEVELS = 1.5  # of 255: no more than compression noise
_LOG_DIFFERENCE = np.log(np.arange(256, dtype=np.float32) / 255 + 2e-3)


def _pixel_distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The mean of logarithms, so that a still background counts for more than the thing that moves before it."""
    return _LOG_DIFFERENCE.take(np.maximum(a, b) - np.minimum(a, b)).mean(-1)


def _euclidean_distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.log(np.linalg.norm(a - b, axis=-1) + 1e-2)


class Anchors:
    """One way to describe the anchor frames, with its distance."""

    def __init__(self, rows: np.ndarray, distance: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        self.rows, self.distance = rows, distance
        self.within = distance(rows[:1], rows[WITHIN])

    def towards(self, head: Anchors) -> np.ndarray:
        across = self.distance(self.rows[ACROSS[0]], head.rows[ACROSS[1]])
        return np.concatenate([across[:1], np.concatenate([across[1:], self.within, head.within]) - across[0]])


class PictureEnd:
    """One end's pictures, reduced to what the cues compare."""

    def __init__(self, end: End) -> None:
        self.lag_seconds = end.lag_seconds
        self.frame_seconds = float(np.median(np.diff(end.lag_seconds))) if len(end.lag_seconds) > 1 else 1 / FRAME_RATE
        anchors = end.pictures[np.abs(end.lag_seconds[:, None] - ANCHOR_SECONDS).argmin(0)]
        self.pixels = Anchors(anchors.reshape(len(anchors), -1), _pixel_distance)
        self.edges = Anchors(gradients(anchors), _euclidean_distance)
        self.colours = Anchors(histograms(anchors), _euclidean_distance)
        self.strip = strip_of(end.pictures)
        changes = np.diff(self.strip.astype(np.float32), axis=0)
        steps = _log_rms((changes**2).mean(1) if len(changes) else np.zeros(1))
        self.step, self.least_step = float(steps.mean()), float(steps.min())
        self.still = bool(np.ptp(self.strip, axis=0).mean() < STILL_LEVELS)
        self.coarse = [shrunk(anchors[[0, *DRIFT_ANCHORS]], size).astype(np.float16) for size in DRIFT_SIZES]


def pixels(tail: PictureEnd, head: PictureEnd) -> np.ndarray:
    return tail.pixels.towards(head.pixels)


def edges(tail: PictureEnd, head: PictureEnd) -> np.ndarray:
    return tail.edges.towards(head.edges)


def colours(tail: PictureEnd, head: PictureEnd) -> np.ndarray:
    return tail.colours.towards(head.colours)


def repeats(tail: PictureEnd, head: PictureEnd) -> np.ndarray:
    """All frames of the two ends against each other: is a moment shown twice, and where do they come closest?"""
    distances = frame_distances(tail.strip, head.strip)
    seam = distances[0, 0]
    in_head, in_tail = distances[0].argmin(), distances[:, 0].argmin()
    head_lag, tail_lag = head.lag_seconds[in_head], tail.lag_seconds[in_tail]
    row, column = np.unravel_index(distances.argmin(), distances.shape)
    overlaps, misfits = _misfits(tail, head, distances)
    best, clear = misfits.min(), _is_clear(tail, head, misfits)
    relative = [
        distances[0, in_head],
        distances[in_tail, 0],
        distances.min(),
        distances.mean(),
        best,
        np.median(misfits),
    ]
    return np.array(
        [
            seam,
            *np.subtract(relative, seam),
            distances[0, in_head] - np.median(distances[0]),
            distances[in_tail, 0] - np.median(distances[:, 0]),
            head_lag,
            tail_lag,
            np.log(abs(head_lag - tail_lag) + 0.05),
            tail.lag_seconds[row],
            head.lag_seconds[column],
            overlaps[misfits.argmin()],
            best,
            best - (tail.step + head.step) / 2,
            best - distances.min(),
            clear,
            clear * np.tanh(min(misfits[0], np.median(misfits)) - best),
        ]
    )


def drift(tail: PictureEnd, head: PictureEnd) -> np.ndarray:
    """Does the picture change across the seam the way that it was changing before, and goes on changing after?"""
    cosines = []
    for before, after in zip(tail.coarse, head.coarse, strict=True):
        before, after = before.astype(np.float32), after.astype(np.float32)
        seam, into, onward = unit(after[0] - before[0]), unit(before[0] - before[1:]), unit(after[1:] - after[0])
        cosines += [into @ seam, onward @ seam, (into * onward).sum(1)]
    return np.concatenate(cosines)


def _is_clear(tail: PictureEnd, head: PictureEnd, misfits: np.ndarray) -> bool:
    best = misfits.argmin()
    if best == 0:
        # Frames that merely follow one another may be alike too, and in animation on twos they are the same.
        clear = misfits[0] < min(tail.least_step, head.least_step) - 0.7
    else:
        # A loop fits as well at twice the overlap. A best fit at the end of the range may go on falling beyond it.
        rival = min(misfits[0], np.median(misfits), misfits[2 * best + 1] if 2 * best + 1 < len(misfits) else np.inf)
        clear = misfits[best] < min(rival - 0.2, misfits[-1] - 0.05, max(tail.step, head.step) + 0.7)
    return bool(clear and misfits[best] < SAME_FRAME)


def strip_of(pictures: np.ndarray) -> np.ndarray:
    return shrunk(pictures, STRIP_SIZE).round().astype(np.uint8)


def frame_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    centre = rows[0].astype(np.float32)  # keeps small differences from drowning in rounding
    a, b = rows - centre, others - centre
    return _log_rms(((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T).clip(0) / a.shape[1])


def _misfits(tail: PictureEnd, head: PictureEnd, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each possible overlap in seconds, and the mean distance between the frames that would then be the same."""
    step = max(tail.frame_seconds, head.frame_seconds, 1e-3)
    sums = tail.lag_seconds[:, None] + head.lag_seconds
    seen = sums <= min(tail.lag_seconds[-1], head.lag_seconds[-1]) + step / 2
    bins = (sums[seen] / step).round().astype(int)
    counts = np.bincount(bins)
    lags, misfits = (np.bincount(bins, values[seen])[counts > 0] / counts[counts > 0] for values in (sums, distances))
    return lags + step, misfits


def _log_rms(mean_squares: np.ndarray) -> np.ndarray:
    return np.log(np.sqrt(mean_squares) + 0.25)
