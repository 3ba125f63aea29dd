"""The network that gives the odds of a link in a pile."""

import torch
from torch import Tensor, nn

from clipline.nn.checks import check_shape
from clipline.nn.seam import MAX_DEVIATIONS

WIDTH, DROPOUT = 64, 0.1
# Several small networks are averaged, since each alone is too sure of itself on unseen footage.
MEMBERS = 4


class LinkScorer(nn.Module):
    """(pairs, inputs) to (pairs, 2): log-odds against no link, of touching and of a gap. NaN stands for unknown."""

    mean: Tensor
    spread: Tensor
    scale: Tensor
    bias: Tensor

    def __init__(self, examples: Tensor) -> None:
        super().__init__()
        mean = examples.nanmean(0)
        self.register_buffer("mean", mean.nan_to_num(0))
        self.register_buffer("spread", (examples - mean).square().nanmean(0).sqrt().nan_to_num(1).clamp(min=1e-2))
        self.register_buffer("scale", torch.ones(2))
        self.register_buffer("bias", torch.zeros(2))
        self.members = nn.ModuleList(_member(len(mean)) for _ in range(MEMBERS))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.each(inputs).mean(0) * self.scale + self.bias

    def each(self, inputs: Tensor) -> Tensor:
        """(members, pairs, 2), before calibration."""
        check_shape(self, inputs, "pairs", len(self.mean))
        scaled = ((inputs - self.mean) / self.spread).masked_fill(inputs.isnan(), 0)
        scaled = scaled.clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        return torch.stack([member(scaled) for member in self.members])


def _member(inputs: int) -> nn.Module:
    hidden = nn.Linear(inputs, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH // 2), nn.SiLU()
    return nn.Sequential(nn.Dropout(DROPOUT), *hidden, nn.Linear(WIDTH // 2, 2))
