"""Where clipline keeps things, and how it writes them: whole or not at all."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from clipline.errors import CliplineError

WHOLE_HASH_BYTES = 64 << 20
SAMPLE_BYTES = 1 << 20


def cache_folder() -> Path:
    return Path(os.environ.get("CLIPLINE_CACHE") or platformdirs.user_cache_dir("clipline", appauthor=False))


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
    if status.st_size <= WHOLE_HASH_BYTES:
        return content_digest(path)
    with path.open("rb") as file:
        opening = hashlib.sha256(file.read(SAMPLE_BYTES)).hexdigest()
    return digest(opening, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)


def read_text(path: Path) -> str:
    """A text file in whatever encoding it was saved, with Unix line ends."""
    import charset_normalizer

    text = charset_normalizer.from_path(path).best()
    if text is None:
        raise CliplineError(f"{path}: not a text file; save it as UTF-8")
    return str(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
