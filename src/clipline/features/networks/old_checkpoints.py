"""Reading checkpoints from before PyTorch 1.6 as plain data. PyTorch itself opens those only by running their code.

Such a file is five pickles: three of headers, the content, and the keys of its storages. The storages' values follow.
"""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

MAGIC = 0x1950A86A20F9469CFC6C
ELEMENTS = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ByteStorage": "u1",
}


class _Storage(NamedTuple):
    key: str
    start: int  # above 0 for a view of another storage


class _Tensor(NamedTuple):
    """Where its values lie, counted in elements."""

    storage: _Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def array(self, storages: dict[str, np.ndarray]) -> np.ndarray:
        values = storages[self.storage.key]
        offset = (self.storage.start + self.offset) * values.itemsize
        strides = [stride * values.itemsize for stride in self.strides]
        return np.ndarray(self.shape, values.dtype, values, offset, strides)  # which refuses to reach past the values


class _Unpickler(pickle.Unpickler):
    """Imports nothing. The few names that tensors need get stand-ins that only note their arguments."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")  # for files from Python 2
        self.elements: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda *arguments: _Tensor(*arguments[:4])
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch" | "torch.cuda", _ if name in ELEMENTS:
                return ELEMENTS[name]
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")

    def persistent_load(self, saved: Any) -> _Storage:
        _, element, key, _, _, view = saved
        if element not in ELEMENTS.values():
            raise pickle.UnpicklingError("a storage does not hold numbers")
        self.elements[key] = element
        return _Storage(key, view[1] if view else 0)


def read_old_checkpoint(path: Path) -> dict[str, np.ndarray]:
    """The tensors of its state dict."""
    with path.open("rb") as file:
        magic, _, system = (_Unpickler(file).load() for _ in range(3))
        if magic != MAGIC or not system["little_endian"]:
            raise pickle.UnpicklingError("not a checkpoint")
        reader = _Unpickler(file)
        content = reader.load()
        keys = _Unpickler(file).load()
        rest = bytearray(file.read())
    storages, position = {}, 0
    for key in keys:
        count = int.from_bytes(rest[position : position + 8], "little")
        storages[key] = np.frombuffer(rest, reader.elements[key], count, position + 8)
        position += 8 + storages[key].nbytes
    tensors = content.get("state_dict", content)
    return {name: tensor.array(storages) for name, tensor in tensors.items() if isinstance(tensor, _Tensor)}
