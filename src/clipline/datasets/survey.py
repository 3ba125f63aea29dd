"""What building needs to know of a source's shots. Surveys are stored, which is how a killed build resumes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clipline.cache.store import Entry, Store
from clipline.datasets.camera_setups import CameraSetups
from clipline.datasets.shots import Shot, find_shots
from clipline.errors import Failure, warn
from clipline.files.digests import digest
from clipline.media.clip import Clip
from clipline.media.container import Source
from clipline.media.video import Video
from clipline.work import each_readable

VERSION = 3


@dataclass(frozen=True, eq=False)
class Survey:
    spans: np.ndarray  # (shots, 2), in seconds
    colours: np.ndarray  # (shots, 216)
    setups: np.ndarray  # (shots,), the same number for shots from one camera set-up

    @classmethod
    def of(cls, shots: Iterable[Shot]) -> Survey:
        spans = []
        colours = []
        setups = CameraSetups()
        for shot in shots:
            spans.append((shot.start_seconds, shot.end_seconds))
            colours.append(shot.colours)
            setups.add(shot)
        return cls(np.array(spans), np.array(colours), setups.labels)


def survey_video(path: Path, store: Store, threads: int) -> Survey:
    source = Source(path)

    def compute() -> Entry:
        survey = Survey.of(find_shots(Video(source, threads=threads, rough=True)))
        return Entry(vars(survey), source.damage)

    return Survey(**store.fetch_one(Clip(path), ("shots", VERSION), compute).arrays)


def survey_clips(paths: list[Path], store: Store, failed: list[Failure]) -> tuple[list[Path], Survey]:
    """A film that is already cut, each clip as one shot: the clips that could be read, and their survey."""
    keys = dict(each_readable(lambda path: Clip(path).content_key(), paths, "Checking clips", failed))
    if entry := store.get(key := digest(list(keys.values()), "clips", VERSION)):
        return list(keys), Survey(**entry.arrays)
    read: list[Path] = []

    def shots() -> Iterable[Shot]:
        for path, shot in each_readable(_as_one_shot, list(keys), paths[0].parent.name, failed):
            read.append(path)
            yield shot

    survey = Survey.of(shots())
    if read and len(read) == len(keys):  # otherwise the failures must be found again next time
        store.put(key, Entry(vars(survey)))
    return read, survey


def _as_one_shot(path: Path) -> Shot:
    source = Source(path)
    (shot,) = find_shots(Video(source, rough=True), detect=False)
    if source.damage:
        warn(f"{path}: {source.damage}")
    return shot
