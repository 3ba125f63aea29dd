"""Vectors with their paths and their model, and the .npz file that holds them."""

import os
import struct
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from clipline.embeddings.moments import Moments
from clipline.errors import CliplineError, Failure, SettingError
from clipline.files.outputs import Inputs, check_outputs
from clipline.files.writing import atomic
from clipline.media.companions import with_companions
from clipline.media.container import check_file

VERSION = 2
MOMENT_ARRAYS = ("vectors", "seconds", "counts")
ALIGNMENT = 64
ZIP_HEADER_BYTES = 30
ZIP64_BYTES = 20
PADDING_FIELD = 0xD935  # the one that Android's zipalign uses


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    """What made the vectors. Those of two origins cannot be compared."""

    backbones: dict[str, str]
    frames_per_segment: int
    model_digest: str | None = None  # None for the backbones' own features
    weights_digests: dict[str, str] = {}  # of the files that the user gave

    def __str__(self) -> str:
        backbones = " and ".join(self.backbones.values())
        return f"the model {self.model_digest[:8]} on {backbones}" if self.model_digest else f"{backbones} alone"


@dataclass(frozen=True)
class Hit:
    path: Path
    similarity: float  # the cosine


@dataclass(frozen=True)
class TimedHit(Hit):
    """A clip with the moment that fits best: [start, end) from its first picture."""

    start_seconds: float
    end_seconds: float


@dataclass(eq=False)
class Embeddings:
    paths: np.ndarray  # of strings
    vectors: np.ndarray = field(repr=False)  # (clips, dim)
    origin: Origin
    lengths: np.ndarray = field(default_factory=lambda: np.zeros(0), repr=False)  # spares each search a pass
    failed: list[Failure] = field(default_factory=list)
    made_with: list[Path] = field(default_factory=list, repr=False)  # the model's folder and the weight files
    moments: Moments | None = field(default=None, repr=False)  # if a backbone has a text side

    def __post_init__(self) -> None:
        self.paths = np.asarray(self.paths, str)
        self.vectors = np.asarray(self.vectors, np.float32)
        if self.vectors.ndim != 2 or self.paths.shape != self.vectors.shape[:1]:
            raise ValueError(f"expected a vector for each of {self.paths.size} paths, got {self.vectors.shape}")
        if self.moments and self.moments.counts.shape != self.paths.shape:
            raise ValueError(f"expected the moments of {self.paths.size} clips, got {self.moments.counts.shape}")
        if self.lengths.shape != self.paths.shape:
            self.lengths = np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors))

    def nearest(self, vector: np.ndarray, top: int = 10) -> list[Hit]:
        _check_query(vector, self.vectors, top)
        cosines = self.vectors @ vector.astype(np.float32) / (self.lengths * np.linalg.norm(vector) + 1e-20)
        return [Hit(Path(self.paths[index]), round(float(cosines[index]), 4)) for index in _ranked(cosines, top)]

    def nearest_moments(self, vector: np.ndarray, top: int = 10) -> list[TimedHit]:
        """The clips by their nearest moment, so that a few seconds are found in a long clip too."""
        if self.moments is None:
            raise SettingError(f"the vectors from {self.origin} have no moments; use `nearest`")
        _check_query(vector, self.moments.vectors, top)
        cosines, seconds = self.moments.best(vector)
        return [
            TimedHit(Path(self.paths[index]), round(float(cosines[index]), 4), *seconds[index].round(3).tolist())
            for index in _ranked(cosines, top)
        ]

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """As `numpy.savez` would, but with each array aligned, so that `load` can map it and need not read it."""
        path = Path(path)
        clips = [*self.paths.tolist(), *(failure.path for failure in self.failed)]
        check_outputs([path], Inputs(with_companions(clips), self.made_with), overwrite=overwrite)
        arrays = {"vectors": self.vectors, "paths": self.paths, "lengths": self.lengths}
        arrays |= {"model": np.array(msgspec.json.encode(self.origin).decode()), "version": np.array(VERSION)}
        if self.moments:
            arrays |= {f"moment_{name}": getattr(self.moments, name) for name in MOMENT_ARRAYS}
        with atomic(path) as scratch, scratch.open("wb") as file, zipfile.ZipFile(file, "w") as archive:
            for name, array in arrays.items():
                entry = zipfile.ZipInfo(f"{name}.npy")
                padding = -(file.tell() + ZIP_HEADER_BYTES + len(entry.filename) + 4 + ZIP64_BYTES) % ALIGNMENT
                entry.extra = struct.pack("<2H", PADDING_FIELD, padding) + bytes(padding)
                with archive.open(entry, "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Embeddings:
        check_file(path := Path(path))
        try:
            with np.load(path, allow_pickle=False) as stored:
                if stored["version"] > VERSION:
                    raise CliplineError(f"{path}: these embeddings are from a newer clipline; upgrade it")
                origin = msgspec.json.decode(str(stored["model"]), type=Origin)
                paths, vectors = (_mapped(path, stored, name) for name in ("paths", "vectors"))
                return cls(paths, vectors, origin, stored.get("lengths", np.zeros(0)), moments=_moments(path, stored))
        except CliplineError:
            raise
        except Exception as error:  # zip files and NumPy's headers fail in many ways
            raise CliplineError(f"{path}: not a whole file of embeddings; write it with `clipline embed`") from error


def _check_query(vector: np.ndarray, among: np.ndarray, top: int) -> None:
    if top < 1 or vector.shape != among.shape[1:]:
        raise SettingError(f"expected a vector {among.shape[1:]} and a top from 1, got {vector.shape}, {top}")


def _ranked(cosines: np.ndarray, top: int) -> np.ndarray:
    best = np.argpartition(-cosines, top)[:top] if top < len(cosines) else np.arange(len(cosines))
    return best[np.argsort(-cosines[best], kind="stable")]


def _moments(path: Path, stored: np.lib.npyio.NpzFile) -> Moments | None:
    if "moment_vectors" not in stored:
        return None
    return Moments(*(_mapped(path, stored, f"moment_{name}") for name in MOMENT_ARRAYS))


def _mapped(path: Path, stored: np.lib.npyio.NpzFile, name: str) -> np.ndarray:
    assert stored.zip
    entry = stored.zip.getinfo(f"{name}.npy")
    with path.open("rb") as file:
        file.seek(entry.header_offset + ZIP_HEADER_BYTES - 4)
        file.seek(sum(struct.unpack("<2H", file.read(4))), os.SEEK_CUR)
        if entry.compress_type != zipfile.ZIP_STORED or file.tell() % ALIGNMENT:  # saved again by NumPy
            return stored[name]
        np.lib.format.read_magic(file)
        shape, by_column, kind = np.lib.format.read_array_header_1_0(file)
        if kind.hasobject:
            raise ValueError(name)
        return np.memmap(path, kind, "r", file.tell(), shape, "F" if by_column else "C")
