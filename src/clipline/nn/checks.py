"""Input checks and precision rules that the layers share."""

import torch
from torch import Tensor


def check_shape(layer: object, x: Tensor, *expected: int | str) -> None:
    """A number in `expected` must match; a name stands for any size."""
    if x.dim() != len(expected) or any(
        isinstance(want, int) and want != got for want, got in zip(expected, x.shape, strict=True)
    ):
        wanted = ", ".join(map(str, expected))
        raise ValueError(f"{type(layer).__name__} expected shape ({wanted}), got {tuple(x.shape)}")


def check_sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        if size < 1:
            raise ValueError(f"{name} must be at least 1, got {size}")


def widened(x: Tensor) -> Tensor:
    """At least single precision: FFTs, long sums and small epsilons do not survive half."""
    return x.to(torch.promote_types(x.dtype, torch.float32))
