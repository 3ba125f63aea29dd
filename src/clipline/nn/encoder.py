"""The paper's clip encoder (section 3.4), around TCBP or any of the encodings that it is compared with."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from torch import Tensor, nn

from clipline.errors import check_choice
from clipline.nn.checks import check_shape, check_sizes
from clipline.nn.normalise import L2Norm, SignedSqrt
from clipline.nn.pooling import ConcatMLP, MeanPool, NetVLAD, Pointwise
from clipline.nn.sketch import CBP, TCBP

Encoding = Literal["tcbp", "cbp", "netvlad", "mean", "concat"]


class ClipEncoder(nn.Module):
    """(batch, channels, segments) to the non-negative embedding that `order_violation` compares.

    `channels` is one count, or one for each modality. `shrink` divides every size; 1 gives the paper's.
    """

    def __init__(
        self,
        channels: int | Sequence[int],
        segments: int = 3,
        *,
        encoding: Encoding = "tcbp",
        shrink: int = 1,
        seed: int = 0,
    ) -> None:
        super().__init__()
        check_choice("encoding", encoding, get_args(Encoding))
        check_sizes(segments=segments, shrink=shrink)
        modalities = list(channels) if isinstance(channels, Iterable) else [channels]
        if not modalities:
            raise ValueError("expected a count of channels for at least one modality, got none")
        for count in modalities:
            check_sizes(channels=count)
        self.channels = sum(modalities)
        self.segments = segments
        self.clip_dim = (2048 if encoding == "mean" else 4096) // shrink
        self.order_dim = self.clip_dim // 2

        layers: list[nn.Module]
        if encoding == "concat":
            layers = [ConcatMLP(self.channels, segments, self.clip_dim, width=2048 // shrink)]
        elif encoding == "mean":
            layers = [MeanPool(), nn.Linear(self.channels, self.clip_dim)]
        elif encoding == "netvlad":
            width = 512 // shrink
            layers = [Pointwise(self.channels, width), NetVLAD(width, 32), nn.Linear(32 * width, self.clip_dim)]
        else:
            alone = len(modalities) == 1
            dim = 8192 // shrink
            width = self.channels if alone else 2048 // shrink
            layers = [
                nn.Identity() if alone else Pointwise(self.channels, width),
                TCBP(width, segments, dim, seed) if encoding == "tcbp" else CBP(width, dim, seed),
                SignedSqrt(),
                L2Norm(),
                nn.Linear(dim, self.clip_dim),
            ]
        self.body = nn.Sequential(*layers)
        self.head = nn.Linear(self.clip_dim, self.order_dim)

    def represent(self, x: Tensor) -> Tensor:
        """The general clip representation, the output of W1: (batch, clip_dim)."""
        check_shape(self, x, "batch", self.channels, self.segments)
        return self.body(x)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.represent(x).relu()).abs()
