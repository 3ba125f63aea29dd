"""Networks for single frames."""

from collections.abc import Sequence

import timm
import torch
from torch import Tensor, nn

from clipline.features.networks.weights import downloading


class FromBytes(nn.Module):
    """RGB bytes with channels last to normalised floats with channels second. `mean` and `std` are on the 0–1 scale."""

    mean: Tensor
    scale: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean) * 255)
        self.register_buffer("scale", 1 / (torch.tensor(std) * 255))

    def forward(self, pixels: Tensor) -> Tensor:
        return ((pixels.float() - self.mean) * self.scale).movedim(-1, 1)


def timm_network(name: str) -> nn.Module:
    with downloading(name):
        model = timm.create_model(name.removeprefix("timm/"), pretrained=True, num_classes=0)
    config = timm.data.resolve_model_data_config(model)
    return nn.Sequential(FromBytes(config["mean"], config["std"]), model)
