"""Short names for values, and for the content of files."""

import hashlib
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

WHOLE_HASH_BYTES = 8 << 20
SAMPLE_BYTES = 1 << 20
SPREAD_SAMPLES = 16
# Two writes this close together may leave the same time on a file.
CLOCK_TICK_SECONDS = 2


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
    return _remembered_fingerprint(path.absolute(), stamp) if is_settled(path) else _fingerprint(path, stamp)


def is_settled(path: Path) -> bool:
    """Whether any further write will show in the file's times."""
    return time.time() - path.stat().st_ctime > CLOCK_TICK_SECONDS


def portable_fingerprint(path: Path) -> str:
    """Like `fingerprint`, but the same after a move, or in a copy that keeps the time of the last write."""
    status = path.stat()
    if status.st_size <= WHOLE_HASH_BYTES:
        return fingerprint(path)
    length = SAMPLE_BYTES // SPREAD_SAMPLES
    samples = hashlib.sha256()
    with path.open("rb") as file:
        for index in range(SPREAD_SAMPLES):
            file.seek((status.st_size - length) * index // (SPREAD_SAMPLES - 1))
            samples.update(file.read(length))
    return digest(samples.hexdigest(), status.st_size, status.st_mtime_ns)


def _fingerprint(path: Path, stamp: tuple[int, ...]) -> str:
    if stamp[0] <= WHOLE_HASH_BYTES:
        return content_digest(path)
    with path.open("rb") as file:
        return digest(hashlib.sha256(file.read(SAMPLE_BYTES)).hexdigest(), *stamp)


# A pile's files are asked for several times, and a scene list has thousands of spans of one film.
_remembered_fingerprint = lru_cache(maxsize=1 << 15)(_fingerprint)
