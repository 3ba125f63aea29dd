"""Torch modules that are exported to ONNX once and kept in the cache. After that, torch is not imported."""

import atexit
import os
import platform
import shutil
import tempfile
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from clipline.cache.folder import cache_folder, network_files
from clipline.errors import warn
from clipline.extras import require_torch
from clipline.files.digests import digest
from clipline.files.writing import atomic, write_atomically
from clipline.runtime import Precision
from clipline.runtime.sessions import run, shared_session
from clipline.work import track

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from torch.nn import Module

EXPORT_VERSION = 2
# On the probe pictures a sound int8 network stays above 0.98. One whose sums saturate falls far below.
MIN_INT8_COSINE = 0.95


def networks_folder() -> Path:
    return _writable(cache_folder() / "networks")


@cache
def _writable(folder: Path) -> Path:
    """The folder, or one that lasts as long as this process if nothing can be written there."""
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        return folder
    warn(f"{folder} cannot be written, so networks are not being kept; set CLIPLINE_CACHE to another folder")
    stand_in = Path(tempfile.mkdtemp(prefix="clipline-"))
    atexit.register(shutil.rmtree, stand_in, ignore_errors=True)
    for file in network_files(folder):  # a read-only cache may still hold what is needed
        (stand_in / file.name).symlink_to(file.absolute())
    return stand_in


def clear_networks() -> None:
    for path in network_files(networks_folder()):
        path.unlink(missing_ok=True)


class Network:
    """A torch module, run by ONNX Runtime on the calling thread. Any number of threads may call it at once.

    `identity` must change whenever the weights do. `examples` gives inputs for the export, whose first
    `free_axes` axes may later have any size.
    `int8_ranges` asks for int8 convolutions, and `int8_linear` for int8 linear layers. Either is used only if it
    agrees with fp32 on this machine.
    """

    def __init__(
        self,
        name: str,
        identity: str,
        build: Callable[[], Module],
        examples: Callable[[], tuple[np.ndarray, ...]],
        *,
        free_axes: int = 1,
        int8_ranges: Path | None = None,
        int8_linear: bool = False,
    ) -> None:
        self.name = name
        self._build = build
        self._examples = examples
        self._ranges = int8_ranges
        self._free_axes = free_axes
        self._stems = {"fp32": digest(identity, EXPORT_VERSION)}
        self._lock = threading.Lock()
        self._session: InferenceSession | None = None
        self.precision: Precision = "fp32"
        if int8_ranges or int8_linear:
            method = int8_ranges.read_bytes() if int8_ranges else "linear"
            self._stems["int8"] = digest(identity, EXPORT_VERSION, method)
            self.precision = "int8" if self._int8_is_sound() else "fp32"
        self.identity = self._stems[self.precision]
        self._file(self.precision)

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        with self._lock:  # loading waits for first use, because a job may find everything in the store
            if self._session is None:
                self._session = self._load(self.precision)
        return run(self._session, inputs)

    def _int8_is_sound(self) -> bool:
        """ONNX Runtime has other int8 code for each kind of CPU, and not all of it is exact."""
        machine = digest(platform.node(), platform.machine(), np.show_config("dicts").get("SIMD Extensions"))
        verdict = networks_folder() / f"{self._stems['int8']}.{digest(machine, version('onnxruntime'))}.cosine"
        try:
            cosine = float(verdict.read_text())
        except OSError, ValueError:
            exact, fast = (run(self._load(precision), self._examples()) for precision in ("fp32", "int8"))
            lengths = np.linalg.norm(exact, axis=1) * np.linalg.norm(fast, axis=1)
            cosine = float(((exact * fast).sum(1) / (lengths + 1e-12)).min())
            write_atomically(verdict, f"{cosine:.4f}".encode())
        if not (sound := cosine >= MIN_INT8_COSINE):
            message = f"int8 is inexact on this CPU (cosine {cosine:.2f} to fp32), so {self.name} runs in slower fp32"
            warn(message)
        return sound

    def _load(self, precision: Precision) -> InferenceSession:
        if not _is_whole(path := self._file(precision)):
            path.unlink(missing_ok=True)  # a damaged export is simply made again
        return shared_session(self._file(precision))

    def _file(self, precision: Precision) -> Path:
        path = networks_folder() / f"{self._stems[precision]}.{precision}.onnx"
        if path.exists():
            return path
        require_torch(f"the first use of {self.name}")
        from filelock import FileLock

        from clipline.features import conversion

        exact = self._file("fp32") if precision == "int8" else None
        path.parent.mkdir(parents=True, exist_ok=True)
        for _ in track([path], f"Preparing {self.name} in {precision} (first use only)", None):
            with FileLock(path.with_suffix(".lock")):
                if path.exists():  # another process was quicker
                    continue
                with atomic(path) as scratch:
                    if exact:
                        conversion.quantise(exact, scratch, self._ranges, self._examples())
                    else:
                        conversion.export(self._build(), self._examples(), scratch, self._free_axes)
                    write_atomically(path.with_suffix(".crc"), _checksum(scratch))
        return path


def _checksum(path: Path) -> bytes:
    total = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
    return b"%08x" % total


def _is_whole(path: Path) -> bool:
    """Damaged weights would load without complaint."""
    try:
        return path.with_suffix(".crc").read_bytes() == _checksum(path)
    except OSError:
        return False
