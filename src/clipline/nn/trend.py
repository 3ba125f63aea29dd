"""A clip encoder that is not the paper's, though its embeddings are compared by the paper's rule."""

import math

import torch
from torch import Tensor, nn

from clipline.nn.checks import check_shape, check_sizes
from clipline.nn.normalise import signed_sqrt
from clipline.nn.pooling import MeanPool

WAVES, COORDINATES = 16, 8  # for each channel
# Added to the variance of each channel's changes, so that those which hardly move are not blown up.
RIDGE = 0.05
# The trends have too few weights to learn the videos by heart. The layers that see all channels soon would, so they
# are turned down until only what many videos agree on gets through.
TREND_GAIN, CONTENT_GAIN = 10, 0.25


class TrendEncoder(nn.Module):
    """(batch, channels, segments) to an embedding for `order_violation`. Call `standardise_on` before training.

    Most of its coordinates come from one small network that reads each channel's course over the segments. It learns
    that a later clip lies where an earlier one was heading. The others are the paper's layers on the mean segment,
    which learn what early and late clips show. `shrink` divides their sizes.
    """

    whitening: Tensor

    def __init__(self, channels: int, segments: int = 3, *, shrink: int = 1) -> None:
        super().__init__()
        check_sizes(channels=channels, segments=segments, shrink=shrink)
        self.channels = channels
        self.segments = segments
        clip_dim = 4096 // shrink
        self.body = nn.Sequential(_Standardise(channels), MeanPool(), nn.Linear(channels, clip_dim))
        self.head = nn.Linear(clip_dim, clip_dim // 2)
        self.register_buffer("whitening", torch.eye(channels))
        self.trends = _Trends(segments)

    @torch.no_grad()
    def standardise_on(self, x: Tensor) -> None:
        """Scale each channel by these clips, and make the channels' changes within a clip uncorrelated."""
        check_shape(self, x, "batch", self.channels, self.segments)
        standardise = self.body[0]
        assert isinstance(standardise, _Standardise)
        standardise.fit(x)
        changes = standardise(x).diff(dim=2).mT.flatten(0, 1)
        identity = torch.eye(self.channels, device=x.device)
        covariance = changes.T @ changes / max(1, len(changes)) + RIDGE * identity
        self.whitening.copy_(torch.linalg.solve_triangular(torch.linalg.cholesky(covariance), identity, upper=False))

    def represent(self, x: Tensor) -> Tensor:
        """The general clip representation, the output of W1: (batch, 4096 // shrink)."""
        check_shape(self, x, "batch", self.channels, self.segments)
        return self.body(x)

    def forward(self, x: Tensor) -> Tensor:
        content = self.head(self.represent(x).relu()) * (CONTENT_GAIN / self.channels)
        whitened = nn.functional.linear(self.body[0](x).mT.contiguous(), self.whitening).mT
        return torch.cat([content, self.trends(whitened)], dim=1)


class _Standardise(nn.Module):
    """Each channel's root, which tames the rare large values behind a ReLU, less its mean and over its spread."""

    mean: Tensor
    spread: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels, 1))
        self.register_buffer("spread", torch.ones(channels, 1))

    def fit(self, x: Tensor) -> None:
        spread, mean = torch.std_mean(signed_sqrt(x), dim=(0, 2), correction=0)
        # A channel that is quiet here may be loud in other footage.
        spread = spread + spread.mean() / 10
        self.mean.copy_(mean[:, None])
        self.spread.copy_(spread.masked_fill(spread == 0, 1)[:, None])

    def forward(self, x: Tensor) -> Tensor:
        return (signed_sqrt(x) - self.mean) / self.spread


class _Trends(nn.Module):
    """The same two layers for every channel. Sines between them tell a small change at any level."""

    def __init__(self, segments: int) -> None:
        super().__init__()
        self.phases = nn.Linear(segments, WAVES)
        self.mix = nn.Linear(WAVES, COORDINATES)
        with torch.no_grad():  # each wave starts on one segment
            self.phases.weight.copy_(torch.randn(WAVES, 1) * torch.eye(segments)[torch.arange(WAVES) % segments])
            self.phases.bias.uniform_(-math.pi, math.pi)

    def forward(self, x: Tensor) -> Tensor:
        coordinates = self.mix(self.phases(x.contiguous()).sin())
        return coordinates.flatten(1) * (TREND_GAIN / math.sqrt(x.shape[1]))
