"""The two terms of an order's score, as matrices over pairs of clips."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

from clipline.errors import CliplineError
from clipline.features.runtime import Network, Precision
from clipline.features.store import Store
from clipline.files import array_digest, content_digest, digest
from clipline.media.segments import Reader
from clipline.ordering import cues
from clipline.ordering.cues import Side
from clipline.ordering.ends import read_ends
from clipline.ordering.model import WEIGHTS_FILE, Model
from clipline.ordering.neighbours import candidate_pairs
from clipline.ordering.windows import window
from clipline.work import track

# Up to this many clips every seam is measured. Past it, only those that a quick search finds likely.
MAX_ALL_PAIRS = 32
# Rows of the violation matrix are made so many values at a time.
BLOCK_VALUES = 1 << 22


@dataclass(frozen=True)
class Sides:
    head: Side
    tail: Side
    digest: str

    @classmethod
    def read(cls, reader: Reader, store: Store) -> "Sides":
        ends = read_ends(reader, store)
        return cls(Side(ends.head), Side(ends.tail), ends.digest)


@dataclass(frozen=True)
class Embedding:
    values: np.ndarray
    digest: str


class Seam:
    """How well each clip's end runs into each other clip's start."""

    def __init__(self, model: Model) -> None:
        self.model, self.names = model, model.settings.architecture.cues
        self._score = _part(model, "seam", lambda: (np.zeros((2, sum(cues.sizes(self.names))), np.float32),))

    def scores(self, clips: Sequence[Sides]) -> np.ndarray:
        if len(clips) <= MAX_ALL_PAIRS:
            pairs = list(permutations(range(len(clips)), 2))
        else:
            pairs = candidate_pairs([clip.tail for clip in clips], [clip.head for clip in clips])
        if not pairs:
            return np.zeros((1, 1), np.float32)
        tracked = track(pairs, "Comparing ends", len(pairs))
        rows = np.stack([cues.measure(clips[a].tail, clips[b].head, self.names) for a, b in tracked])
        scores = _finite(self.model, self._score(rows)) * np.float32(self.model.settings.seam_weight)
        matrix = np.full((len(clips), len(clips)), scores.min())
        matrix[tuple(np.transpose(pairs))] = scores
        return matrix


class Precedence:
    """The paper's term: how much each clip looks earlier than each other one."""

    def __init__(self, model: Model, precision: Precision) -> None:
        self.model, self.extractor = model, model.extractor(precision)
        architecture = model.settings.architecture
        shape = 2, sum(stream.channels for stream in architecture.streams.values()), architecture.segments
        self._encode = _part(model, "encoder", lambda: (np.ones(shape, np.float32),))
        self._violations = Network(
            "the model's order rule",
            "violations",
            lambda: _modules().Violations(),
            lambda: (np.ones((2, 5), np.float32), np.ones((3, 5), np.float32)),
            free_axes=2,
        )

    def embed(self, reader: Reader) -> Embedding:
        segments, sampling = self.model.settings.architecture.segments, self.model.settings.architecture.sampling
        ends = {"first": (segments, 0), "last": (0, segments), "random": None}[sampling]
        features = window(self.extractor.read(reader, ends).joined(), segments, sampling)
        return Embedding(_finite(self.model, self._encode(features[None])[0]), array_digest(features))

    def scores(self, embeddings: Sequence[Embedding]) -> np.ndarray:
        values = np.stack([embedding.values for embedding in embeddings])
        blocks = np.array_split(values, min(len(values), 1 + len(values) * values.size // BLOCK_VALUES))
        return self.model.settings.precedence(np.concatenate([self._violations(block, values) for block in blocks]))


def _part(model: Model, name: str, examples: Callable[[], tuple[np.ndarray, ...]]) -> Network:
    identity = digest(content_digest(model.folder / WEIGHTS_FILE), model.settings.architecture, name)
    return Network(f"the model's {name}", identity, lambda: getattr(_modules().OrderNetwork.of(model), name), examples)


def _modules() -> Any:
    from clipline.ordering import network  # imports torch

    return network


def _finite(model: Model, values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise CliplineError(f"{model.folder}: the model gives values that are not finite; train or copy it again")
    return values
