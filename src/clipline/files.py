"""Where clipline keeps things, and how it writes them: whole or not at all."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import platformdirs

from clipline.errors import CliplineError, SettingError

WHOLE_HASH_BYTES = 64 << 20
SAMPLE_BYTES = 1 << 20
# Two writes this close together may leave the same time on a file.
CLOCK_TICK_SECONDS = 2


def cache_folder() -> Path:
    return Path(os.environ.get("CLIPLINE_CACHE") or platformdirs.user_cache_dir("clipline", appauthor=False))


def own_files(folder: Path) -> list[Path]:
    """The cache's files in this folder. A user may have pointed the cache at a place that holds others too."""
    return [path for path in folder.glob("*") if re.match(r"[0-9a-f]{32}\.", path.name)]


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a scratch path. The file or folder made there becomes `target` if the block ends well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{os.urandom(8).hex()}.partial{target.suffix}")
    replaced = scratch.with_name(f"{scratch.name}.old")
    try:
        yield scratch
        if scratch.is_dir() and target.is_dir():
            target.rename(replaced)  # a folder cannot be renamed over one that holds files
        scratch.replace(target)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.unlink(missing_ok=True)


def write_atomically(target: Path, content: bytes) -> None:
    with atomic(target) as scratch:
        scratch.write_bytes(content)


def check_free(target: Path, overwrite: bool) -> None:
    if target.exists() and not overwrite:
        raise SettingError(f"{target} already exists; choose another name, or replace it with --overwrite")


def array_digest(*arrays: Any) -> str:
    return digest([(array.shape, hashlib.sha256(array.tobytes()).digest()) for array in arrays])


def digest(*parts: object) -> str:
    """A short name for values whose `repr` says all about them."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def fingerprint(path: Path) -> str:
    """A key that changes whenever the file's content does.

    Hashing a camera's 4 GB chapter would take far longer than reading its two ends. So a large file is known by its
    first bytes and by the change time, which the system moves on every write and which programs cannot set back.
    """
    status = path.stat()
    stamp = status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    settled = time.time() - status.st_ctime > CLOCK_TICK_SECONDS
    return _remembered_fingerprint(path.absolute(), stamp) if settled else _fingerprint(path, stamp)


def _fingerprint(path: Path, stamp: tuple[int, ...]) -> str:
    if stamp[0] <= WHOLE_HASH_BYTES:
        return content_digest(path)
    with path.open("rb") as file:
        return digest(hashlib.sha256(file.read(SAMPLE_BYTES)).hexdigest(), *stamp)


# A scene list has thousands of spans of one film.
_remembered_fingerprint = lru_cache(maxsize=1024)(_fingerprint)


def read_text(path: Path) -> str:
    """A text file in whatever encoding it was saved, with Unix line ends."""
    import charset_normalizer

    text = charset_normalizer.from_path(path).best()
    if text is None:
        raise CliplineError(f"{path}: not a text file; save it as UTF-8")
    return str(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
