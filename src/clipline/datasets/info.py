"""The paper's Table 2, for any scene list."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from clipline.datasets.reading import read_scenes
from clipline.datasets.scene_list import SPLITS, Scene, SceneList, distinct_clips, missing_files
from clipline.errors import Failure
from clipline.features import result
from clipline.media.clip import Clip
from clipline.media.container import Source
from clipline.media.discover import Paths
from clipline.media.grid import SEGMENT_FRAMES, slots_before
from clipline.media.video import Video
from clipline.work import each_readable


@dataclass(frozen=True)
class Counts:
    scenes: int
    sources: int
    chance: float  # percent of scenes that a random order gets wholly right
    sizes: dict[int, int]  # scenes, by their number of clips
    segments: dict[int, int]  # clips whose file is there, by their number of segments


@dataclass(frozen=True)
class Info(Counts):
    splits: dict[str, Counts]
    left_out: dict[str, int]
    missing: list[Path]
    failed: list[Failure]


def chance(sizes: Iterable[int]) -> float:
    odds = [1 / math.factorial(size) for size in sizes]
    return 100 * sum(odds) / len(odds)


def describe(scenes: Paths | SceneList) -> Info:
    listing = read_scenes(scenes)
    everything = listing.split("all")
    missing = missing_files(everything)
    failed = list[Failure]()
    absent = set(missing)
    present = [clip for clip in distinct_clips(everything) if clip.path not in absent]
    segments = dict(each_readable(_segments, present, "Measuring clips", failed))

    def count(scenes: list[Scene]) -> Counts:
        sizes = [len(scene.clips) for scene in scenes]
        lengths = Counter(segments[clip] for clip in distinct_clips(scenes) if clip in segments)
        sources = len({scene.source for scene in scenes})
        return Counts(len(scenes), sources, round(chance(sizes), 2), _sorted(Counter(sizes)), _sorted(lengths))

    splits: dict[str, Counts]
    splits = {name: count(some) for name in SPLITS if (some := [s for s in everything if s.split == name])}
    return Info(**vars(count(everything)), splits=splits, left_out=listing.left_out, missing=missing, failed=failed)


def _sorted(counts: Counter[int]) -> dict[int, int]:
    return dict(sorted(counts.items()))


def _segments(clip: Clip) -> int:
    if clip.path.suffix == result.SUFFIX:
        return len(result.Features.load(clip.path).joined())
    if clip.span_seconds:
        seconds = clip.span_seconds[1] - clip.span_seconds[0]
    else:
        video = Video(Source(clip.path))
        seconds = video.counted_seconds or max(frame.end_seconds for frame in video.frames())
    return max(1, math.ceil(slots_before(seconds) / SEGMENT_FRAMES))
