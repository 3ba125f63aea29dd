"""Running networks on a GPU: in PyTorch, at half precision, from pinned batches."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from clipline.errors import SettingError, check_choice

if TYPE_CHECKING:
    from torch.nn import Module

Device = Literal["auto", "cpu", "cuda"]


def choose_device(name: str) -> Literal["cpu", "cuda"]:
    check_choice("device", name, get_args(Device))
    if name == "cuda" and not _has_cuda():
        raise SettingError("there is no CUDA device here; use --device cpu")
    return "cuda" if name != "cpu" and _has_cuda() else "cpu"


def current_gpu() -> str:
    """The calling thread's GPU, by its number. To any new thread, a plain "cuda" means the first."""
    import torch

    return f"cuda:{torch.cuda.current_device()}"


@cache
def _has_cuda() -> bool:
    # Importing torch takes seconds, so it is asked only where NVIDIA's driver is installed.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


class TorchNetwork:
    """The counterpart of `runtime.Network`."""

    def __init__(self, build: Callable[[], Module], device: str, *, half: bool) -> None:
        self._build = build
        self._device = device
        self._half = half
        self._module: Module | None = None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        import torch

        device = torch.device(self._device)
        if self._module is None:  # loading waits for first use, because a job may find everything in the store
            self._module = self._build().eval().to(device)
        batch = torch.from_numpy(np.ascontiguousarray(rows))
        if device.type == "cuda":
            torch.cuda.set_device(device)  # or pinning would take memory on the first GPU
            batch = batch.pin_memory()
        with torch.inference_mode(), torch.autocast(device.type, torch.float16, enabled=self._half):
            return self._module(batch.to(device, non_blocking=True)).float().cpu().numpy()
