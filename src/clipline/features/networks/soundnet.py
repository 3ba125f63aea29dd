"""SoundNet up to pool5. Aytar, Vondrick and Torralba, "SoundNet", NeurIPS 2016."""

from pathlib import Path

import torch
from torch import Tensor, nn

from clipline.errors import CliplineError
from clipline.features.networks.torch7 import read_torch7
from clipline.features.networks.weights import fill

# Channels, kernel and pooling of conv1 to conv5.
STAGES = [(16, 64, 8), (32, 32, 8), (64, 16, None), (128, 8, None), (256, 4, 4)]
FULL_SCALE = 256


class SoundNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential()  # numbered as in the Torch7 file, from 0
        before = 1
        for channels, kernel, pool in STAGES:
            self.layers.extend(
                [nn.Conv1d(before, channels, kernel, 2, kernel // 2), nn.BatchNorm1d(channels), nn.ReLU()]
            )
            self.layers.extend([nn.MaxPool1d(pool)] if pool else [])
            before = channels

    def forward(self, sound: Tensor) -> Tensor:
        return self.layers(sound[:, None] * FULL_SCALE).mean(2)


def soundnet(path: Path) -> nn.Module:
    model = SoundNet()
    content = read_torch7(path)
    try:
        # Time is the height of Torch7's two-dimensional kernels, and their width is 1.
        tensors = {
            f"{number - 1}.{field}": torch.from_numpy(value[..., 0] if value.ndim == 4 else value)
            for number, layer in content["modules"].items()
            for field in ("weight", "bias", "running_mean", "running_var")
            if (value := layer.get(field)) is not None
        }
    except (AttributeError, KeyError, TypeError) as error:
        raise CliplineError(f"{path}: a Torch7 file, but not a sequence of layers") from error
    fill(model.layers, tensors, path)
    return model
