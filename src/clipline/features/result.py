"""A clip's features, and the file that holds them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from clipline.errors import ClipError, SettingError, check_choice
from clipline.features.backbone import MODALITIES
from clipline.files.writing import write_atomically
from clipline.media.container import check_file
from clipline.media.grid import FRAME_RATE, SEGMENT_FRAMES

SUFFIX = ".safetensors"
VERSION = 1


class _Header(msgspec.Struct):
    version: int
    backbones: dict[str, str]
    frames_per_segment: int
    precision: dict[str, str]
    frame_rate: int = FRAME_RATE
    key: str | None = None  # a digest of the clip and the settings


@dataclass(frozen=True, repr=False, eq=False)
class Features(Mapping[str, np.ndarray]):
    """An array (segments, channels) for each modality. Where `masks` is False, the track is missing: zeros."""

    arrays: dict[str, np.ndarray]
    backbones: dict[str, str] = field(default_factory=dict)
    masks: dict[str, np.ndarray] = field(default_factory=dict)
    frames_per_segment: int = SEGMENT_FRAMES
    precision: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        shapes = {modality: array.shape for modality, array in self.arrays.items()}
        if any(len(shape) != 2 or 0 in shape for shape in shapes.values()) or len({s[0] for s in shapes.values()}) != 1:
            raise SettingError(f"expected (segments, channels) with the same segments for each modality, got {shapes}")
        for modality, array in self.arrays.items():
            check_choice("modality", modality, MODALITIES)
            if not np.isfinite(array).all():
                raise SettingError(f"the features of {modality} hold NaN or infinity")
            self.backbones.setdefault(modality, "own features")
            self.masks.setdefault(modality, np.ones(len(array), bool))

    def __getitem__(self, modality: str) -> np.ndarray:
        return self.arrays[modality]

    def __iter__(self) -> Iterator[str]:
        return (modality for modality in MODALITIES if modality in self.arrays)

    def __len__(self) -> int:
        return len(self.arrays)

    def __repr__(self) -> str:
        return f"Features({', '.join(f'{m}: {self[m].shape} from {self.backbones[m]}' for m in self)})"

    def joined(self, modalities: Iterable[str] | None = None) -> np.ndarray:
        """The modalities side by side: (segments, all their channels)."""
        return np.concatenate([self[modality] for modality in modalities or self], axis=1, dtype=np.float32)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path), self.to_bytes())

    def to_bytes(self, key: str | None = None) -> bytes:
        arrays = {modality: np.ascontiguousarray(array, np.float32) for modality, array in self.items()}
        arrays |= {f"{modality}.mask": np.ascontiguousarray(self.masks[modality], bool) for modality in self}
        header = msgspec.json.encode(_Header(VERSION, self.backbones, self.frames_per_segment, self.precision, key=key))
        return safetensors.numpy.save(arrays, {"clipline.features": header.decode()})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Features:
        check_file(path := Path(path))
        try:
            with safe_open(path, "np") as file:
                notes = (file.metadata() or {})["clipline.features"]
                if msgspec.json.decode(notes)["version"] > VERSION:
                    raise ClipError(path, "these features are from a newer clipline; upgrade it")
                header = msgspec.json.decode(notes, type=_Header)
                arrays = {modality: file.get_tensor(modality) for modality in header.backbones}
                masks = {modality: file.get_tensor(f"{modality}.mask") for modality in header.backbones}
            return cls(arrays, header.backbones, masks, header.frames_per_segment, header.precision)
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ClipError(
                path, "not a whole features file; write it with `clipline extract` or Features.save"
            ) from error


def key_in(path: Path) -> str | None:
    """The key that a features file was written under, if it is whole and has one."""
    try:
        with safe_open(path, "np") as file:
            return msgspec.json.decode((file.metadata() or {})["clipline.features"], type=_Header).key
    except OSError, SafetensorError, KeyError, ValueError:
        return None
