"""Temporal linear encoding (Diba, Sharma and Van Gool, CVPR 2017), with TCBP as in the ordering paper's section 4.3."""

from typing import Literal, get_args

from torch import Tensor, nn

from clipline.errors import check_choice
from clipline.nn.checks import check_shape, check_sizes, widened
from clipline.nn.normalise import signed_sqrt, unit_length
from clipline.nn.sketch import CBP, TCBP

Pooling = Literal["tcbp", "cbp", "bilinear", "mean"]


class TLE(nn.Module):
    """(batch, segments, channels, t, height, width) to (batch, classes) logits.

    The segments' maps are multiplied element by element. The bilinear poolings then encode each position on its own and
    sum the codes. "mean" is the baseline: it averages the maps over everything, and multiplies nothing.
    """

    def __init__(
        self, channels: int, t: int, classes: int, *, pooling: Pooling = "tcbp", dim: int = 8192, seed: int = 0
    ) -> None:
        super().__init__()
        check_choice("pooling", pooling, get_args(Pooling))
        check_sizes(channels=channels, t=t, classes=classes, dim=dim)
        self.channels = channels
        self.t = t
        self.pooling = pooling
        self.sketch: nn.Module | None = None
        if pooling in ("tcbp", "cbp"):
            self.sketch = TCBP(channels, t, dim, seed) if pooling == "tcbp" else CBP(channels, dim, seed)
        self.classifier = nn.Linear({"bilinear": channels**2, "mean": channels}.get(pooling, dim), classes)

    def encode(self, maps: Tensor) -> Tensor:
        """The video's code, at unit length."""
        check_shape(self, maps, "batch", "segments", self.channels, self.t, "height", "width")
        if self.pooling == "mean":
            return unit_length(widened(maps).mean((1, 3, 4, 5)))
        product = widened(maps).prod(1)
        # Scale drops out in the end. Sixth powers of large activations would overflow before that.
        product = product / product.detach().abs().amax((1, 2, 3, 4), keepdim=True).clamp(min=1e-20)
        if self.sketch is None:
            return unit_length(signed_sqrt((product.flatten(2) @ product.flatten(2).mT).flatten(1)))
        return unit_length(signed_sqrt(self.sketch(product)))

    def forward(self, maps: Tensor) -> Tensor:
        return self.classifier(self.encode(maps))
