"""Clips that are stretches of one stream make one part of a video, but are still accounted for one by one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from clipline.export.cuts import Cut
from clipline.media.clocks import MPEG_WRAP_SECONDS
from clipline.media.container import Source
from clipline.media.runs import sources_of
from clipline.media.timing import is_steady, timing_of
from clipline.media.video import Video
from clipline.ordering import Duplicate

MAX_GROUP_SECONDS = 30.0  # the most that is lost at a cut when each side is read alone


@dataclass(frozen=True)
class Run:
    cuts: list[Cut]
    source: Source
    seconds: float
    offsets_seconds: list[float]  # where each clip starts in it


def runs_of(cuts: Sequence[Cut]) -> list[Run]:
    runs = []
    taken = 0
    for count, source in sources_of([cut.path for cut in cuts]):
        own = list(cuts[taken : taken + count])
        taken += count
        offsets = _offsets(own)
        if count == 1 or is_steady([cut.path for cut in own]):
            seconds = offsets[-1] + own[-1].seconds
        else:
            seconds = Video(source, hurried=True).last_frame().end_seconds
        runs.append(Run(own, source, seconds, [min(offset, seconds) for offset in offsets]))
    return runs


def as_excerpts(runs: Sequence[Run]) -> list[Duplicate]:
    """The later clips of each run as lying inside its first, which is how their subtitles find their place."""
    return [
        Duplicate(cut.path, run.cuts[0].path, offset)
        for run in runs
        for cut, offset in zip(run.cuts[1:], run.offsets_seconds[1:], strict=True)
    ]


def _offsets(cuts: list[Cut]) -> list[float]:
    offsets = [0.0]
    for before, after in pairwise(cuts):
        step = (_origin_seconds(after.path) - _origin_seconds(before.path)) % MPEG_WRAP_SECONDS
        has_leap = abs(step - before.seconds) > MAX_GROUP_SECONDS
        offsets.append(offsets[-1] + (before.seconds if has_leap else step))
    return offsets


def _origin_seconds(path: Path) -> float:
    timing = timing_of(path)
    return timing.shown[0] if timing else Video(Source(path)).origin_seconds
