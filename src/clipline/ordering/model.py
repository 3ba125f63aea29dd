"""A trained model: a folder with its settings in JSON and its weights in safetensors."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from clipline.errors import CliplineError, SettingError
from clipline.features.devices import Device
from clipline.features.extractor import Extractor, Weights
from clipline.features.registry import get_backbone
from clipline.features.runtime import Precision
from clipline.files.digests import content_digest, digest
from clipline.media.grid import FRAME_RATE
from clipline.ordering.cues import CUES
from clipline.ordering.windows import Sampling
from clipline.stored import read_settings

VERSION = 1
SETTINGS_FILE, WEIGHTS_FILE = "model.json", "model.safetensors"
DEFAULT_FOLDER = Path(__file__).parent / "default_model"

Count = Annotated[int, Meta(ge=1, le=1 << 16)]
Weight = Annotated[float, Meta(ge=0)]


class Stream(Struct, frozen=True):
    backbone: str
    channels: Count
    weights_digest: str | None = None  # of the file that the user gave, for a backbone that takes one


class Architecture(Struct, frozen=True, kw_only=True):
    streams: Annotated[dict[str, Stream], Meta(min_length=1)]  # by modality, in the order that they are joined
    frames_per_segment: Count
    segments: Annotated[int, Meta(ge=1, le=1024)]
    sampling: Sampling
    encoding: Literal["tcbp", "cbp", "netvlad", "mean", "concat"]
    shrink: Count
    cues: tuple[str, ...]  # none for a model without the seam term
    frame_rate: int = FRAME_RATE


class Settings(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    architecture: Architecture
    seam_weight: Weight
    precedence_weight: Weight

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

    def extractor(self, precision: Precision, device: Device = "auto") -> Extractor:
        """The backbones that the model was trained with."""
        streams = self.settings.architecture.streams
        for modality, stream in streams.items():
            try:
                get_backbone(stream.backbone)
            except SettingError:
                raise CliplineError(
                    f"{self.folder}: its backbone for {modality}, {stream.backbone!r}, is not available; register it "
                    "with clipline.features.register_backbone, or use the model on lists of feature files"
                ) from None
        extractor = Extractor(
            "".join(streams),
            frames_per_segment=self.settings.architecture.frames_per_segment,
            backbones={modality: stream.backbone for modality, stream in streams.items()},
            weights=self.weights,
            precision=precision,
            device=device,
        )
        self.check_streams(streams_of(extractor))
        return extractor

    def check_streams(self, found: Mapping[str, Stream]) -> None:
        for modality, stream in self.settings.architecture.streams.items():
            other = found.get(modality)
            if other is None or (other.backbone, other.channels) != (stream.backbone, stream.channels):
                raise CliplineError(
                    f"{self.folder}: for {modality} it needs {stream.channels} channels from {stream.backbone}, got "
                    + (f"{other.channels} from {other.backbone}" if other else "none")
                )
            if other.weights_digest and stream.weights_digest and other.weights_digest != stream.weights_digest:
                raise CliplineError(
                    f"{self.folder}: it was trained with other weights for {stream.backbone}; give those"
                )


def streams_of(extractor: Extractor) -> dict[str, Stream]:
    return {
        modality: Stream(loaded.backbone.name, loaded.backbone.channels, loaded.weights_digest)
        for modality, loaded in extractor.loaded.items()
    }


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
    return Model(folder, settings, dict(weights or {}))
