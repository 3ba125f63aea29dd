"""The feature store: a cache of arrays by key, bounded in size, that any number of processes may share.

An entry is one safetensors file, written whole and renamed into place, so a reader never sees half of one. Everything
in it can be computed again: an entry that is damaged, gone or of another version is simply a miss.
"""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from clipline.cache.folder import cache_folder, is_entry, stored_entries
from clipline.errors import SettingError, warn
from clipline.files.digests import digest
from clipline.files.writing import remove_abandoned, write_atomically
from clipline.media.clip import Clip

VERSION = "4"
DEFAULT_GIGABYTES = 5.0
# Measuring the store means listing it, so a process does that only after writing this share of the limit.
SLACK = 0.02


@dataclass(frozen=True)
class Entry:
    arrays: dict[str, np.ndarray]
    damage: str | None = None  # kept, so that a damaged clip is reported every time


class Store:
    def __init__(self) -> None:
        self.folder = cache_folder() / "features"
        self.limit_bytes = _limit_bytes()
        self._unmeasured_bytes = self.limit_bytes  # so that the first write measures

    def fetch(
        self, clip: Clip, keys: Callable[[], dict[str, str]], compute: Callable[[list[str]], dict[str, Entry]]
    ) -> dict[str, Entry]:
        """An entry of the clip for each named key: stored, or else computed and stored."""
        wanted = keys()
        entries = {name: entry for name, key in wanted.items() if (entry := self.get(key))}
        if missing := [name for name in wanted if name not in entries]:
            entries |= compute(missing)
            if keys() == wanted:  # not if the file changed while it was read
                for name in missing:
                    self.put(wanted[name], entries[name])
        if damage := next((entry.damage for entry in entries.values() if entry.damage), None):
            warn(f"{clip.path}: {damage}")
        return entries

    def fetch_one(self, clip: Clip, settings: tuple[object, ...], compute: Callable[[], Entry]) -> Entry:
        """The one entry that depends on nothing but the clip's content and these settings."""
        return self.fetch(clip, lambda: {"": digest(clip.content_key(), *settings)}, lambda _: {"": compute()})[""]

    def get(self, key: str) -> Entry | None:
        path = self._path(key)
        try:
            with safe_open(path, "np") as file:
                notes = file.metadata() or {}
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        except OSError, SafetensorError, TypeError, ValueError:  # the last two for a damaged type or shape
            return None
        if notes.get("version") != VERSION or notes.get("checksum") != _checksum(arrays):
            return None
        with suppress(OSError):
            os.utime(path)  # marks it as recently used
        return Entry(arrays, notes.get("damage"))

    def put(self, key: str, entry: Entry) -> None:
        arrays = {name: np.asarray(array, order="C") for name, array in entry.arrays.items()}
        notes = {"version": VERSION, "checksum": _checksum(arrays)} | ({"damage": entry.damage} if entry.damage else {})
        content = safetensors.numpy.save(arrays, notes)
        try:
            write_atomically(self._path(key), content)
        except OSError as error:
            message = (
                f"{self.folder}: features are not being kept ({error.strerror}); set CLIPLINE_CACHE to another folder"
            )
            warn(message)
            return
        self._unmeasured_bytes += len(content)
        if self._unmeasured_bytes > SLACK * self.limit_bytes:
            self._unmeasured_bytes = 0
            self.shrink_to(int((1 - SLACK) * self.limit_bytes))

    def entries(self) -> list[tuple[Path, int]]:
        """Each file with its size in bytes, the longest unused first."""
        return [(path, size) for path, size in self._by_age() if is_entry(path)]

    def shrink_to(self, size_bytes: int) -> None:
        remove_abandoned(self.folder)
        if sum(size for _, size in self._by_age()) <= size_bytes:  # the usual case, in which no file need be opened
            return
        entries = self.entries()
        excess = sum(size for _, size in entries) - size_bytes
        for path, size in entries:
            if excess <= 0:
                break
            with suppress(OSError):
                path.unlink()
            excess -= size

    def _by_age(self) -> list[tuple[Path, int]]:
        found = []
        for path in stored_entries(self.folder):
            with suppress(FileNotFoundError):  # another process got there first
                status = path.stat()
                found.append((status.st_mtime_ns, path, status.st_size))
        return [(path, size) for _, path, size in sorted(found)]

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.safetensors"


def _checksum(arrays: dict[str, np.ndarray]) -> str:
    """Covers each array's name, type and shape too, since those can be damaged like its values."""
    sums = []
    for name, array in sorted(arrays.items()):
        label = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode())
        sums.append(f"{zlib.crc32(array.data, label):08x}")
    return " ".join(sums)


def _limit_bytes() -> int:
    setting = os.environ.get("CLIPLINE_CACHE_GB") or DEFAULT_GIGABYTES
    with suppress(ValueError, OverflowError):
        if float(setting) >= 0:
            return int(float(setting) * 1e9)
    raise SettingError(f"CLIPLINE_CACHE_GB is {setting!r}; set it to a number of gigabytes, such as 5 or 0.5")
