"""The two steps that follow bilinear pooling."""

from torch import Tensor, nn

from clipline.nn.checks import widened


def signed_sqrt(x: Tensor, eps: float = 1e-8) -> Tensor:
    """sign(x)·√|x|, made linear within `eps` of zero so that its gradient there is finite."""
    wide = widened(x)
    # Not by adding it: ONNX's optimiser takes so small a term for zero and drops it.
    return (wide * wide.abs().clamp(min=eps).rsqrt()).to(x.dtype)


def unit_length(x: Tensor) -> Tensor:
    """Scale to length 1 along the last axis. Zeros stay zeros."""
    return nn.functional.normalize(widened(x), dim=-1).to(x.dtype)


class SignedSqrt(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return signed_sqrt(x)


class L2Norm(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return unit_length(x)
