"""Vectors for short stretches of each clip, by which a search for words can say when something is shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from clipline.media.grid import SEGMENT_SECONDS

MOMENT_SEGMENTS = 3


@dataclass(frozen=True, eq=False)
class Moments:
    """The moments of all clips, one clip after another."""

    vectors: np.ndarray = field(repr=False)  # (moments, dim), at unit length
    seconds: np.ndarray = field(repr=False)  # (moments, 2): [start, end) from the clip's first picture
    counts: np.ndarray  # (clips,): how many each has

    def __post_init__(self) -> None:
        total = self.counts.sum()
        if self.vectors.shape[:-1] != (total,) or self.seconds.shape != (total, 2) or (self.counts < 1).any():
            raise ValueError(f"expected {total} moments, got {self.vectors.shape} and times {self.seconds.shape}")

    @classmethod
    def of_clip(cls, features: np.ndarray, stated_seconds: float | None) -> Self:
        """From its segments' features, in nearly equal parts so that the last is not a scrap."""
        parts = np.array_split(features, math.ceil(len(features) / MOMENT_SEGMENTS))
        vectors = np.stack([unit_mean(part) for part in parts])
        edges = SEGMENT_SECONDS * np.cumsum([0, *map(len, parts)])
        if stated_seconds and edges[-1] - SEGMENT_SECONDS < stated_seconds < edges[-1]:  # a short last segment
            edges[-1] = stated_seconds
        return cls(vectors, np.column_stack([edges[:-1], edges[1:]]), np.array([len(parts)]))

    @classmethod
    def joined(cls, parts: Sequence[Moments]) -> Self:
        vectors = np.concatenate([part.vectors for part in parts])
        seconds = np.concatenate([part.seconds for part in parts])
        return cls(vectors, seconds, np.concatenate([part.counts for part in parts]))

    def best(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each clip, the cosine of the moment that is nearest to `vector`, and that moment's start and end."""
        direction = unit_mean(vector[None].astype(np.float32))
        cosines = np.nan_to_num(self.vectors @ direction)  # a mapped file is not checked for damage
        firsts = np.cumsum(self.counts) - self.counts
        highest = np.maximum.reduceat(cosines, firsts)
        winners = np.flatnonzero(cosines == np.repeat(highest, self.counts))
        earliest = winners[np.searchsorted(winners, firsts)]  # a still picture gives ties
        return highest, self.seconds[earliest]


def unit_mean(rows: np.ndarray) -> np.ndarray:
    total = rows.sum(0)
    return total / (np.linalg.norm(total) + 1e-20)
