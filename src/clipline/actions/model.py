"""An action model's folder, and the settings in it."""

import os
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from clipline.errors import SettingError
from clipline.features.registry import XCLIP

VERSION = 1
SETTINGS_FILE = "action.json"
WEIGHTS_FILE = "action.safetensors"

Count = Annotated[int, Meta(ge=1, le=1 << 16)]
File = str | os.PathLike[str]


class Recipe(Struct, frozen=True, kw_only=True):
    backbone: str = XCLIP
    pooling: Literal["tcbp", "cbp", "bilinear", "mean"] = "tcbp"
    frames: Annotated[int, Meta(ge=1, le=16)] = 2  # of each segment, unless the backbone takes all: the paper's t
    dim: Count = 8192
    fine_tune_epochs: Annotated[int, Meta(ge=0)] = 0  # after the classifier is fitted on frozen features
    seed: Annotated[int, Meta(ge=0, lt=1 << 32)] = 0

    def checked(self) -> Recipe:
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
