"""Running networks on the CPU. Each is exported from its torch module once; after that torch is not imported."""

import platform
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import onnxruntime

from clipline.errors import warn
from clipline.files import atomic, cache_folder, digest, own_files, write_atomically
from clipline.work import track

if TYPE_CHECKING:
    from torch.nn import Module

Precision = Literal["int8", "fp32"]

EXPORT_VERSION = 1
# On the probe pictures a sound int8 network stays above 0.98. One whose sums saturate falls far below.
MIN_INT8_COSINE = 0.95


def networks_folder() -> Path:
    return cache_folder() / "networks"


def clear_networks() -> None:
    for path in own_files(networks_folder()):
        path.unlink(missing_ok=True)


class Network:
    """A torch module, run by ONNX Runtime on the calling thread. Any number of threads may call it at once.

    `identity` must change whenever the weights do. `examples` gives inputs for the export, whose first
    `free_axes` axes may later have any size.
    `int8_ranges` asks for int8, which is used only if it agrees with fp32 on this machine.
    """

    def __init__(
        self,
        name: str,
        identity: str,
        build: Callable[[], "Module"],
        examples: Callable[[], tuple[np.ndarray, ...]],
        *,
        free_axes: int = 1,
        int8_ranges: Path | None = None,
    ) -> None:
        self.name, self._build, self._examples, self._ranges = name, build, examples, int8_ranges
        self._free_axes = free_axes
        self._stems = {"fp32": digest(identity, EXPORT_VERSION)}
        self._lock = threading.Lock()
        self._session: onnxruntime.InferenceSession | None = None
        self.precision: Precision = "fp32"
        if int8_ranges:
            self._stems["int8"] = digest(identity, EXPORT_VERSION, int8_ranges.read_bytes())
            self.precision = "int8" if self._int8_is_sound() else "fp32"
        self.identity = self._stems[self.precision]
        self._file(self.precision)

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        with self._lock:  # loading waits for first use, because a job may find everything in the store
            if self._session is None:
                self._session = self._load(self.precision)
        return _run(self._session, inputs)

    def _int8_is_sound(self) -> bool:
        """int8 products overflow on CPUs that have no instruction to sum them in 32 bits."""
        machine = digest(platform.node(), platform.machine(), np.show_config("dicts").get("SIMD Extensions"))
        verdict = networks_folder() / f"{self._stems['int8']}.{digest(machine, onnxruntime.__version__)}.cosine"
        try:
            cosine = float(verdict.read_text())
        except (OSError, ValueError):
            exact, fast = (_run(self._load(precision), self._examples()) for precision in ("fp32", "int8"))
            lengths = np.linalg.norm(exact, axis=1) * np.linalg.norm(fast, axis=1)
            cosine = float(((exact * fast).sum(1) / (lengths + 1e-12)).min())
            write_atomically(verdict, f"{cosine:.4f}".encode())
        if not (sound := cosine >= MIN_INT8_COSINE):
            message = f"int8 is inexact on this CPU (cosine {cosine:.2f} to fp32), so {self.name} runs in slower fp32"
            warn(message)
        return sound

    def _load(self, precision: Precision) -> onnxruntime.InferenceSession:
        path = self._file(precision)
        try:
            return _shared_session(path)
        except Exception:  # ONNX Runtime's errors share no base class
            path.unlink(missing_ok=True)  # a damaged export is simply made again
            return _shared_session(self._file(precision))

    def _file(self, precision: Precision) -> Path:
        path = networks_folder() / f"{self._stems[precision]}.{precision}.onnx"
        if path.exists():
            return path
        from filelock import FileLock

        from clipline.features import conversion

        exact = self._file("fp32") if precision == "int8" else None
        path.parent.mkdir(parents=True, exist_ok=True)
        for _ in track([path], f"Preparing {self.name} in {precision} (first use only)", None):
            with FileLock(path.with_suffix(".lock")):
                if path.exists():  # another process was quicker
                    continue
                with atomic(path) as scratch:
                    if exact and self._ranges:
                        conversion.quantise(exact, scratch, self._ranges, self._examples())
                    else:
                        conversion.export(self._build(), self._examples(), scratch, self._free_axes)
        return path


def open_session(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # One thread a call, and one call a core: that scales better, and leaves no spinning threads to fight the decoder.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


# A program that calls `order` or `extract` in a loop loads each network once.
_shared_session = lru_cache(maxsize=8)(open_session)


def _run(session: onnxruntime.InferenceSession, inputs: tuple[np.ndarray, ...]) -> np.ndarray:
    return session.run(None, {slot.name: array for slot, array in zip(session.get_inputs(), inputs, strict=True)})[0]
