"""Predicting with an action model. Torch is imported only the first time, to export it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
import numpy as np

from clipline.actions.model import SETTINGS_FILE, VERSION, WEIGHTS_FILE, File, Settings
from clipline.errors import CliplineError, Failure, SettingError, check_choice
from clipline.features.devices import Device
from clipline.features.maps import SEGMENTS, MapReader
from clipline.files.digests import content_digest, digest
from clipline.files.model_folders import read_settings
from clipline.media.discover import Paths, find_clips
from clipline.runtime.exported import Network
from clipline.work import each_readable, small_matrices

if TYPE_CHECKING:
    from torch.nn import Module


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
    settings = read_settings(folder / SETTINGS_FILE, folder / WEIGHTS_FILE, Settings, VERSION)
    files = find_clips(paths)
    recipe = settings.recipe
    file = None if weights is None else Path(weights)
    identity = digest(content_digest(folder / WEIGHTS_FILE), msgspec.json.encode(settings))
    tuned = (identity, partial(_tuned_backbone, folder, settings, file)) if recipe.fine_tune_epochs else None
    read = MapReader(recipe.backbone, recipe.frames, file, device, tuned)
    if read.loaded.weights_digest != settings.weights_digest:
        raise CliplineError(f"{folder}: it was trained with other weights for {recipe.backbone}; give those")
    classify = Network(
        "the action model",
        identity,
        partial(_classifier, folder, settings),
        lambda: (np.ones((2, SEGMENTS, *settings.map_shape), np.float32),),
    )

    def guess(path: Path) -> Prediction:
        shares = classify(read(path)[None].astype(np.float32))[0]
        best = np.argsort(-shares, kind="stable")[:top]
        return Prediction(path, [settings.classes[i] for i in best], [round(float(shares[i]), 4) for i in best])

    failed: list[Failure] = []
    found = each_readable(guess, files, "Predicting", failed if on_error == "skip" else None)
    return Predictions([prediction for _, prediction in found], failed)


def _classifier(folder: Path, settings: Settings) -> Module:
    from clipline.actions.network import classifier

    return classifier(folder, settings)


def _tuned_backbone(folder: Path, settings: Settings, weights: Path | None) -> Module:
    from clipline.actions.network import tuned_backbone

    return tuned_backbone(folder, settings, weights)
