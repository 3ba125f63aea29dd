"""Writing files whole or not at all."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from clipline.errors import CliplineError

# A scratch file that nothing has written to for this long has no owner.
IDLE_SECONDS = 600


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


def copy_atomically(source: Path, target: Path, *, keep_time: bool = False) -> None:
    status = source.stat()
    try:
        with atomic(target, durable=True) as scratch:
            shutil.copyfile(source, scratch)
    except OSError as error:
        remedy = "check the free space and the permissions"
        raise CliplineError(f"{target}: cannot be written ({error.strerror or error}); {remedy}") from error
    if keep_time:
        with suppress(OSError):  # some shared drives do not allow it
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def write_atomically(target: Path, content: bytes) -> None:
    with atomic(target) as scratch:
        scratch.write_bytes(content)
