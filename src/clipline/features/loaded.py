"""A backbone made ready to run: its weights found, its network exported, its identity known."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from clipline.errors import CliplineError
from clipline.features.backbone import Backbone, Function
from clipline.features.batching import Batcher, in_batches
from clipline.features.devices import TorchNetwork, choose_device, current_gpu
from clipline.features.inputs import FrameSequence, Pictures, Words
from clipline.files.digests import array_digest, content_digest, digest
from clipline.files.text import check_not_pointer
from clipline.runtime import Precision
from clipline.runtime.exported import Network

# Small batches stay in the CPU's cache, and keep memory flat at 16 frames a segment.
BATCH_ROWS = 4
GPU_SEGMENTS_PER_CALL = 8


class LoadedBackbone:
    def __init__(self, backbone: Backbone, weights: Path | None, precision: Precision, device: str) -> None:
        self.backbone = backbone
        self._arguments = [self._checked(weights)] if backbone.weights_file else []
        self.weights_digest = content_digest(weights) if weights and backbone.weights_file else None
        build = cache(self.build)
        revision = backbone.revision or self._behaviour(build())
        identity = digest(backbone.name, revision, self.weights_digest)

        self.precision = "fp32"
        self.segments_per_call = 1
        self._run: Callable[[Sequence[np.ndarray]], list[np.ndarray]]
        if backbone.network and choose_device(device) == "cuda":
            # Sound and text networks are small, and a spectrum's power does not fit in half precision.
            half = precision != "fp32" and isinstance(backbone.reads, Pictures)
            self.precision = "fp16" if half else "fp32"
            self.segments_per_call = GPU_SEGMENTS_PER_CALL
            self._run = Batcher(TorchNetwork(self.build, current_gpu(), half=half))
            identity = digest(identity, "cuda", half)
        elif backbone.network:
            network = Network(
                backbone.name,
                identity,
                build,
                lambda: (backbone.reads.examples(),),
                free_axes=2 if isinstance(backbone.reads, Words | FrameSequence) else 1,  # their rows differ in length
                int8_ranges=backbone.int8_ranges if precision == "int8" else None,
                int8_linear=backbone.int8_linear and precision == "int8",
            )
            self.precision = network.precision
            self._run = partial(_one_by_one, network)
            identity = network.identity
        else:
            self._run = partial(_one_by_one, build())
        build.cache_clear()  # lets the torch module go
        self.identity = identity

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """One segment's feature: the mean over its rows."""
        return self.features([rows])[0]

    def features(self, segments: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The feature of each of these segments, which are given as their rows."""
        outputs = self._run(segments)
        for rows, output in zip(segments, outputs, strict=True):
            if output.shape != (expected := (len(rows), self.backbone.channels)):
                raise CliplineError(f"backbone {self.backbone.name} gave shape {output.shape}, expected {expected}")
        return [output.mean(0, dtype=np.float32) for output in outputs]

    def each(self, rows: np.ndarray) -> np.ndarray:
        return self._run([rows])[0]

    def _checked(self, weights: Path | None) -> Path:
        if weights is None or not weights.is_file():
            problem = f"{weights}: no such file" if weights else f"backbone {self.backbone.name} has no weights"
            raise CliplineError(f"{problem}; {self._remedy()}")
        try:
            check_not_pointer(weights)
        except CliplineError as error:
            raise CliplineError(f"{error}, or {self._remedy()}") from None
        return weights

    def _remedy(self) -> str:
        backbone = self.backbone
        return f"get {backbone.weights_file} from {backbone.source} and give it as --weights {backbone.name}=FILE"

    def build(self) -> Any:
        factory: Callable[..., Any] | None = self.backbone.network or self.backbone.function
        assert factory is not None
        try:
            return factory(*self._arguments)
        except CliplineError as error:
            raise CliplineError(f"{error}; {self._remedy()}") if self._arguments else error from None

    def _behaviour(self, built: Any) -> str:
        """Someone who edits their own backbone must not be served its old features."""
        examples = self.backbone.reads.examples()
        if self.backbone.network:
            import torch

            output = built.eval()(torch.from_numpy(examples)).detach().numpy()
        else:
            output = np.asarray(built(examples))
        return digest(array_digest(output), examples.shape, getattr(self.backbone.reads, "scope", ""))


def _one_by_one(run: Function, parts: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [in_batches(run, rows, BATCH_ROWS) for rows in parts]
