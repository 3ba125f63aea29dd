"""The network that scores a seam from its cues."""

import torch
from torch import Tensor, nn

from clipline.nn.checks import check_shape

# A cue far outside what training saw says no more than one at this many standard deviations.
MAX_DEVIATIONS = 6


class SeamScorer(nn.Module):
    """(pairs, picture_cues + sound_cues) to (pairs,), higher for a likelier join. NaN cues stand for no sound."""

    mean: Tensor
    spread: Tensor

    def __init__(self, picture_cues: int, sound_cues: int, width: int = 48, dropout: float = 0.1) -> None:
        super().__init__()
        self.cues = picture_cues + sound_cues
        self.register_buffer("mean", torch.zeros(self.cues))
        self.register_buffer("spread", torch.ones(self.cues))
        self.dropout = nn.Dropout(dropout)
        self.parts = nn.ModuleList(nn.Linear(size, width) for size in (picture_cues, sound_cues) if size)
        self.judge = nn.Sequential(nn.Linear(len(self.parts) * width, width), nn.SiLU(), nn.Linear(width, 1))

    def standardise_on(self, cues: Tensor) -> None:
        mean = cues.nanmean(0)
        self.spread.copy_((cues - mean).square().nanmean(0).sqrt().nan_to_num(1).clamp(min=1e-2))
        self.mean.copy_(mean.nan_to_num(0))

    def forward(self, cues: Tensor) -> Tensor:
        check_shape(self, cues, "pairs", self.cues)
        missing = cues.isnan()
        scaled = ((torch.where(missing, self.mean, cues) - self.mean) / self.spread).clamp(
            -MAX_DEVIATIONS, MAX_DEVIATIONS
        )
        scaled, start, hidden = self.dropout(scaled), 0, []
        for part in self.parts:
            assert isinstance(part, nn.Linear)
            seen = nn.functional.silu(part(scaled[:, start : start + part.in_features]))
            hidden.append(seen.masked_fill(missing[:, start : start + 1], 0))
            start += part.in_features
        return self.judge(torch.cat(hidden, 1))[:, 0]
