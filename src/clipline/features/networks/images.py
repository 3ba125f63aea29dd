"""Networks for single frames."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
import torch
from timm.data.config import resolve_model_data_config
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from clipline.errors import SettingError
from clipline.features.hub import COMMITS, downloading
from clipline.features.networks.weights import fill, from_hub, read_checkpoint

DINO_SCALE = 20  # about ten times the spread of its values


class FromBytes(nn.Module):
    """RGB bytes with channels last to normalised floats with channels second. `mean` and `std` are on the 0–1 scale."""

    mean: Tensor
    scale: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean) * 255)
        self.register_buffer("scale", 1 / (torch.tensor(std) * 255))

    def forward(self, pixels: Tensor) -> Tensor:
        # Along whole rows: ONNX Runtime is ten times slower on runs of three values.
        width = pixels.shape[-2]
        rows = (pixels.flatten(-2).float() - self.mean.repeat(width)) * self.scale.repeat(width)
        return rows.unflatten(-1, (width, 3)).movedim(-1, 1)


class MeanOfMap(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return maps.flatten(2).mean(2)


def timm_network(name: str, **options: Any) -> nn.Module:
    if name in COMMITS:
        options["pretrained_cfg_overlay"] = {"hf_hub_id": f"{name}@{COMMITS[name]}"}
    with downloading(name):
        model = timm.create_model(name.removeprefix("timm/"), pretrained=True, num_classes=0, **options)
    config = resolve_model_data_config(model)
    return nn.Sequential(FromBytes(config["mean"], config["std"]), model)


def timm_maps(name: str) -> nn.Module:
    network = timm_network(name, global_pool="").eval()
    channels, size, _ = describe_timm(name)
    if (shape := network(torch.zeros(1, size, size, 3)).shape)[1] != channels or len(shape) != 4:
        raise SettingError(f"{name} gives no maps of (channels, height, width); choose a convolutional model")
    return network


def describe_timm(name: str) -> tuple[int, int, str]:
    """A timm model's channels, input size and licence."""
    if not timm.is_model(short := name.removeprefix("timm/")):
        raise SettingError(f"timm has no model called {short!r}; timm.list_pretrained() names them all")
    with downloading(name):
        model = timm.create_model(short, num_classes=0).eval()
    size = resolve_model_data_config(model)["input_size"][-1]
    licence = getattr(model, "pretrained_cfg", {}).get("license") or "not stated"
    return model(torch.zeros(1, 3, size, size)).shape[1], size, licence


def places365(path: Path) -> nn.Module:
    model = timm.create_model("resnet50", num_classes=365)  # the same keys as torchvision's
    fill(model, read_checkpoint(path), path)
    model.fc = nn.Identity()
    return nn.Sequential(FromBytes(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD), model)


class Dino(nn.Module):
    """DINOv2's class token."""

    def __init__(self, name: str) -> None:
        from transformers import Dinov2Model

        super().__init__()
        self.normalise = FromBytes(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        self.model = from_hub(Dinov2Model, name)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.model(self.normalise(pixels)).pooler_output


class DinoMaps(Dino):
    """The class token as a map of one position, made positive.

    TLE multiplies maps, which suits those behind a ReLU. With signed values, one change of sign would flip the product.
    """

    def forward(self, pixels: Tensor) -> Tensor:
        return (super().forward(pixels) / DINO_SCALE).exp()[..., None, None]
