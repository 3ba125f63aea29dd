"""Count sketches, and the compact bilinear pooling that is built on them.

Pham and Pagh, "Fast and Scalable Polynomial Kernels via Explicit Feature Maps", KDD 2013.
Gao et al., "Compact Bilinear Pooling", CVPR 2016.
Sharma, Tapaswi and Stiefelhagen, "Deep Multimodal Feature Encoding for Video Ordering", 2020.
"""

import torch
from torch import Tensor, nn

from clipline.nn.checks import check_shape, check_sizes, widened


class _Sketching(nn.Module):
    """Holds the random draws. They are buffers: saved with the model, never trained."""

    hashes: Tensor
    signs: Tensor

    def __init__(self, hash_shape: tuple[int, ...], sign_shape: tuple[int, ...], dim: int, seed: int) -> None:
        super().__init__()
        self.channels, self.dim = hash_shape[-1], dim
        check_sizes(channels=self.channels, dim=dim)
        generator = torch.Generator().manual_seed(seed)
        self.register_buffer("hashes", torch.randint(dim, hash_shape, generator=generator))
        self.register_buffer("signs", torch.randint(2, sign_shape, generator=generator) * 2.0 - 1)

    def scatter(self, signed: Tensor, hashes: Tensor) -> Tensor:
        """Add each channel into its bin: (..., channels) to (..., dim)."""
        return signed.new_zeros(*signed.shape[:-1], self.dim).scatter_add_(-1, hashes.expand_as(signed), signed)

    def spectrum_of_product(self, first: Tensor, second: Tensor) -> Tensor:
        """The sketch of the outer product of two signed inputs, in the Fourier domain."""
        one, other = self.scatter(first, self.hashes[0]), self.scatter(second, self.hashes[1])
        return torch.fft.rfft(one) * torch.fft.rfft(other)

    def extra_repr(self) -> str:
        return f"channels={self.channels}, dim={self.dim}"


class CountSketch(_Sketching):
    """(batch, channels) to (batch, dim), keeping inner products in expectation."""

    def __init__(self, channels: int, dim: int = 8192, seed: int = 0) -> None:
        super().__init__((channels,), (channels,), dim, seed)

    def forward(self, x: Tensor) -> Tensor:
        check_shape(self, x, "batch", self.channels)
        return self.scatter(widened(x) * self.signs, self.hashes).to(x.dtype)


class CBP(_Sketching):
    """Compact bilinear pooling: (batch, channels, segments) to (batch, dim), for any number of segments.

    Each segment's outer product is sketched alone and the sketches are summed, so their order is lost.
    `hashes` and `signs` are (2, channels).
    """

    def __init__(self, channels: int, dim: int = 8192, seed: int = 0) -> None:
        super().__init__((2, channels), (2, channels), dim, seed)

    def forward(self, x: Tensor) -> Tensor:
        check_shape(self, x, "batch", self.channels, "segments")
        rows = widened(x).transpose(1, 2)
        spectra = self.spectrum_of_product(rows * self.signs[0], rows * self.signs[1])
        summed = torch.view_as_complex(torch.view_as_real(spectra).sum(1))  # ONNX has no complex sum
        return torch.fft.irfft(summed, self.dim).to(x.dtype)


class TCBP(_Sketching):
    """Temporal compact bilinear pooling, the paper's Algorithm 1: (batch, channels, segments) to (batch, dim).

    A channel keeps its bin over time but has a sign for each segment, so order is kept.
    `hashes` is (2, channels) and `signs` is (2, channels, segments). The output is not normalised.
    """

    def __init__(self, channels: int, segments: int, dim: int = 8192, seed: int = 0) -> None:
        check_sizes(segments=segments)
        super().__init__((2, channels), (2, channels, segments), dim, seed)
        self.segments = segments

    def forward(self, x: Tensor) -> Tensor:
        check_shape(self, x, "batch", self.channels, self.segments)
        # With channels last, the sum over a few segments runs along whole rows and is several times faster.
        rows = widened(x).transpose(1, 2).contiguous()
        first, second = ((rows * signs).sum(1) for signs in self.signs.transpose(1, 2).contiguous())
        return torch.fft.irfft(self.spectrum_of_product(first, second), self.dim).to(x.dtype)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, segments={self.segments}"
