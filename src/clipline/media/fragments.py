"""The two kinds of file that a streamed video is stored in: headers, and fragments that play only after one."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from clipline.media.boxes import Run, Track, boxes, content_of, find, is_encrypted, runs_of, tracks_of
from clipline.media.spliced import Extent, Patches

FRAGMENT_OPENINGS = frozenset({b"styp", b"sidx", b"moof", b"emsg", b"prft"})
WEBM_OPENING = bytes.fromhex("1a45dfa3")
WEBM_CLUSTER = bytes.fromhex("1f43b675")
MAX_WEBM_HEADER_BYTES = 1 << 16
MIN_RESTART_SECONDS = 0.1


@dataclass(frozen=True)
class Header:
    """Two are equal if their bytes are."""

    path: Path = field(compare=False)
    opening: bytes  # all of a WebM header, or what stands before an MP4's index
    moov: bytes = b""
    is_bare: bool = field(default=True, compare=False)  # whether its file holds no footage

    @property
    def content(self) -> bytes:
        return self.opening + self.moov

    @property
    def tracks(self) -> list[Track]:
        return tracks_of(self.moov)

    @property
    def is_encrypted(self) -> bool:
        return is_encrypted(self.moov)


@dataclass(frozen=True)
class Fragment:
    path: Path
    footage: tuple[Extent, ...]  # each `moof` with its data, or all clusters of a WebM chunk
    runs: tuple[tuple[Run, ...], ...] = ()  # of each `moof`
    ticks_per_second: int | None = None  # if it says
    is_encrypted: bool = False

    def span_seconds(self, track: Track) -> tuple[float, float]:
        runs = [run for some in self.runs for run in some if run.track == track.number]
        if not runs:
            return 0.0, 0.0
        return runs[0].start_ticks / track.ticks_per_second, runs[-1].end_ticks(track) / track.ticks_per_second


def read_header(path: Path) -> Header | None:
    """That of a fragmented MP4 or a WebM file, whether or not footage follows it."""
    with suppress(OSError):
        file = _regular(path)
        if file[:4] == WEBM_OPENING and b"webm" in file[:64]:
            opening = _before_clusters(file[:MAX_WEBM_HEADER_BYTES])
            is_bare = len(opening) == len(file)
            return Header(path, opening, is_bare=is_bare) if len(opening) < MAX_WEBM_HEADER_BYTES else None
        if file[4:8] == b"ftyp":
            top = list(boxes(file))
            moov = next((content_of(file, box) for box in top if box.kind == b"moov"), b"")
            if tracks_of(moov):
                return Header(path, content_of(file, top[0]), moov, all(box.kind != b"mdat" for box in top))
    return None


def read_fragment(path: Path) -> Fragment | None:
    """None for any file but a fragment without a header of its own."""
    with suppress(OSError):
        file = _regular(path)
        opening = file[:8]
        if opening.startswith(WEBM_CLUSTER):
            return Fragment(path, (file,))
        if opening[4:] in FRAGMENT_OPENINGS:
            return _mp4_fragment(file)
    return None


def mended_starts(path: Path) -> Patches:
    """New start times for the fragments of a whole MP4 whose clock goes back. Empty for any other file."""
    header = read_header(path)
    fragment = header and _mp4_fragment(Extent.whole(path))
    if not header or not fragment:
        return ()
    patches = []
    for track in header.tracks:
        shift = reached = 0
        for extent, runs in zip(fragment.footage, fragment.runs, strict=True):
            for run in (run for run in runs if run.track == track.number):
                if run.start_ticks + shift < reached - MIN_RESTART_SECONDS * track.ticks_per_second:
                    shift = reached - run.start_ticks
                reached = run.end_ticks(track) + shift
                width = run.start_at.stop - run.start_at.start
                if shift and width > 0 and reached < 256**width:
                    patches.append((extent.start + run.start_at.start, (run.start_ticks + shift).to_bytes(width)))
    return sorted(patches)


def _regular(path: Path) -> Extent:
    if not path.is_file():  # opening a pipe would wait for ever
        raise OSError
    return Extent.whole(path)


def _before_clusters(data: bytes) -> bytes:
    """A cluster's mark may also stand in the table of contents, where it follows that of a `SeekID`."""
    at = data.find(WEBM_CLUSTER)
    while at > 0 and data.endswith(bytes.fromhex("53ab84"), 0, at):
        at = data.find(WEBM_CLUSTER, at + 1)
    return data if at < 0 else data[:at]


def _mp4_fragment(file: Extent) -> Fragment | None:
    footage: list[Extent] = []
    runs = []
    ticks_per_second = None
    is_locked = False
    for box in boxes(file):
        if box.kind == b"sidx":
            ticks_per_second = int.from_bytes(file[box.body + 8 : box.body + 12])
        elif box.kind == b"moof":
            moof = content_of(file, box)
            footage.append(Extent(file.path, box.start, box.end))
            runs.append(tuple(runs_of(moof)))
            is_locked = is_locked or bool(find(moof, "moof/traf/senc") or find(moof, "moof/traf/saiz"))
        elif box.kind == b"mdat" and footage:
            footage[-1] = Extent(file.path, footage[-1].start, box.end)
    return Fragment(file.path, tuple(footage), tuple(runs), ticks_per_second, is_locked) if any(runs) else None
