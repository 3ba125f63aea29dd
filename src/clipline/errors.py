"""Every failure that a user can cause or mend. The message is one line: what, why, and the remedy."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path


class CliplineError(Exception):
    """The base of all errors that clipline raises on purpose."""


class SettingError(CliplineError, ValueError):
    """A wrong call: an unknown name, or a value out of range."""


class MissingExtraError(CliplineError, ImportError):
    """A part of clipline whose libraries are not installed."""


class ClipError(CliplineError):
    """A file that cannot be used as a clip."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


@dataclass(frozen=True)
class Failure:
    """An input that was left out, and why."""

    path: Path
    reason: str

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


class CliplineWarning(UserWarning):
    """The work went on, but not quite as asked: a damaged clip, a slower precision, a cache that cannot be written."""


def warn(message: str) -> None:
    warnings.warn(message, CliplineWarning, stacklevel=2)


def explained(error: Exception) -> str:
    """In one line with a remedy, also for the system's own errors."""
    if isinstance(error, OSError):
        place = f"{error.filename2 or error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}; check the path, its permissions and the free space"
    if isinstance(error, MemoryError):
        return "out of memory; close other programs, or give fewer files at a time"
    return str(error)


def check_choice(what: str, value: object, valid: Collection[object]) -> None:
    if value not in valid:
        raise SettingError(f"unknown {what} {value!r}; choose from {', '.join(map(str, valid))}")
