"""Stretches of several files, read as one file without loading them."""

import io
import os
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO, Protocol

BUFFER_BYTES = 1 << 18


@dataclass(frozen=True)
class Extent:
    """The bytes [start, end) of a file."""

    path: Path
    start: int
    end: int

    @classmethod
    def whole(cls, path: Path) -> Extent:
        return cls(path, 0, path.stat().st_size)

    def __len__(self) -> int:
        return self.end - self.start

    def __getitem__(self, part: slice) -> bytes:
        start, end, _ = part.indices(len(self))
        with self.path.open("rb") as file:
            file.seek(self.start + start)
            return file.read(max(0, end - start))


class Sliceable(Protocol):
    """Bytes, or what reads like them."""

    def __hash__(self) -> int: ...

    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> bytes: ...


Chunks = tuple[Sliceable, ...]
Patches = Sequence[tuple[int, bytes]]  # what to read at a position in place of what is there, in rising order


def open_spliced(chunks: Chunks, patches: Patches = ()) -> BinaryIO:
    return io.BufferedReader(_Spliced(chunks, patches), BUFFER_BYTES)


def file_state(path: Path) -> tuple[int, ...]:
    """Changes when the file does, so that what was learnt about it can be remembered until then."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class _Spliced(io.RawIOBase):
    """It holds no file open between reads, since there may be thousands."""

    def __init__(self, chunks: Chunks, patches: Patches) -> None:
        self._chunks = chunks
        self._patches = patches
        self._starts = [0, *accumulate(map(len, chunks))]
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._starts[-1]}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        index = bisect_right(self._starts, self._position) - 1
        if index == len(self._chunks):
            return 0
        offset = self._position - self._starts[index]
        content = self._patched(self._chunks[index][offset : offset + len(buffer)])
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def _patched(self, content: bytes) -> bytearray:
        patched = bytearray(content)
        first = bisect_right(self._patches, self._position, key=lambda patch: patch[0] + len(patch[1]))
        for index in range(first, len(self._patches)):
            position, new = self._patches[index]
            at = position - self._position
            if at >= len(content):
                break
            inside = new[max(0, -at) : len(content) - at]
            patched[max(0, at) : max(0, at) + len(inside)] = inside
        return patched
