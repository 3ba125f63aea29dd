"""An action model's torch modules."""

from pathlib import Path

from safetensors.torch import load_file
from torch import nn

from clipline.actions.model import WEIGHTS_FILE, Settings
from clipline.errors import SettingError
from clipline.features.networks.weights import fill
from clipline.features.registry import get_backbone
from clipline.nn import TLE

MAX_BILINEAR_CHANNELS = 1024


def new_head(settings: Settings) -> TLE:
    recipe = settings.recipe
    channels, t, *_ = settings.map_shape
    if recipe.pooling == "bilinear" and channels > MAX_BILINEAR_CHANNELS:
        raise SettingError(f"full bilinear pooling of {channels} channels has {channels**2:,} values; use cbp or tcbp")
    return TLE(channels, t, len(settings.classes), pooling=recipe.pooling, dim=recipe.dim, seed=recipe.seed)


def classifier(folder: Path, settings: Settings) -> nn.Module:
    """Maps to probabilities."""
    return nn.Sequential(_filled(new_head(settings), folder, "head"), nn.Softmax(1))


def tuned_backbone(folder: Path, settings: Settings, weights: Path | None) -> nn.Module:
    build = get_backbone(settings.recipe.backbone).maps
    assert build is not None
    return _filled(build(*filter(None, [weights])), folder, "backbone")


def _filled(module: nn.Module, folder: Path, part: str) -> nn.Module:
    fill(nn.ModuleDict({part: module}), load_file(folder / WEIGHTS_FILE), folder / WEIGHTS_FILE)
    return module
