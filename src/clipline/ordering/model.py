"""A trained model: a folder with its settings in JSON and its weights in safetensors and its networks in ONNX."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from clipline.errors import CliplineError, SettingError
from clipline.files.digests import content_digest, digest
from clipline.files.model_folders import read_settings
from clipline.media.grid import FRAME_RATE
from clipline.ordering.cues import CUES
from clipline.runtime import Weights

VERSION = 2
SETTINGS_FILE, WEIGHTS_FILE = "model.json", "model.safetensors"
DEFAULT_FOLDER = Path(__file__).parent / "default_model"

Sampling = Literal["first", "last", "random"]
Encoding = Literal["tcbp", "cbp", "netvlad", "mean", "concat", "trend"]
Count = Annotated[int, Meta(ge=1, le=1 << 16)]
Weight = Annotated[float, Meta(ge=0)]


class Stream(Struct, frozen=True):
    backbone: str
    channels: Count
    weights_digest: str | None = None  # of the file that the user gave, for a backbone that takes one


class Architecture(Struct, frozen=True, kw_only=True):
    streams: dict[str, Stream]  # by modality, in the order that they are joined; none for a model without an encoder
    frames_per_segment: Count
    segments: Annotated[int, Meta(ge=1, le=1024)]
    sampling: Sampling
    encoding: Encoding
    shrink: Count
    cues: tuple[str, ...]  # none for a model without the seam term
    frame_rate: int = FRAME_RATE


class Settings(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    architecture: Architecture
    seam_weight: Weight
    precedence_weight: Weight
    networks: dict[str, str] = {}  # the digest of each ONNX file, by its stem
    # For an encoder that was taken over from another model: that model's digest, by which embeddings know it.
    encoder_from: str | None = None

    def precedence(self, violations: np.ndarray) -> np.ndarray:
        """Scores for the solver. An order has more pairs than joins; the division keeps the terms in balance."""
        return violations * (-self.precedence_weight / max(1, violations.shape[-1] - 1))


@dataclass(frozen=True)
class Model:
    folder: Path
    settings: Settings = field(repr=False)
    weights: Weights = field(default_factory=dict, repr=False)  # files for the backbones that take one

    @property
    def digest(self) -> str:
        """A name that changes whenever the networks do."""
        return digest(content_digest(self.folder / WEIGHTS_FILE), msgspec.json.encode(self.settings.architecture))

    @property
    def encoder_digest(self) -> str:
        return self.settings.encoder_from or self.digest

    @property
    def has_encoder(self) -> bool:
        return bool(self.settings.architecture.streams)

    def onnx(self, name: str) -> bytes | None:
        """One of the networks that `train` exported. A model of format 1 and a checkpoint have none."""
        if name not in self.settings.networks:
            return None
        path = self.folder / f"{name}.onnx"
        if not path.is_file() or content_digest(path) != self.settings.networks[name]:
            raise CliplineError(f"{path}: missing, or not the file that `train` wrote; copy the model again")
        return path.read_bytes()

    def check_finite(self, values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values).all():
            raise CliplineError(f"{self.folder}: the model gives values that are not finite; train or copy it again")
        return values


def load_model(name_or_folder: Model | str | os.PathLike[str] = "default", *, weights: Weights | None = None) -> Model:
    """The model that ships with clipline, or one that `clipline train` wrote. Nothing in its files is ever run.

    `weights` maps a backbone's name to its file, for models whose backbones take one.
    """
    if isinstance(name_or_folder, Model):
        return name_or_folder
    folder = DEFAULT_FOLDER if name_or_folder == "default" else Path(name_or_folder)
    if not (folder / SETTINGS_FILE).is_file():
        raise SettingError(f"{folder}: not a model; give 'default', or a folder that `clipline train` wrote")
    settings = read_settings(folder / SETTINGS_FILE, folder / WEIGHTS_FILE, Settings, VERSION)
    if settings.architecture.frame_rate != FRAME_RATE or not set(settings.architecture.cues) <= set(CUES):
        raise CliplineError(f"{folder}: this model's cues or frame rate are unknown here; upgrade clipline")
    if not (settings.architecture.streams or (settings.architecture.cues and not settings.precedence_weight)):
        raise CliplineError(f"{folder}: its precedence term has no encoder; copy the model again")
    model = Model(folder, settings, dict(weights or {}))
    for name in settings.networks:  # so that a broken model is refused even by a job that happens to need none
        model.onnx(name)
    return model
