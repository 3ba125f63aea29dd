"""Whether what changes across a gap is what was moving: a few things before a fixed camera, or the camera itself."""

import numpy as np

from clipline.ordering.ends import SIZE, End

DISTANCES = 4
RECENT_SECONDS = 0.5
QUANTILES = np.array([0.25, 0.5, 0.75, 0.9, 0.97, 0.995])
MAX_SHIFT = 20  # in cells
# For the transforms that slide one picture over another.
PADDED = (SIZE + MAX_SHIFT,) * 2
_SHIFTS = np.fft.fftfreq(PADDED[0], 1 / PADDED[0])
_WINDOW = np.fft.rfft2(np.ones((SIZE, SIZE)), PADDED)
_OVERLAPS = np.fft.irfft2(_WINDOW * _WINDOW.conj(), PADDED).clip(SIZE**2 / 4)
_BLUR = np.exp(-((np.arange(SIZE)[:, None] - np.arange(SIZE)) ** 2) / 8).astype(np.float32)


class Motion:
    """At one end of a clip."""

    def __init__(self, end: End) -> None:
        pictures = end.pictures.astype(np.float32)
        recent = pictures[end.lag_seconds <= RECENT_SECONDS]
        self.edge = pictures[:3].mean(0)
        self.background = pictures.mean(0)
        self.activity = pictures.std(0).mean(-1)
        self.recent_activity = recent.std(0).mean(-1)
        self.nearby_activity = _BLUR @ self.activity @ _BLUR / 25
        self.spectrum = _spectrum(pictures[0])
        self.inward_shift, self.inward_match = _shift(self.spectrum, _spectrum(recent[-1]))


def compare(tail: Motion, head: Motion) -> np.ndarray:
    """It starts with `DISTANCES` distances."""
    change = np.abs(tail.edge - head.edge).mean(-1)
    drift = np.abs(tail.background - head.background).mean(-1)
    activity = tail.activity + head.activity
    calm = 1 / (activity + 0.5) ** 2
    unexplained = change / (tail.nearby_activity + head.nearby_activity + activity + 1)
    shift, match = _shift(tail.spectrum, head.spectrum)
    distances = [(calm * drift).sum() / calm.sum(), np.square(unexplained).mean(), np.sqrt(change).mean(), 1.05 - match]
    spreads = [np.sort(values, axis=None)[(QUANTILES * SIZE**2).astype(int)] for values in (change, drift, unexplained)]
    levels = [values.mean() for values in (tail.activity, head.activity, tail.recent_activity, head.recent_activity)]
    where = [
        _cosine(_BLUR @ tail.recent_activity @ _BLUR, _BLUR @ head.recent_activity @ _BLUR),
        _cosine(tail.activity, head.activity),
        _cosine(change, tail.recent_activity + head.recent_activity),
        _cosine(change, activity),
    ]
    onward = -tail.inward_shift, head.inward_shift
    speed = np.linalg.norm(np.add(*onward))
    camera = [
        *(shift @ velocity / ((np.linalg.norm(shift) + 1) * (np.linalg.norm(velocity) + 0.5)) for velocity in onward),
        *np.log1p([np.linalg.norm(shift), speed, np.linalg.norm(shift - np.add(*onward))]),
        np.log1p(np.linalg.norm(np.subtract(*onward))),
        tail.inward_match + head.inward_match,
    ]
    sizes = np.array([*distances, *np.concatenate(spreads), *levels])
    return np.concatenate([np.log(sizes.clip(0) + 0.03), where, camera])


def _cosine(a: np.ndarray, b: np.ndarray) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float((a * b).sum() / (np.linalg.norm(a) * np.linalg.norm(b) + 1))


def _spectrum(picture: np.ndarray) -> np.ndarray:
    """Of its detail, at unit length."""
    grey = picture.mean(-1)
    detail = grey - _BLUR @ grey @ _BLUR / np.outer(_BLUR.sum(1), _BLUR.sum(1))
    detail = np.sign(detail) * np.sqrt(np.abs(detail))
    return np.fft.rfft2(detail / (np.linalg.norm(detail) + 1), PADDED).astype(np.complex64)


def _shift(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, float]:
    """How far the picture has moved, in cells, and how well the two then match."""
    matches = np.fft.irfft2(after * before.conj(), PADDED) * np.sqrt(SIZE**2 / _OVERLAPS)
    best = np.unravel_index(matches.argmax(), PADDED)
    return _SHIFTS[list(best)], float(matches[best])
