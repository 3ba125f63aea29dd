"""C3D of Tran et al., "Learning Spatiotemporal Features with 3D Convolutional Networks", 2015, up to conv5b."""

from collections import OrderedDict
from pathlib import Path

from torch import Tensor, nn

from clipline.features.networks.images import FromBytes, MeanOfMap
from clipline.features.networks.weights import fill, read_checkpoint

STAGES = [("1",), ("2",), ("3a", "3b"), ("4a", "4b"), ("5a", "5b")]
WIDTHS = 64, 128, 256, 512, 512
# The original takes BGR from 0 to 255, less a mean volume. These channel means stand in for that, as in the ports.
MEAN_BGR = 90, 98, 102


class _Bgr(nn.Module):
    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.flip(-1)


def maps(path: Path) -> nn.Module:
    """(rows, 16, 112, 112, 3) RGB bytes to (rows, 512, 2, 7, 7). One port names its layers, the other numbers them."""
    layers: dict[str, nn.Module] = {}
    channels = 3
    for names, width in zip(STAGES, WIDTHS, strict=True):
        if layers:
            layers[f"pool{len(layers)}"] = nn.MaxPool3d((1, 2, 2) if len(layers) == 2 else 2)
        for name in names:
            layers |= {f"conv{name}": nn.Conv3d(channels, width, 3, padding=1), f"relu{name}": nn.ReLU()}
            channels = width
    numbered = {f"features.{index}": name for index, name in enumerate(layers)}
    parts = ((*key.rpartition("."), value) for key, value in read_checkpoint(path).items())
    model = nn.Sequential(OrderedDict(layers))
    fill(model, {f"{numbered.get(layer, layer)}.{kind}": value for layer, _, kind, value in parts}, path)
    return nn.Sequential(_Bgr(), FromBytes([value / 255 for value in MEAN_BGR], [1 / 255] * 3), model)


def pooled(path: Path) -> nn.Module:
    return nn.Sequential(maps(path), MeanOfMap())
