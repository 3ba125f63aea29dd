"""The links that a stream's timestamps settle. Only a few of its joins are looked at."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from clipline.cache.store import Store
from clipline.errors import ClipError
from clipline.media.clip import Clip
from clipline.media.clocks import MPEG_WRAP_SECONDS, Reading
from clipline.media.timing import TOUCHING_SECONDS, Timing, timing_of
from clipline.ordering import tuning
from clipline.ordering.evidence.clocks import unwrapped
from clipline.ordering.evidence.edges import jumps
from clipline.ordering.evidence.readings import Stated
from clipline.ordering.glances import Glance, read_glance
from clipline.work import parallel_map, track

Link = tuple[Path, Path]


@dataclass(frozen=True)
class Streams:
    """A segment that is settled at both edges need not be opened again. What that would tell is here."""

    successor: dict[Path, Path] = field(default_factory=dict)
    glances: dict[Path, Glance] = field(default_factory=dict)
    stated: dict[Path, Stated] = field(default_factory=dict)


def streams_in(files: Sequence[Path], store: Store) -> Streams:
    streams = Streams()
    for timings in _by_headers(files):
        links = _touching(timings)
        if not links or not (glance := _borne_out(links, store)):
            continue
        streams.successor.update(links)
        is_whole_pile = len(links) == len(files) - 1  # so that nothing can come before or after it
        for file in timings if is_whole_pile else dict(links).keys() & {after for _, after in links}:
            timing = timings[file]
            streams.glances[file] = Glance.unseen(replace(glance.form, seconds=timing.seconds), timing)
            streams.stated[file] = Stated({"stream": _reading(timing)})
    return streams


def _by_headers(files: Sequence[Path]) -> Iterator[dict[Path, Timing]]:
    """Each large set of segments that are encoded alike."""
    if len(files) < tuning.MIN_STREAM_SEGMENTS:
        return
    sets: dict[object, dict[Path, Timing]] = defaultdict(dict)
    timings = track(parallel_map(timing_of, files), "Reading timestamps", len(files))
    for timing, file in zip(timings, files, strict=True):
        if timing:
            sets[timing.headers][file] = timing
    yield from (alike for alike in sets.values() if len(alike) >= tuning.MIN_STREAM_SEGMENTS)


def _reading(timing: Timing) -> Reading:
    if timing.stored:
        return Reading(timing.shown[0] % MPEG_WRAP_SECONDS, TOUCHING_SECONDS, MPEG_WRAP_SECONDS)
    return Reading(timing.shown[0], TOUCHING_SECONDS)


def _touching(timings: Mapping[Path, Timing]) -> list[Link]:
    """In the order of time. There are none if these may be several streams, which often start alike."""
    files = list(timings)
    starts = unwrapped([_reading(timing) for timing in timings.values()])
    ends = starts + [timing.seconds for timing in timings.values()]
    begun = np.searchsorted(np.sort(starts), ends - tuning.JITTER_SECONDS)
    over = np.searchsorted(np.sort(ends), starts + tuning.JITTER_SECONDS, "right")
    has_rival = begun - over != 1
    links = [
        (files[before], files[after])
        for before, after in pairwise(starts.argsort())
        if abs(starts[after] - ends[before]) < tuning.JITTER_SECONDS and not (has_rival[before] or has_rival[after])
    ]
    is_one_stream = has_rival.mean() <= tuning.MAX_RIVALLED_SHARE and len(links) >= len(files) / 2
    return links if is_one_stream else []


def _borne_out(links: list[Link], store: Store) -> Glance | None:
    """One of the segments, if the picture goes on at two of three joins. At one, a film may well have a cut."""
    smooth = []
    for share in 0.5, 0.2, 0.8:
        try:
            before, after = parallel_map(lambda file: read_glance(Clip(file), store), links[int(share * len(links))])
        except ClipError:
            return None
        if before.is_whole and after.is_whole and not jumps(before, after):
            smooth.append(before)
        if len(smooth) == 2:
            return smooth[0]
    return None
