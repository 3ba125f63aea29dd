"""Where clipline keeps things, and how it writes them: whole or not at all."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import platformdirs

from clipline.errors import ClipError, SettingError, warn

SURE_ENCODING = 0.05  # whole files of Western subtitles reach little more
LFS_POINTER = b"version https://git-lfs"
WHOLE_HASH_BYTES = 8 << 20
SAMPLE_BYTES = 1 << 20
# Two writes this close together may leave the same time on a file.
CLOCK_TICK_SECONDS = 2
# A scratch file that nothing has written to for this long has no owner.
IDLE_SECONDS = 600


def cache_folder() -> Path:
    return Path(os.environ.get("CLIPLINE_CACHE") or platformdirs.user_cache_dir("clipline", appauthor=False))


def own_files(folder: Path) -> list[Path]:
    """The cache's files in this folder. A user may have pointed the cache at a place that holds others too."""
    return [path for path in folder.glob("*") if re.match(r"[0-9a-f]{32}\.", path.name)]


@contextmanager
def atomic(target: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a scratch path. The file or folder made there becomes `target` if the block ends well.

    A `durable` file is on the disk by then, and not only in the system's cache.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{os.urandom(8).hex()}.partial")
    replaced = scratch.with_name(f"{scratch.name}.old")
    try:
        yield scratch
        if durable:
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        if scratch.is_dir() and target.is_dir():
            target.rename(replaced)  # a folder cannot be renamed over one that holds files
        scratch.replace(target)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.unlink(missing_ok=True)


def remove_abandoned(folder: Path) -> None:
    """Delete the scratch files that killed processes left here."""
    for path in folder.glob(".*.partial"):
        with suppress(OSError):
            if (
                re.fullmatch(r"\.[0-9a-f]{16}\.partial", path.name)
                and path.stat().st_mtime < time.time() - IDLE_SECONDS
            ):
                path.unlink()


def write_atomically(target: Path, content: bytes) -> None:
    with atomic(target) as scratch:
        scratch.write_bytes(content)


def check_free(target: Path, overwrite: bool) -> None:
    if target.exists() and not overwrite:
        raise SettingError(f"{target} already exists; choose another name, or replace it with --overwrite")


def check_not_pointer(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise ClipError(path, "a Git LFS pointer stands in for the file; run `git lfs pull`")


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


def read_text(path: Path, encoding: str | None = None) -> str:
    """A text file with Unix line ends, in the named encoding or else in whichever it seems to be."""
    import chardet

    content = path.read_bytes()
    if encoding is None:
        usual = chardet.EncodingEra.MODERN_WEB
        guess = chardet.detect(content, encoding_era=usual, max_bytes=len(content) + 1, prefer_superset=True)
        if not (encoding := guess["encoding"]):
            raise ClipError(path, "not a text file; save it as UTF-8")
        if content and guess["confidence"] < SURE_ENCODING:
            warn(f"{path}: its encoding is unclear, and was taken for {encoding}; if that is wrong, save it as UTF-8")
    try:
        return content.decode(encoding).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    except LookupError:
        raise SettingError(f"unknown encoding {encoding!r}; give a name such as utf-8, cp1252 or shift-jis") from None
    except UnicodeError:
        raise ClipError(path, f"not in {encoding}; name its encoding, or save it as UTF-8") from None
