"""What a backbone can read from a segment.

Each kind says what to ask of the decoder, turns a segment into rows for the network (None where the clip lacks that
track), and makes example rows for the export. A segment's feature is the mean over its rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from clipline.media.grid import SEGMENT_FRAMES, SEGMENT_SECONDS
from clipline.media.segments import Request, Segment, View


@dataclass(frozen=True)
class Frames:
    """Single frames as RGB bytes: (frames_per_segment, size, size, 3)."""

    size: int = 224

    def request(self, frames_per_segment: int) -> Request:
        return Request(frozenset([View(self.size, frames_per_segment)]))

    def rows(self, segment: Segment, frames_per_segment: int) -> np.ndarray | None:
        return np.stack(segment.pictures[View(self.size, frames_per_segment)])

    def examples(self) -> np.ndarray:
        return _dead_leaves(4, self.size)


@dataclass(frozen=True)
class FrameStack:
    """All 16 frames as one row of RGB bytes: (1, 16, size, size, 3). A short segment repeats its last frame."""

    size: int = 112
    crop: bool = False

    def request(self, frames_per_segment: int) -> Request:
        return Request(frozenset([View(self.size, SEGMENT_FRAMES, self.crop)]))

    def rows(self, segment: Segment, frames_per_segment: int) -> np.ndarray | None:
        frames = segment.pictures[View(self.size, SEGMENT_FRAMES, self.crop)]
        return np.stack(frames + frames[-1:] * (SEGMENT_FRAMES - len(frames)))[None]

    def examples(self) -> np.ndarray:
        return _dead_leaves(2 * SEGMENT_FRAMES, self.size).reshape(2, SEGMENT_FRAMES, self.size, self.size, 3)


@dataclass(frozen=True)
class FrameSequence:
    """The sampled frames, cropped, as one row of RGB bytes: (1, frames_per_segment, size, size, 3).

    A row has at most `most` frames, and fewer in a short segment.
    """

    size: int = 224
    most: int = SEGMENT_FRAMES

    def request(self, frames_per_segment: int) -> Request:
        return Request(frozenset([self._view(frames_per_segment)]))

    def rows(self, segment: Segment, frames_per_segment: int) -> np.ndarray | None:
        return np.stack(segment.pictures[self._view(frames_per_segment)])[None]

    def examples(self) -> np.ndarray:
        return _dead_leaves(8, self.size).reshape(2, 4, self.size, self.size, 3)

    def _view(self, frames_per_segment: int) -> View:
        return View(self.size, min(frames_per_segment, self.most), crop=True)


@dataclass(frozen=True)
class Waveform:
    """The segment's sound, mono, from -1 to 1: (1, samples)."""

    rate: int = 16000

    def request(self, frames_per_segment: int) -> Request:
        return Request(sample_rate=self.rate)

    def rows(self, segment: Segment, frames_per_segment: int) -> np.ndarray | None:
        return None if segment.sound is None else segment.sound[None]

    def examples(self) -> np.ndarray:
        return np.random.default_rng(0).normal(0, 0.1, (2, round(SEGMENT_SECONDS * self.rate))).astype(np.float32)


@dataclass(frozen=True)
class Words:
    """The subtitles of the segment, or of its whole clip: one string, or (1, tokens) where `tokenise` is given."""

    scope: Literal["segment", "clip"] = "segment"
    tokenise: Callable[[str], list[int]] | None = None

    def request(self, frames_per_segment: int) -> Request:
        return Request(words=True)

    def rows(self, segment: Segment, frames_per_segment: int) -> np.ndarray | None:
        text = segment.words if self.scope == "segment" else segment.clip_words
        return self.rows_of([text]) if text else None

    def examples(self) -> np.ndarray:
        return self.rows_of(["the door opens and she walks in"] * 2)

    def rows_of(self, texts: list[str]) -> np.ndarray:
        return np.array([self.tokenise(text) for text in texts], np.int64) if self.tokenise else np.array(texts)


Pictures = Frames | FrameStack | FrameSequence
Input = Pictures | Waveform | Words


def _dead_leaves(count: int, size: int) -> np.ndarray:
    """Heaps of random discs. They have the edges and scales of photographs, so a network responds alike."""
    rng = np.random.default_rng(0)
    rows, columns = np.mgrid[:size, :size] / size
    pictures = np.full((count, size, size, 3), 128, np.uint8)
    for picture in pictures:
        for radius in np.geomspace(0.5, 0.02, 60):
            y, x = rng.random(2)
            picture[(rows - y) ** 2 + (columns - x) ** 2 < radius**2] = rng.integers(0, 160) + rng.integers(0, 96, 3)
    return pictures
