"""Input checks and precision rules that the layers share."""

from numbers import Integral

import torch
from torch import Tensor


def check_shape(layer: object, x: Tensor, *expected: int | str) -> None:
    """A number in `expected` must match; a name stands for any size."""
    check_tensor(layer, x)
    if x.dim() != len(expected) or any(
        isinstance(want, int) and want != got for want, got in zip(expected, x.shape, strict=True)
    ):
        wanted = ", ".join(map(str, expected))
        raise ValueError(f"{type(layer).__name__} expected shape ({wanted}), got {tuple(x.shape)}")


def check_tensor(layer: object, x: object) -> None:
    if not isinstance(x, Tensor):
        raise TypeError(f"{type(layer).__name__} expected a torch.Tensor, got {type(x).__name__}")


def check_sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        if not isinstance(size, Integral):
            raise TypeError(f"expected one whole number for {name}, got {size!r}")
        if size < 1:
            raise ValueError(f"{name} must be at least 1, got {size}")


def widened(x: Tensor) -> Tensor:
    """At least single precision: FFTs, long sums and small epsilons do not survive half."""
    return x.to(torch.promote_types(x.dtype, torch.float32))
