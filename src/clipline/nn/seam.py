"""The network that scores a seam from its cues."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from clipline.nn.checks import check_shape

# A cue far outside what training saw says no more than one at this many standard deviations.
MAX_DEVIATIONS = 6
WIDTH, PROOF_WIDTH, DROPOUT = 48, 16, 0.1


class SeamScorer(nn.Module):
    """(pairs, picture_cues + sound_cues) to (pairs,), higher for a likelier join. NaN cues stand for no sound.

    Most cues only hint, and the network that weighs them must be kept timid to carry over to other footage. The columns
    in `proving` can settle a join, as a repeated frame does. A small second network may add any amount for those.
    """

    mean: Tensor
    spread: Tensor
    proving: Tensor

    def __init__(self, picture_cues: int, sound_cues: int, proving: Sequence[int] = ()) -> None:
        super().__init__()
        self.sizes = [size for size in (picture_cues, sound_cues) if size]
        self.register_buffer("mean", torch.zeros(sum(self.sizes)))
        self.register_buffer("spread", torch.ones(sum(self.sizes)))
        self.register_buffer("proving", torch.tensor(proving, dtype=torch.int64), persistent=False)
        self.dropout = nn.Dropout(DROPOUT)
        self.parts = nn.ModuleList(nn.Linear(size, WIDTH) for size in self.sizes)
        self.judge = _two_layers(len(self.parts) * WIDTH, WIDTH)
        self.proof = _two_layers(len(proving), PROOF_WIDTH) if proving else None

    def standardise_on(self, cues: Tensor) -> None:
        mean = cues.nanmean(0)
        self.spread.copy_((cues - mean).square().nanmean(0).sqrt().nan_to_num(1).clamp(min=1e-2))
        self.mean.copy_(mean.nan_to_num(0))

    def forward(self, cues: Tensor) -> Tensor:
        check_shape(self, cues, "pairs", sum(self.sizes))
        missing = cues.isnan()
        scaled = ((cues - self.mean) / self.spread).masked_fill(missing, 0).clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        inputs = zip(self.parts, self.dropout(scaled).split(self.sizes, 1), missing.split(self.sizes, 1), strict=True)
        hidden = [nn.functional.silu(part(values)).masked_fill(absent[:, :1], 0) for part, values, absent in inputs]
        score = self.judge(torch.cat(hidden, 1))
        if self.proof is not None:
            # Steep, so that it is learned in few steps, and near zero at the start.
            score = score + nn.functional.softplus(4 * self.proof(scaled[:, self.proving]) - 2)
        return score[:, 0]


def _two_layers(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, 1))
