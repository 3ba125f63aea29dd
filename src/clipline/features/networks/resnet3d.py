"""The 3D ResNet-50 of Hara, Kataoka and Satoh, "Can Spatiotemporal 3D CNNs Retrace the History of 2D CNNs?", 2018."""

from collections import OrderedDict
from pathlib import Path

from torch import Tensor, nn

from clipline.features.networks.images import FromBytes
from clipline.features.networks.weights import fill, read_checkpoint


class Bottleneck(nn.Module):
    def __init__(self, channels: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv3d(channels, width, 1, bias=False)
        self.bn1 = nn.BatchNorm3d(width)
        self.conv2 = nn.Conv3d(width, width, 3, stride, 1, bias=False)
        self.bn2 = nn.BatchNorm3d(width)
        self.conv3 = nn.Conv3d(width, 4 * width, 1, bias=False)
        self.bn3 = nn.BatchNorm3d(4 * width)
        self.downsample = nn.Sequential()
        if channels != 4 * width:
            self.downsample = nn.Sequential(
                nn.Conv3d(channels, 4 * width, 1, stride, bias=False), nn.BatchNorm3d(4 * width)
            )

    def forward(self, x: Tensor) -> Tensor:
        inner = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())).relu()
        return (self.bn3(self.conv3(inner)) + self.downsample(x)).relu()


def resnet3d(classes: int) -> nn.Sequential:
    """Its layers have the names of the published files."""
    layers: dict[str, nn.Module] = {
        "conv1": nn.Conv3d(3, 64, 7, (1, 2, 2), 3, bias=False),
        "bn1": nn.BatchNorm3d(64),
        "relu": nn.ReLU(),
        "maxpool": nn.MaxPool3d(3, 2, 1),
    }
    channels = 64
    for stage, (blocks, width, stride) in enumerate([(3, 64, 1), (4, 128, 2), (6, 256, 2), (3, 512, 2)], start=1):
        rest = (Bottleneck(4 * width, width, 1) for _ in range(blocks - 1))
        layers[f"layer{stage}"] = nn.Sequential(Bottleneck(channels, width, stride), *rest)
        channels = 4 * width
    return nn.Sequential(
        OrderedDict(layers, pool=nn.AdaptiveAvgPool3d(1), flat=nn.Flatten(), fc=nn.Linear(channels, classes))
    )


def kinetics400(path: Path) -> nn.Module:
    """The 2018 file, which expects 0–255 less ActivityNet's mean, unscaled."""
    return _loaded(path, 400, FromBytes([value / 255 for value in (114.7748, 107.7354, 99.4750)], [1 / 255] * 3))


def kinetics700(path: Path) -> nn.Module:
    return _loaded(path, 700, FromBytes([0.4345, 0.4051, 0.3775], [0.2768, 0.2713, 0.2737]))


def _loaded(path: Path, classes: int, normalise: nn.Module) -> nn.Module:
    # The classifier is loaded and dropped. Its size is what tells the two files apart, and they need different input.
    model = resnet3d(classes)
    fill(model, read_checkpoint(path), path)
    return nn.Sequential(normalise, model[:-1])
