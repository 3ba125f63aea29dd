"""More values than should stay in memory, for the length of one job."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import IO


class Shelf[Value](Mapping[int, Value]):
    """Past the first so many, values go to a nameless file, which only this process can write. For one thread."""

    def __init__(self, items: Iterable[tuple[int, Value]], *, in_memory: int) -> None:
        self._held: dict[int, Value] = {}
        self._places: dict[int, int] = {}
        self._file: IO[bytes] | None = None
        self._load = lru_cache(maxsize=4)(self._read)
        for key, value in items:
            if len(self._held) < in_memory:
                self._held[key] = value
            else:
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
                self._places[key] = self._file.tell()
                pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)

    def __getitem__(self, key: int) -> Value:
        return self._held[key] if key in self._held else self._load(self._places[key])

    def __iter__(self) -> Iterator[int]:
        return iter([*self._held, *self._places])

    def __len__(self) -> int:
        return len(self._held) + len(self._places)

    def close(self) -> None:
        self._held.clear()
        if self._file:
            self._file.close()

    def _read(self, place: int) -> Value:
        assert self._file
        self._file.seek(place)
        return pickle.load(self._file)
