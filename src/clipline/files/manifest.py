"""The manifest beside joined videos: which files clipline wrote there, and what each was made from."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from clipline.errors import SettingError
from clipline.files.digests import WHOLE_HASH_BYTES, portable_fingerprint
from clipline.files.writing import atomic

NAME = "clipline-manifest.json"
FORMAT = "clipline.manifest"
VERSION = 1


class Stamp(Struct, frozen=True):
    """What tells later whether a file is still the same."""

    bytes: int
    digest: str
    inode: int
    changed_ns: int

    @classmethod
    def of(cls, path: Path) -> Stamp:
        status = path.stat()
        return cls(status.st_size, portable_fingerprint(path), status.st_ino, status.st_ctime_ns)

    def fits(self, path: Path) -> bool:
        try:
            if not path.is_file() or path.stat().st_size != self.bytes:
                return False
            now = Stamp.of(path)
        except OSError:
            return False
        # A large file is only sampled, so one that was touched in place may differ between the samples.
        if self.bytes > WHOLE_HASH_BYTES and now.inode == self.inode and now.changed_ns != self.changed_ns:
            return False
        return now.digest == self.digest


class Output(Struct):
    name: Annotated[str, Meta(pattern=r"^recording-[0-9]+([. ][^/\\]*)?$")]  # so that no edit can point elsewhere
    stamp: Stamp


class Companion(Struct):
    """A file that holds a fragment's header or its sound."""

    path: str
    stamp: Stamp


class Piece(Struct, omit_defaults=True):
    path: str  # relative to the manifest, like all paths in it, so that a pile and its videos can move together
    start_seconds: float  # in the video
    used_seconds: float
    trimmed_seconds: float
    has_sound: bool
    stamp: Stamp
    companions: list[Companion] = []


class LeftOut(Struct):
    path: str
    original: str
    offset_seconds: float | None
    seconds: float


class Recording(Struct):
    video: Output
    subtitles: list[Output]
    pieces: Annotated[list[Piece], Meta(min_length=1)]
    duplicates: list[LeftOut]
    subtitle_sources: list[str]
    notes: list[str] = []
    from_stopped_run: bool = False  # so that the next run may go on from it

    @property
    def sources(self) -> list[Piece | Companion]:
        """All files that it takes to make the video again."""
        return [*self.pieces, *(companion for piece in self.pieces for companion in piece.companions)]

    @property
    def outputs(self) -> list[Output]:
        return [self.video, *self.subtitles]


def read_manifest(folder: Path) -> list[Recording]:
    """Empty for a folder without one. Another file of its name is an error, and so is never replaced."""
    path = folder / NAME
    if not os.path.lexists(path):
        return []
    try:
        content = json.loads(path.read_bytes()) if path.is_file() else {}
        if content["format"] != FORMAT:
            raise ValueError(content["format"])
        if content["version"] <= VERSION:
            return msgspec.convert(content["recordings"], list[Recording])
    except OSError, ValueError, KeyError, TypeError, RecursionError:
        raise SettingError(
            f"{path} is not a manifest that clipline can read; move it away, or write to another folder"
        ) from None
    raise SettingError(f"{path}: this manifest is from a newer clipline; upgrade it, or write to another folder")


def write_manifest(folder: Path, recordings: Iterable[Recording]) -> None:
    content = {"format": FORMAT, "version": VERSION, "recordings": msgspec.to_builtins(list(recordings))}
    with atomic(folder / NAME, durable=True) as scratch:
        # Unlike msgspec, the json module can hold names that are not valid Unicode.
        scratch.write_text(json.dumps(content, indent=2) + "\n")
