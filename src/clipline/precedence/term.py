"""The paper's term at run time: how much each clip looks earlier than each other one."""

from collections.abc import Sequence
from functools import partial
from importlib import import_module

import numpy as np

from clipline.media.clip import Clip
from clipline.media.segments import Reader
from clipline.ordering.model import Model
from clipline.ordering.networks import exported
from clipline.precedence.backbones import extractor_for
from clipline.precedence.windows import window
from clipline.runtime import Precision
from clipline.runtime.exported import Network

# Rows of the violation matrix are made so many values at a time.
BLOCK_VALUES = 1 << 22


class Precedence:
    def __init__(self, model: Model, precision: Precision) -> None:
        self.model = model
        self.extractor = extractor_for(model, precision, "cpu")
        self._encode = exported(model, "encoder", partial(_windows, model))
        self._violations = Network(
            "the model's order rule",
            "violations",
            lambda: import_module("clipline.precedence.network").Violations(),
            lambda: (np.ones((2, 5), np.float32), np.ones((3, 5), np.float32)),
            free_axes=2,
        )

    def embed(self, clip: Clip) -> np.ndarray:
        segments = self.model.settings.architecture.segments
        sampling = self.model.settings.architecture.sampling
        ends = {"first": (segments, 0), "last": (0, segments), "random": None}[sampling]
        features = window(self.extractor.read(Reader(clip), ends).joined(), segments, sampling)
        return self.model.check_finite(self._encode(features[None])[0])

    def scores(self, embeddings: Sequence[np.ndarray]) -> np.ndarray:
        values = np.stack(embeddings)
        blocks = np.array_split(values, min(len(values), 1 + len(values) * values.size // BLOCK_VALUES))
        return self.model.settings.precedence(np.concatenate([self._violations(block, values) for block in blocks]))


def representation(model: Model) -> Network:
    """Windows (rows, channels, t) to the output of the paper's W1."""
    return exported(model, "encoder.body", partial(_windows, model))


def _windows(model: Model) -> tuple[np.ndarray]:
    architecture = model.settings.architecture
    channels = sum(stream.channels for stream in architecture.streams.values())
    return (np.ones((2, channels, architecture.segments), np.float32),)
