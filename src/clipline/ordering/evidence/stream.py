"""A pile that is one stream, whose timestamps settle every link. Only a few of its joins are looked at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from clipline.cache.store import Store
from clipline.errors import ClipError
from clipline.media.clip import Clip
from clipline.media.clocks import MPEG_WRAP_SECONDS, Reading
from clipline.media.timing import TOUCHING_SECONDS, Timing, timing_of
from clipline.ordering import tuning
from clipline.ordering.ends import Form
from clipline.ordering.evidence.clocks import unwrapped
from clipline.ordering.evidence.edges import jumps
from clipline.ordering.evidence.readings import Stated
from clipline.ordering.glances import Glance, read_glance
from clipline.work import parallel_map, track


@dataclass(frozen=True)
class Stream:
    """Its segments, in the order of time."""

    files: list[Path]
    forms: list[Form]
    stated: dict[int, Stated]


def one_stream(files: Sequence[Path], store: Store) -> Stream | None:
    """None unless all files are segments with the same headers, no two cover one time, and most of them touch."""
    if len(files) < tuning.MIN_STREAM_SEGMENTS or not (timings := _timings(files)):
        return None
    wraps_seconds = MPEG_WRAP_SECONDS if timings[0].stored else None
    readings = [Reading(timing.shown[0], TOUCHING_SECONDS, wraps_seconds) for timing in timings]
    starts = unwrapped(readings)
    in_time = starts.argsort().tolist()
    gaps = {(a, b): starts[b] - starts[a] - timings[a].seconds for a, b in pairwise(in_time)}
    touching = [(files[a], files[b]) for (a, b), gap in gaps.items() if abs(gap) < tuning.JITTER_SECONDS]
    if min(gaps.values()) < -tuning.JITTER_SECONDS or len(touching) < len(files) / 2:
        return None
    if not (glance := _borne_out(touching, store)):
        return None
    return Stream(
        [files[clip] for clip in in_time],
        [replace(glance.form, seconds=timings[clip].seconds) for clip in in_time],
        {number: Stated({"stream": readings[clip]}) for number, clip in enumerate(in_time)},
    )


def _timings(files: Sequence[Path]) -> list[Timing] | None:
    timings: list[Timing] = []
    for timing in track(parallel_map(timing_of, files), "Reading timestamps", len(files)):
        if timing is None or (timings and timing.headers != timings[0].headers):
            return None
        timings.append(timing)
    return timings


def _borne_out(joins: list[tuple[Path, Path]], store: Store) -> Glance | None:
    """One of the segments, if the picture goes on at two of three joins. At one, a film may well have a cut."""
    smooth = []
    for share in 0.5, 0.2, 0.8:
        try:
            before, after = parallel_map(lambda file: read_glance(Clip(file), store), joins[int(share * len(joins))])
        except ClipError:
            return None
        if before.is_whole and after.is_whole and not jumps(before, after):
            smooth.append(before)
        if len(smooth) == 2:
            return smooth[0]
    return None
