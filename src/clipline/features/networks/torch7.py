"""Reading Lua Torch's binary files as plain data. Functions in them are skipped, never run."""

import struct
from pathlib import Path
from typing import Any

import numpy as np

from clipline.errors import CliplineError

NIL, NUMBER, STRING, TABLE, OBJECT, BOOLEAN = range(6)
FUNCTIONS = (6, 7, 8)
ELEMENTS = {"Float": "<f4", "Cuda": "<f4", "Double": "<f8", "Long": "<i8", "Int": "<i4", "Short": "<i2", "Byte": "u1"}


def read_torch7(path: Path) -> Any:
    """Tables and objects come back as dicts, tensors as arrays."""
    try:
        return _Reader(path.read_bytes()).value()
    except (struct.error, ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise CliplineError(f"{path}: not a whole binary Torch7 file") from error


class _Reader:
    def __init__(self, content: bytes) -> None:
        self.content = content
        self.position = 0
        self.seen: dict[int, Any] = {}

    def value(self) -> Any:
        tag = self.scalar("i")
        if tag == NIL:
            return None
        if tag == NUMBER:
            number = self.scalar("d")
            return int(number) if number.is_integer() else number
        if tag == STRING:
            return self.string()
        if tag == BOOLEAN:
            return bool(self.scalar("i"))
        if tag not in (TABLE, OBJECT, *FUNCTIONS):
            raise ValueError(f"unknown tag {tag}")
        identity = self.scalar("i")
        if identity not in self.seen:
            self.seen[identity] = {}  # stands in while its own members refer back to it
            self.seen[identity] = (
                self.table() if tag == TABLE else self.instance() if tag == OBJECT else self.function()
            )
        return self.seen[identity]

    def table(self) -> dict[Any, Any]:
        return {self.value(): self.value() for _ in range(self.scalar("i"))}

    def function(self) -> dict[Any, Any]:
        self.string()  # its bytecode
        self.value()  # its upvalues
        return {}

    def instance(self) -> Any:
        kind = self.string()
        kind = (self.string() if kind.startswith("V ") else kind).removeprefix("torch.")
        if kind.endswith("Storage"):
            return self.array(ELEMENTS[kind.removesuffix("Storage").removeprefix("Cuda") or "Cuda"], self.scalar("q"))
        if not kind.endswith("Tensor"):
            return self.value()
        rank = self.scalar("i")
        shape = self.array("<i8", rank)
        strides = self.array("<i8", rank)
        offset = self.scalar("q")
        storage = self.value()
        if storage is None or rank == 0:
            return None
        size = storage.itemsize  # NumPy checks that the strides stay within the buffer
        return np.ndarray(tuple(shape), storage.dtype, storage, (offset - 1) * size, tuple(strides * size))

    def scalar(self, code: str) -> Any:
        (value,) = struct.unpack_from(f"<{code}", self.content, self.position)
        self.position += struct.calcsize(code)
        return value

    def array(self, element: str, count: int) -> np.ndarray:
        values = np.frombuffer(self.content, element, max(0, count), self.position).copy()
        self.position += values.nbytes
        return values

    def string(self) -> str:
        return self.array("u1", self.scalar("i")).tobytes().decode("latin1")
