"""A pile's links in the store, so that after a correction it is solved again with no clip read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from clipline.cache.store import Entry, Store
from clipline.errors import ClipError
from clipline.files.digests import content_digest, digest, is_settled
from clipline.media.clip import Clip
from clipline.media.companions import companions_of, faults_of
from clipline.media.segments import Reader
from clipline.media.spliced import file_state
from clipline.ordering.ends import read_ends
from clipline.ordering.evidence.content import Content
from clipline.ordering.links import Links
from clipline.work import parallel_map, track

Keys = dict[Path, str]


@dataclass(frozen=True, eq=False)
class Pile:
    """Clips are numbered by their place in `files`."""

    files: list[Path]
    content: Content
    links: Links


def kept_pile(files: Sequence[Path], settings: object, store: Store, make: Callable[[], Pile | None]) -> Pile | None:
    """The stored pile of just these files, or else the one that is made."""
    missed: list[Keys] = []
    pile = None
    for keys in _ways_to_know(files):
        if entry := store.get(_name(keys, settings)):
            pile = _from_entry(entry, keys)
            _report_damage(pile, store)
            break
        missed.append(keys)
    pile = pile or make()
    if pile and len(pile.files) == len(files):
        # Not if a file changed while it was read.
        for keys, now in zip(missed, _ways_to_know(files), strict=False):
            if keys == now:
                store.put(_name(keys, settings), _to_entry(pile, keys))
    return pile


def _ways_to_know(files: Sequence[Path]) -> Iterator[Keys]:
    """By the state of each file, which takes no reading, and by its content, which survives a move or a copy."""
    with suppress(OSError, ClipError):  # a bad file is reported when it is read
        read_with = {file: [file, *companions_of(file)] for file in files}
        if all(is_settled(file) for some in read_with.values() for file in some):
            states = {file: [file.stat().st_dev, *map(file_state, some)] for file, some in read_with.items()}
            yield {file: digest(state, faults_of(file)) for file, state in states.items()}
        keys = parallel_map(lambda file: Clip(file).content_key(), files)
        yield dict(zip(files, track(keys, "Reading clips", len(files)), strict=True))


def _name(keys: Keys, settings: object) -> str:
    return digest("pile", _code_digest(), settings, sorted(keys.values()))


def _in_order(keys: Keys) -> list[Path]:
    return sorted(sorted(keys), key=keys.__getitem__)


def _to_entry(pile: Pile, keys: Keys) -> Entry:
    places = {file: place for place, file in enumerate(_in_order(keys))}
    arrays = {"files": np.array([places[file] for file in pile.files])}
    for part in pile.content, pile.links:
        arrays |= {f"{type(part).__name__}.{name}": array for name, array in vars(part).items()}
    return Entry(arrays)


def _from_entry(entry: Entry, keys: Keys) -> Pile:
    def arrays_of(kind: type[Content | Links]) -> list[np.ndarray]:
        return [entry.arrays[f"{kind.__name__}.{field.name}"] for field in fields(kind)]

    files = _in_order(keys)
    return Pile(
        [files[place] for place in entry.arrays["files"]], Content(*arrays_of(Content)), Links(*arrays_of(Links))
    )


def _report_damage(pile: Pile, store: Store) -> None:
    for clip in np.flatnonzero(pile.content.damaged):
        read_ends(Reader(Clip(pile.files[clip])), store)


@cache
def _code_digest() -> str:
    """What is stored depends on this package's code and constants, and on the shipped link network."""
    files = sorted(Path(__file__).parent.rglob("*"))
    return digest([content_digest(file) for file in files if file.suffix in (".py", ".onnx")])
