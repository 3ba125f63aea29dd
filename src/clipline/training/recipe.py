"""Everything that decides what training makes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from clipline.errors import SettingError, check_choice
from clipline.features.registry import choose_backbones
from clipline.media.grid import SEGMENT_FRAMES
from clipline.ordering.cues import CUES
from clipline.ordering.model import Architecture, Encoding, Sampling, Stream

Loss = Literal["paper", "reversal"]
Optimiser = Literal["adamw", "sgd"]
NO_ENCODER = "none"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The defaults are the default preset. Change a preset with `dataclasses.replace`."""

    modalities: str | None = None  # None: I for videos, and whatever feature files hold. "none": no encoder
    backbones: Mapping[str, str] = field(default_factory=dict)
    frames_per_segment: int = 1
    segments: int = 3  # the paper's t
    sampling: Sampling = "last"
    encoding: Encoding | None = None  # None: "tcbp" with cues, and "trend" without
    shrink: int = 16  # divides every size of the encoder
    cues: tuple[str, ...] = CUES  # none leaves the seam term out
    loss: Loss | None = None  # None: "reversal" for the trend encoding, and the paper's for its own
    negatives: bool = True  # in the paper's loss
    optimiser: Optimiser = "adamw"  # with a one-cycle schedule; "sgd" has momentum 0.9 and a constant rate
    learning_rate: float = 4e-3
    weight_decay: float = 0.1
    batch: int = 96
    steps: int = 500
    seed: int = 0

    def __post_init__(self) -> None:
        if self.modalities == NO_ENCODER and not self.cues:
            raise SettingError("a model needs an encoder or a seam term; give --modalities or --cues")
        if self.modalities not in (None, NO_ENCODER):
            choose_backbones(self.modalities or "", self.backbones)
        check_choice("sampling", self.sampling, get_args(Sampling))
        check_choice("encoding", self.chosen_encoding, get_args(Encoding))
        check_choice("loss", self.chosen_loss, get_args(Loss))
        check_choice("optimiser", self.optimiser, get_args(Optimiser))
        for cue in self.cues:
            check_choice("cue", cue, CUES)
        for name, least, most in [
            ("frames_per_segment", 1, SEGMENT_FRAMES),
            ("segments", 1, 1024),
            ("shrink", 1, 256),
            ("batch", 1, 1 << 16),
            ("steps", 1, 10**9),
            ("seed", 0, 2**32 - 1),
            ("learning_rate", 0, math.inf),
            ("weight_decay", 0, math.inf),
        ]:
            if not least <= (value := getattr(self, name)) <= most:
                raise SettingError(f"{name.replace('_', ' ')} must be from {least} to {most}, got {value}")

    @property
    def chosen_encoding(self) -> Encoding:
        """Trends tell much of what a seam does, so they are worth their time only where there is no seam term."""
        return self.encoding or ("tcbp" if self.cues else "trend")

    @property
    def chosen_loss(self) -> Loss:
        return self.loss or ("reversal" if self.chosen_encoding == "trend" else "paper")

    def architecture(self, streams: Mapping[str, Stream], *, seam: bool = True) -> Architecture:
        return Architecture(
            streams=dict(streams),
            frames_per_segment=self.frames_per_segment,
            segments=self.segments,
            sampling=self.sampling,
            encoding=self.chosen_encoding,
            shrink=self.shrink,
            cues=tuple(cue for cue in CUES if seam and cue in self.cues),
        )

    def continuing(self, architecture: Architecture) -> Recipe:
        """This recipe's optimiser on a trained model's architecture, at a rate that keeps what the model knows."""
        return replace(
            self,
            modalities="".join(architecture.streams) or NO_ENCODER,
            backbones={modality: stream.backbone for modality, stream in architecture.streams.items()},
            frames_per_segment=architecture.frames_per_segment,
            segments=architecture.segments,
            sampling=architecture.sampling,
            encoding=architecture.encoding,
            shrink=architecture.shrink,
            cues=architecture.cues,
            learning_rate=self.learning_rate / 10,
        )


PRESETS = {
    "default": Recipe(),
    "paper": Recipe(
        modalities="API",
        frames_per_segment=SEGMENT_FRAMES,
        encoding="tcbp",
        shrink=1,
        cues=(),
        negatives=False,
        optimiser="sgd",
        learning_rate=1e-3,
        weight_decay=5e-4,
        batch=32,
        steps=5000,
    ),
}
