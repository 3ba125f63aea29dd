"""An action model's folder, and predicting with it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from clipline.errors import CliplineError, Failure, SettingError, check_choice
from clipline.features.devices import Device
from clipline.features.maps import SEGMENTS, MapReader
from clipline.features.registry import DINO
from clipline.files.digests import content_digest, digest
from clipline.files.model_folders import read_settings
from clipline.media.discover import Paths, find_clips
from clipline.runtime.exported import Network
from clipline.work import each_readable, small_matrices

VERSION = 1
SETTINGS_FILE, WEIGHTS_FILE = "action.json", "action.safetensors"

Count = Annotated[int, Meta(ge=1, le=1 << 16)]
File = str | os.PathLike[str]


class Recipe(Struct, frozen=True, kw_only=True):
    backbone: str = DINO
    pooling: Literal["tcbp", "cbp", "bilinear", "mean"] = "tcbp"
    frames: Annotated[int, Meta(ge=1, le=16)] = 2  # of each segment, for an image backbone: the paper's t
    dim: Count = 8192
    fine_tune_epochs: Annotated[int, Meta(ge=0)] = 0  # after the classifier is fitted on frozen features
    seed: Annotated[int, Meta(ge=0, lt=1 << 32)] = 0

    def checked(self) -> "Recipe":
        try:
            return msgspec.convert(msgspec.structs.asdict(self), Recipe)
        except msgspec.ValidationError as error:
            raise SettingError(f"a setting is out of range: {error}") from None


class Settings(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    recipe: Recipe
    classes: Annotated[list[str], Meta(min_length=2)]
    map_shape: tuple[Count, Count, Count, Count]  # channels, t, height, width
    weights_digest: str | None = None  # of the file that the user gave, for a backbone that takes one


@dataclass(frozen=True)
class Prediction:
    path: Path
    classes: list[str]  # the likeliest first
    probabilities: list[float]


@dataclass(frozen=True)
class Predictions:
    predictions: list[Prediction]
    failed: list[Failure]


@small_matrices()
def predict(
    paths: Paths,
    *,
    model: File,
    top: int = 5,
    weights: File | None = None,
    device: Device = "auto",
    on_error: Literal["raise", "skip"] = "raise",
) -> Predictions:
    """Each clip's likeliest classes. `weights` is the file of a backbone that takes one."""
    check_choice("on_error", on_error, ("raise", "skip"))
    if top < 1:
        raise SettingError(f"top must be at least 1, got {top}")
    if not ((folder := Path(model)) / SETTINGS_FILE).is_file():
        raise SettingError(f"{folder}: not an action model; give a folder that `clipline action train` wrote")
    settings, files = read_settings(folder / SETTINGS_FILE, folder / WEIGHTS_FILE, Settings, VERSION), find_clips(paths)
    recipe, file = settings.recipe, None if weights is None else Path(weights)
    identity = digest(content_digest(folder / WEIGHTS_FILE), msgspec.json.encode(settings))
    tuned = (identity, lambda: _network().tuned_backbone(folder, settings, file)) if recipe.fine_tune_epochs else None
    read = MapReader(recipe.backbone, recipe.frames, file, device, tuned)
    if read.loaded.weights_digest != settings.weights_digest:
        raise CliplineError(f"{folder}: it was trained with other weights for {recipe.backbone}; give those")
    classify = Network(
        "the action model",
        identity,
        lambda: _network().classifier(folder, settings),
        lambda: (np.ones((2, SEGMENTS, *settings.map_shape), np.float32),),
    )

    def guess(path: Path) -> Prediction:
        shares = classify(read(path)[None].astype(np.float32))[0]
        best = np.argsort(-shares, kind="stable")[:top]
        return Prediction(path, [settings.classes[i] for i in best], [round(float(shares[i]), 4) for i in best])

    failed: list[Failure] = []
    found = each_readable(guess, files, "Predicting", failed if on_error == "skip" else None)
    return Predictions([prediction for _, prediction in found], failed)


def _network() -> Any:
    from clipline.actions import network  # imports torch

    return network
