"""The encodings that the paper compares TCBP with. Each takes (batch, channels, segments)."""

import torch
from torch import Tensor, nn

from clipline.nn.checks import check_shape, check_sizes
from clipline.nn.normalise import unit_length


class MeanPool(nn.Module):
    """The mean over segments: (batch, channels)."""

    def forward(self, x: Tensor) -> Tensor:
        check_shape(self, x, "batch", "channels", "segments")
        return x.mean(2)


class Pointwise(nn.Conv1d):
    """A 1×1 convolution as one matrix product, which on three segments is twice as fast."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__(channels, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x.mT.contiguous(), self.weight.squeeze(2), self.bias).mT


class ConcatMLP(nn.Module):
    """A 1×1 convolution to `width`, the segments laid end to end, and a linear layer: (batch, dim)."""

    def __init__(self, channels: int, segments: int, dim: int = 4096, *, width: int = 2048) -> None:
        super().__init__()
        check_sizes(channels=channels, segments=segments, dim=dim, width=width)
        self.channels = channels
        self.segments = segments
        self.project = Pointwise(channels, width)
        self.mix = nn.Linear(width * segments, dim)

    def forward(self, x: Tensor) -> Tensor:
        check_shape(self, x, "batch", self.channels, self.segments)
        return self.mix(self.project(x).flatten(1))


class NetVLAD(nn.Module):
    """Residuals to learned centres, summed by soft assignment: (batch, clusters × channels).

    Arandjelović et al., "NetVLAD", CVPR 2016, with its three normalisations: of each input, each cluster and the whole.
    """

    def __init__(self, channels: int, clusters: int = 32) -> None:
        super().__init__()
        check_sizes(channels=channels, clusters=clusters)
        self.channels = channels
        self.centres = nn.Parameter(unit_length(torch.randn(clusters, channels)))
        # The scores of unit-length inputs against random directions spread by 1/√channels; this undoes that.
        self.assignment = nn.Parameter(self.centres.detach() * channels**0.5)

    def forward(self, x: Tensor) -> Tensor:
        check_shape(self, x, "batch", self.channels, "segments")
        descriptors = unit_length(x.transpose(1, 2))
        shares = (descriptors @ self.assignment.T).softmax(-1).transpose(1, 2)
        residuals = shares @ descriptors - shares.sum(2, keepdim=True) * self.centres
        return unit_length(unit_length(residuals).flatten(1))
