"""The record that describes one way to turn a segment into a feature vector."""

# Module stays in quotes, so that the signatures of this public class can be read without importing torch.
# ruff: noqa: UP037
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from clipline.errors import SettingError, check_choice
from clipline.features.inputs import Input

if TYPE_CHECKING:
    from torch.nn import Module

# Audio, places, ImageNet objects, motion (the paper's 3D ResNet) and subtitles, in the order that they are joined.
Modality = Literal["A", "P", "I", "R", "S"]
MODALITIES: tuple[str, ...] = get_args(Modality)

Function = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Backbone:
    """Give `network` or `function`. Either maps the rows that `reads` describes to (rows, channels).

    Both are factories. They are called with the path of the user's weights file if `weights_file` names one, and with
    nothing otherwise.
    """

    name: str
    modality: Modality
    channels: int
    reads: Input
    licence: str = "not stated"
    source: str = ""  # where the weights are published
    network: Callable[..., "Module"] | None = None
    function: Callable[..., Function] | None = None
    # Like `network`, but to maps (rows, channels, height, width), with time before height for a stack of frames.
    maps: Callable[..., "Module"] | None = None
    map_reads: Input | None = None  # if not the same as `reads`
    text: Backbone | None = None  # the one that puts words in the same space, so that they can be searched for
    weights_file: str | None = None  # the published name of a file that the user must supply
    int8_ranges: Path | None = None  # lets its convolutions run in int8
    int8_linear: bool = False  # lets its linear layers run in int8, which suits a transformer
    # Stored features are reused while this stays the same. With None, the output on a fixed input stands in for it.
    revision: str | None = None

    def __post_init__(self) -> None:
        check_choice("modality", self.modality, MODALITIES)
        if (self.network is None) == (self.function is None):
            raise SettingError(f"backbone {self.name!r} needs either a network or a function")

    def for_maps(self, tuned: tuple[str, Callable[[], "Module"]] | None = None) -> Backbone:
        """The record whose network gives the maps. `tuned` is the revision and the factory of a fine-tuned one."""
        record = replace(self, reads=self.map_reads or self.reads, int8_ranges=None, int8_linear=False)
        if tuned:
            return replace(record, revision=tuned[0], network=lambda *_: tuned[1]())
        return replace(record, revision=self.revision and f"maps {self.revision}", network=self.maps)
