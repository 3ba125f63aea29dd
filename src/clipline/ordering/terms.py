"""The two terms of an order's score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from clipline.errors import CliplineError
from clipline.features.runtime import Network, Precision
from clipline.files.digests import digest
from clipline.media.clip import Clip
from clipline.media.segments import Reader
from clipline.ordering import cues
from clipline.ordering.cues import Side
from clipline.ordering.ends import Ends, Form
from clipline.ordering.model import Model
from clipline.ordering.windows import window

# Rows of the violation matrix are made so many values at a time.
BLOCK_VALUES = 1 << 22


@dataclass(frozen=True)
class Sides:
    head: Side
    tail: Side
    form: Form
    digest: str

    @classmethod
    def of(cls, ends: Ends) -> "Sides":
        return cls(Side(ends.head), Side(ends.tail), ends.form, ends.digest)


class Seam:
    """How well one clip's end runs into another's start."""

    def __init__(self, model: Model) -> None:
        self.model, self.names = model, model.settings.architecture.cues
        self._score = _part(model, "seam", lambda: (np.zeros((2, sum(cues.sizes(self.names))), np.float32),))
        self.identity = self._score.identity, model.settings.seam_weight

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """From rows of all cues."""
        scores = self._score(np.ascontiguousarray(rows[:, cues.columns(self.names)]))
        return _finite(self.model, scores) * np.float32(self.model.settings.seam_weight)


class Precedence:
    """The paper's term: how much each clip looks earlier than each other one."""

    def __init__(self, model: Model, precision: Precision) -> None:
        self.model, self.extractor = model, model.extractor(precision, "cpu")
        self._encode = _part(model, "encoder", partial(_windows, model))
        self._violations = Network(
            "the model's order rule",
            "violations",
            lambda: _modules().Violations(),
            lambda: (np.ones((2, 5), np.float32), np.ones((3, 5), np.float32)),
            free_axes=2,
        )

    def embed(self, clip: Clip) -> np.ndarray:
        segments, sampling = self.model.settings.architecture.segments, self.model.settings.architecture.sampling
        ends = {"first": (segments, 0), "last": (0, segments), "random": None}[sampling]
        features = window(self.extractor.read(Reader(clip), ends).joined(), segments, sampling)
        return _finite(self.model, self._encode(features[None])[0])

    def scores(self, embeddings: Sequence[np.ndarray]) -> np.ndarray:
        values = np.stack(embeddings)
        blocks = np.array_split(values, min(len(values), 1 + len(values) * values.size // BLOCK_VALUES))
        return self.model.settings.precedence(np.concatenate([self._violations(block, values) for block in blocks]))


def representation(model: Model) -> Network:
    """Windows (rows, channels, t) to the output of the paper's W1."""
    return _part(model, "encoder.body", partial(_windows, model))


def _windows(model: Model) -> tuple[np.ndarray]:
    architecture = model.settings.architecture
    channels = sum(stream.channels for stream in architecture.streams.values())
    return (np.ones((2, channels, architecture.segments), np.float32),)


def _part(model: Model, name: str, examples: Callable[[], tuple[np.ndarray, ...]]) -> Network:
    identity = digest(model.digest, name)
    return Network(
        f"the model's {name}", identity, lambda: _modules().OrderNetwork.of(model).get_submodule(name), examples
    )


def _modules() -> Any:
    from clipline.ordering import network  # imports torch

    return network


def _finite(model: Model, values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise CliplineError(f"{model.folder}: the model gives values that are not finite; train or copy it again")
    return values
