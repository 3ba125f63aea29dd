"""What the page says about each clip, and whether a clip is still the one that was reviewed."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clipline.cache.store import Entry, Store
from clipline.export.cuts import seconds_of
from clipline.files.digests import portable_fingerprint
from clipline.joining.tags import Description
from clipline.media.clip import Clip
from clipline.media.container import Source
from clipline.media.video import Video
from clipline.work import each_readable, parallel_map, track

VERSION = 1


@dataclass(frozen=True)
class Facts:
    """The defaults stand for a clip that cannot be read."""

    seconds: float = 0.0
    frame_seconds: float = 1.0
    aspect: float = 16 / 9
    recorded_at: float = 0.0  # in seconds since 1970, if the file states it
    written_at: float = 0.0


def facts_of(clips: Sequence[Path], store: Store) -> dict[Path, Facts]:
    def read(clip: Path) -> Facts:
        entry = store.fetch_one(Clip(clip), ("facts", VERSION), lambda: _measure(clip))
        return Facts(*[*entry.arrays["facts"].tolist(), clip.stat().st_mtime])

    return dict.fromkeys(clips, Facts()) | dict(each_readable(read, clips, "Measuring clips", failed=[]))


def _measure(clip: Path) -> Entry:
    source = Source(clip)
    video = Video(source)
    with source.open(for_packets=True) as container:
        recorded_at = Description.of(container, source.main_stream(container)).recorded_at
    return Entry({"facts": np.array([seconds_of(clip), video.frame_seconds, video.aspect, recorded_at or 0.0])})


def digests_of(files: Sequence[Path]) -> dict[Path, str]:
    """An empty one for a file that is gone."""
    return dict(zip(files, track(parallel_map(_digest, files), "Checking files", len(files)), strict=True))


def _digest(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            return portable_fingerprint(file)
    return ""


def moved_and_changed(clips: Iterable[Path], digests: Mapping[Path, str]) -> tuple[list[Path], list[Path]]:
    now = digests_of(list(clips))
    moved = [clip for clip, digest in now.items() if not digest]
    changed = [clip for clip, digest in now.items() if digest and digest != digests[clip]]
    return moved, changed
