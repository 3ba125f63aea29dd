"""At what offset two clips seem to show the same footage, by their thumbnails or by their sound.

Being alike proves nothing, since any two moments of a fixed camera are. Something must happen in the shared stretch,
in both clips alike, and it must not happen again nearby.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.fft import irfft, rfft
from numpy.lib.stride_tricks import sliding_window_view

from clipline.ordering.evidence.repeats.footage import SOUND_RATE, Footage

# Pictures fit where they vary so many times more over time than they differ between the clips, in squared levels.
# The first factor is for differences that compression explains, and the second for larger ones.
CLOSE_FIT, ROUGH_FIT = 4, 16
PICTURE_NOISE = 0.5
LIVELY_CELLS = 256
# Sound fits where its whitened waveforms agree this well, for this long.
SOUND_FIT, MIN_SOUND_SECONDS = 0.25, 0.2
WHITENING_SAMPLES = 256
QUIET = 1e-4  # in amplitude
# A fit this strong is no accident, and is a rival to any other.
STRONG = 3.0
# A rival counts once it covers this share of the match.
RIVAL_SHARE = 0.25
# Across a seam the picture may change so many times more than from frame to frame, in squared levels. Within
# so many seconds it must then move on by much more than that.
SEAM_STEPS, MOVE_ON_SECONDS, MOVE_ON = 3, 0.5, 4


@dataclass(frozen=True, eq=False)
class Signal(ABC):
    """A stretch of a clip, sampled evenly."""

    start_seconds: float
    step_seconds: float
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def part(self, start_seconds: float, end_seconds: float) -> Self:
        first, last = (max(0, self.index(seconds)) for seconds in (start_seconds, end_seconds))
        start = self.start_seconds + first * self.step_seconds
        return replace(self, start_seconds=start, values=self.values[first:last])

    def index(self, seconds: float) -> int:
        return round((seconds - self.start_seconds) / self.step_seconds)

    @abstractmethod
    def fits(self, other: Self) -> np.ndarray:
        """How well the other fits at each shift, from where its last sample lies on our first. Above 1 is a fit."""

    def best_fit(self, other: Self, earliest: float, latest: float) -> Fit | None:
        """The best in this range of offsets, in seconds, or just outside it if the fit goes on improving there."""
        if not len(self) or not len(other):
            return None
        offsets = self.start_seconds - other.start_seconds + _shifts(self, other) * self.step_seconds
        fits = self.fits(other)
        in_range = np.where((earliest <= offsets) & (offsets <= latest), fits, 0)
        if in_range.max() <= 1:
            return None
        runs = np.cumsum(fits <= 1)
        best = np.where(runs == runs[in_range.argmax()], fits, 0).argmax()
        return Fit(float(offsets[best]), float(fits[best]))

    def recurs(self, start_seconds: float, end_seconds: float, strength: float) -> bool:
        """Whether this stretch also fits elsewhere, so that a match of that strength could be an accident."""
        stretch = self.part(start_seconds, end_seconds)
        if not len(stretch):
            return True
        shifts = _shifts(self, stretch)
        fitting = self.fits(stretch) > np.clip(strength / STRONG, 1, STRONG)
        # Shifts next to its own place are that same fit, a little off.
        runs = np.cumsum(~fitting)
        own = self.index(stretch.start_seconds)
        elsewhere = (runs != runs[own + len(stretch) - 1]) & (np.abs(shifts - own) * self.step_seconds > 0.005)
        return bool((fitting & elsewhere & (_lengths(self, stretch) >= RIVAL_SHARE * len(stretch))).any())


@dataclass(frozen=True)
class Fit:
    offset_seconds: float  # where the second clip starts, on the first one's clock
    strength: float


class Pictures(Signal):
    """Rows of thumbnail cells, with a last column that is 0 for a spoilt frame and otherwise 1."""

    @classmethod
    def of(cls, clip: Footage, start_seconds: float, end_seconds: float, step_seconds: float) -> Self:
        first = max(0, int(np.ceil(start_seconds / step_seconds - 1e-3)))
        last = int(min(end_seconds, clip.seconds) / step_seconds + 0.5)
        frames = clip.strip(start_seconds, end_seconds).on_screen((np.arange(first, last) + 0.25) * step_seconds)
        return cls(first * step_seconds, step_seconds, np.column_stack([frames.rows, ~frames.spoilt]))

    def fits(self, other: Self) -> np.ndarray:
        ours, theirs = lively(self.values[:, :-1], other.values[:, :-1])
        our_use, their_use = self.values[:, -1:].astype(float), other.values[:, -1:].astype(float)
        ours, theirs = ours * our_use, theirs * their_use
        count = _slid(our_use, their_use).round()
        squares = _slid((ours**2).sum(1, keepdims=True), their_use) + _slid(our_use, (theirs**2).sum(1, keepdims=True))
        misfit = (squares - 2 * _slid(ours, theirs)).clip(0) / count.clip(1)

        shifts, lengths = _shifts(self, other), _lengths(self, other)
        variation = np.minimum(
            _variation(ours, our_use, shifts.clip(0), lengths),
            _variation(theirs, their_use, (-shifts).clip(0), lengths),
        )
        # One frame does not vary. It counts where no frame around it is held, as frames are in animation on twos.
        if min(len(self), len(other)) > 2:
            variation[[0, -1]] = min(_squared_steps(ours).min(), _squared_steps(theirs).min()) / STRONG
        factor = np.clip(CLOSE_FIT * misfit, CLOSE_FIT, ROUGH_FIT)
        return np.where(count > 0, variation / (factor * (misfit + PICTURE_NOISE)), 0)


class Waveform(Signal):
    """Sound with all its pitches and moments at equal strength, so that neither a hum nor a beep stands out."""

    @classmethod
    def of(cls, sound: np.ndarray, start_seconds: float) -> Self:
        hop = WHITENING_SAMPLES // 2
        taper = np.sin(np.pi * np.arange(2 * hop) / (2 * hop)).astype(np.float32)
        padded = np.pad(sound.astype(np.float32), (hop, 2 * hop))
        spectra = rfft(sliding_window_view(padded, 2 * hop)[::hop] * taper, norm="ortho")
        windows = irfft(spectra / (np.abs(spectra) + QUIET), norm="ortho") * taper
        return cls(start_seconds, 1 / SOUND_RATE, (windows[1:, :hop] + windows[:-1, hop:]).ravel()[: len(sound)])

    def fits(self, other: Self) -> np.ndarray:
        lengths = _lengths(self, other)
        agreement = _slid(self.values[:, None], other.values[:, None]) / lengths
        return np.where(lengths >= MIN_SOUND_SECONDS * SOUND_RATE, agreement / SOUND_FIT, 0)


def runs_on(before: Footage, after: Footage) -> bool:
    """Whether motion goes on across the seam so plainly that neither clip needs another explanation."""
    tail, head = lively(before.ends.tail.rows, after.ends.head.rows)
    if min(len(tail), len(head)) < 2:
        return False
    across = ((tail[-1] - head[0]) ** 2).sum()
    step = max(_squared_steps(tail[-4:]).max(), _squared_steps(head[:4]).max())
    earlier = tail[before.ends.tail.seconds >= before.ends.tail.seconds[-1] - MOVE_ON_SECONDS][0]
    later = head[after.ends.head.seconds <= MOVE_ON_SECONDS][-1]
    moved_on = min(((earlier - head[0]) ** 2).sum(), ((later - tail[-1]) ** 2).sum())
    is_blank = before.ends.tail.rows[-1].std() < 5
    return bool(across < SEAM_STEPS * step and moved_on > MOVE_ON * (across + PICTURE_NOISE) and not is_blank)


def lively(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells that change most, weighted by how much, so that a small mover is not lost in a still scene."""
    samples = [rows[:: 1 + len(rows) // 500] for rows in (ours, theirs)]
    change = np.add(*(rows.var(0, dtype=np.float32) for rows in samples)) + 0.1
    cells = np.argsort(-change, kind="stable")[:LIVELY_CELLS]
    weights = np.sqrt(change[cells] / change[cells].sum(), dtype=float)
    return ours[:, cells] * weights, theirs[:, cells] * weights


def _shifts(ours: Signal, theirs: Signal) -> np.ndarray:
    return np.arange(1 - len(theirs), len(ours))


def _lengths(ours: Signal, theirs: Signal) -> np.ndarray:
    """How many samples meet at each shift."""
    shifts = _shifts(ours, theirs)
    return np.minimum(len(ours), shifts + len(theirs)) - shifts.clip(0)


def _slid(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The sum of products at each shift. Through Fourier transforms, so that time grows in line with length."""
    count = len(ours) + len(theirs) - 1
    size = 1 << (count - 1).bit_length()
    spectrum = (rfft(ours.T, size) * rfft(theirs[::-1].T, size)).sum(0)
    return irfft(spectrum, size)[:count]


def _variation(rows: np.ndarray, use: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The variance over time within each of these stretches."""

    def sums(values: np.ndarray) -> np.ndarray:
        running = np.pad(values.cumsum(0), ((1, 0), (0, 0)))
        return running[starts + lengths] - running[starts]

    count = sums(use)[:, 0].clip(1)
    return sums((rows**2).sum(1, keepdims=True))[:, 0] / count - (sums(rows) ** 2).sum(1) / count**2


def _squared_steps(rows: np.ndarray) -> np.ndarray:
    return (np.diff(rows, axis=0) ** 2).sum(1)
