"""Count sketches, and the compact bilinear pooling that is built on them.

Pham and Pagh, "Fast and Scalable Polynomial Kernels via Explicit Feature Maps", KDD 2013.
Gao et al., "Compact Bilinear Pooling", CVPR 2016.
Sharma, Tapaswi and Stiefelhagen, "Deep Multimodal Feature Encoding for Video Ordering", 2020.
"""

from typing import Any

import torch
from torch import Tensor, nn

from clipline.nn.checks import check_shape, check_sizes, check_tensor, widened

BLOCK_VALUES = 1 << 18


class _Sketching(nn.Module):
    """Holds the random draws. They are buffers: saved with the model, never trained."""

    hashes: Tensor
    signs: Tensor

    def __init__(self, hash_shape: tuple[int, ...], sign_shape: tuple[int, ...], dim: int, seed: int) -> None:
        super().__init__()
        self.channels = hash_shape[-1]
        self.dim = dim
        check_sizes(channels=self.channels, dim=dim)
        generator = torch.Generator().manual_seed(seed)
        self.register_buffer("hashes", torch.randint(dim, hash_shape, generator=generator))
        self.register_buffer("signs", torch.randint(2, sign_shape, generator=generator) * 2.0 - 1)

    def extra_repr(self) -> str:
        return f"channels={self.channels}, dim={self.dim}"


class CountSketch(_Sketching):
    """(batch, channels) to (batch, dim), keeping inner products in expectation."""

    def __init__(self, channels: int, dim: int = 8192, seed: int = 0) -> None:
        super().__init__((channels,), (channels,), dim, seed)

    def forward(self, x: Tensor) -> Tensor:
        check_shape(self, x, "batch", self.channels)
        return _scatter(widened(x) * self.signs, self.hashes, self.dim).to(x.dtype)


class CBP(_Sketching):
    """Compact bilinear pooling: (batch, channels, segments) to (batch, dim), for any number of segments.

    Each segment's outer product is sketched alone and the sketches are summed, so their order is lost. Maps
    (batch, channels, segments, height, width) are summed over their positions likewise.
    `hashes` and `signs` are (2, channels).
    """

    def __init__(self, channels: int, dim: int = 8192, seed: int = 0) -> None:
        super().__init__((2, channels), (2, channels), dim, seed)

    def forward(self, x: Tensor) -> Tensor:
        check_tensor(self, x)
        x = x.flatten(2) if x.dim() == 5 else x
        check_shape(self, x, "batch", self.channels, "segments")
        if x.shape[2] == 1:
            # By TCBP's own steps. Training magnifies any difference in rounding until the two models part.
            return _temporal_sketch(x, self.hashes, self.signs[..., None], self.dim)
        rows = widened(x).transpose(1, 2)
        first, second = (torch.fft.rfft(_scatter(rows * self.signs[k], self.hashes[k], self.dim)) for k in (0, 1))
        summed = torch.view_as_complex(torch.view_as_real(first * second).sum(1))  # ONNX has no complex sum
        return torch.fft.irfft(summed, self.dim).to(x.dtype)


class TCBP(_Sketching):
    """Temporal compact bilinear pooling, the paper's Algorithm 1: (batch, channels, segments) to (batch, dim).

    A channel keeps its bin over time but has a sign for each segment, so order is kept.
    `hashes` is (2, channels) and `signs` is (2, channels, segments). The output is not normalised.
    For maps (batch, channels, segments, height, width), each position is sketched alone and the sketches are summed.
    """

    def __init__(self, channels: int, segments: int, dim: int = 8192, seed: int = 0) -> None:
        check_sizes(segments=segments)
        super().__init__((2, channels), (2, channels, segments), dim, seed)
        self.segments = segments

    def forward(self, x: Tensor) -> Tensor:
        check_tensor(self, x)
        if x.dim() == 5:
            check_shape(self, x, "batch", self.channels, self.segments, "height", "width")
            positions = x.flatten(3).permute(0, 3, 1, 2)
            return self.forward(positions.flatten(0, 1)).unflatten(0, positions.shape[:2]).sum(1)
        check_shape(self, x, "batch", self.channels, self.segments)
        return _temporal_sketch(x, self.hashes, self.signs, self.dim)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, segments={self.segments}"


def _temporal_sketch(x: Tensor, hashes: Tensor, signs: Tensor, dim: int) -> Tensor:
    eager_cpu = x.is_cpu and not torch.compiler.is_compiling() and not torch.jit.is_tracing()  # type: ignore[attr-defined]
    algorithm = _InBlocks.apply if eager_cpu else _tcbp
    return algorithm(widened(x), hashes, signs.permute(2, 0, 1).contiguous(), dim).to(x.dtype)


def _scatter(signed: Tensor, hashes: Tensor, dim: int) -> Tensor:
    """Add each channel into its bin: (..., channels) to (..., dim)."""
    return signed.new_zeros(*signed.shape[:-1], dim).scatter_add_(-1, hashes.expand_as(signed), signed)


def _spectra(x: Tensor, hashes: Tensor, signs: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """The two sketches of x in the Fourier domain. `signs` is (segments, 2, channels), so sums run along whole rows."""
    segments = x.permute(2, 0, 1).contiguous()[:, :, None]
    signed = segments[0] * signs[0]
    for segment in range(1, len(signs)):
        signed = torch.addcmul(signed, segments[segment], signs[segment])
    both = torch.view_as_real(torch.fft.rfft(_scatter(signed, hashes, dim)))  # ONNX cannot index complex values
    return torch.view_as_complex(both[:, 0]), torch.view_as_complex(both[:, 1])


def _tcbp(x: Tensor, hashes: Tensor, signs: Tensor, dim: int) -> Tensor:
    first, second = _spectra(x, hashes, signs, dim)
    return torch.fft.irfft(first * second, dim)


class _InBlocks(torch.autograd.Function):
    """TCBP a few rows at a time, keeping nothing but its input. On a CPU, fresh memory costs more than the FFTs do."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, hashes: Tensor, signs: Tensor, dim: int) -> Tensor:
        output = x.new_empty(len(x), dim)
        for rows in _blocks(len(x), dim):
            output[rows] = _tcbp(x[rows], hashes, signs, dim)
        return output

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[:3])

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None, None]:
        x, hashes, signs = ctx.saved_tensors
        dim = upstream.shape[1]
        gradient = upstream.new_empty(x.shape)
        for rows in _blocks(len(x), dim):
            # The gradient of a convolution for one sketch is the correlation with the other.
            spectrum = torch.fft.rfft(upstream[rows])
            others = _spectra(x[rows], hashes, signs, dim)[::-1]
            first, second = (
                torch.fft.irfft(spectrum * others[k].conj(), dim).index_select(1, hashes[k]) for k in (0, 1)
            )
            gradient[rows] = (first * signs[:, :1] + second * signs[:, 1:]).permute(1, 2, 0)
        return gradient, None, None, None


def _blocks(count: int, dim: int) -> list[slice]:
    rows = max(1, BLOCK_VALUES // dim)
    return [slice(start, start + rows) for start in range(0, count, rows)]
