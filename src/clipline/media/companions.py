"""Reading a fragment together with the files beside it that hold its header and its sound."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from clipline.errors import ClipError
from clipline.files.outputs import Name, with_contents
from clipline.media.boxes import with_track
from clipline.media.fragments import read_fragment
from clipline.media.interleaved import Interleaved
from clipline.media.matching import NO_HEADER
from clipline.media.pairing import Piece, pieces_in
from clipline.media.spliced import Chunks, Extent, file_state

_lock = threading.Lock()


class _Folder:
    """Its fragments are matched once, and again when one of the files that matter has changed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._pieces: dict[Path, Piece | str] = {}
        self._states: dict[Path, tuple[int, ...]] = {}

    def piece(self, file: Path) -> Piece | str:
        if not self._is_current(file):
            self._states = {path: file_state(path) for path in with_contents(self._path) if path.exists()}
            self._pieces = pieces_in(self._path)
            companions = {path for piece in self._pieces.values() for path in _companions(piece)}
            self._states |= {path: file_state(path) for path in companions - self._states.keys()}
        return self._pieces.get(file, NO_HEADER)

    def _is_current(self, file: Path) -> bool:
        watched = [self._path, file, *_companions(self._pieces.get(file))]
        return all(path.exists() and self._states.get(path) == file_state(path) for path in watched)


def _companions(piece: Piece | str | None) -> list[Path]:
    return piece.companions if isinstance(piece, Piece) else []


_folder = lru_cache(maxsize=256)(_Folder)


def piece_of(path: Path) -> Piece | None:
    """None for a file that is no fragment. Raises for a fragment that cannot be played."""
    if not read_fragment(path):
        return None
    real = path.resolve()  # a link has its companions where it points
    with _lock:
        found = _folder(real.parent).piece(real)
    if isinstance(found, str):
        raise ClipError(path, found)
    return found


def companions_of(path: Path) -> list[Path]:
    """The other files that are read with this one."""
    with suppress(ClipError):
        if piece := piece_of(path):
            return piece.companions
    return []


def faults_of(path: Path) -> list[str]:
    """What is in doubt about a fragment's sound. It depends on files that are not read with it."""
    with suppress(ClipError):
        if (piece := piece_of(path)) and piece.fault:
            return [piece.fault]
    return []


def with_companions(clips: Iterable[Name]) -> list[Path]:
    """All files that are read for these clips."""
    paths = list(map(Path, clips))
    return list(dict.fromkeys(paths + [companion for path in paths for companion in companions_of(path)]))


def chunks_of(pieces: Sequence[Piece]) -> Chunks:
    """One playable file, from one piece, or from pieces of MP4 that follow each other under the same headers."""
    first = pieces[0]
    header = first.segment.header
    if not first.tracks:
        return (header.content, *(extent for piece in pieces for extent in piece.segment.fragment.footage))
    if not first.is_mp4:
        return (Interleaved(first),)
    numbers = [number for number in range(1, len(first.tracks) + 2) if number != header.tracks[0].number]
    moov = header.moov
    for number, sound_header in zip(numbers, first.sound_headers, strict=False):
        moov = with_track(moov, sound_header.moov, number)
    chunks: list[bytes | Extent] = [header.opening + moov]
    for piece in pieces:
        chunks += piece.segment.fragment.footage
        for number, track in zip(numbers, piece.tracks, strict=False):
            for sound in track:
                for extent, runs in zip(sound.fragment.footage, sound.fragment.runs, strict=True):
                    chunks += _renumbered(extent, [run.track_at for run in runs], number)
    return tuple(chunks)


def _renumbered(extent: Extent, places: list[int], number: int) -> list[bytes | Extent]:
    chunks: list[bytes | Extent] = []
    start = extent.start
    for place in places:
        chunks += [Extent(extent.path, start, extent.start + place), number.to_bytes(4)]
        start = extent.start + place + 4
    return [*chunks, Extent(extent.path, min(start, extent.end), extent.end)]
