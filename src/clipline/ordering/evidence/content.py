"""All that can be seen and heard of a pile: its repeats, and the odds of its candidate links.

Clips that are settled at both edges lie inside a run. Their ends are not read, unless a repeat puts the run in doubt.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from clipline.cache.shelf import Shelf
from clipline.cache.store import Store
from clipline.media.clip import Clip
from clipline.media.segments import Reader
from clipline.ordering import tuning
from clipline.ordering.ends import Form, read_ends
from clipline.ordering.evidence import seams
from clipline.ordering.evidence.edges import settled_links
from clipline.ordering.evidence.habits import habit_odds
from clipline.ordering.evidence.neighbours import candidate_pairs
from clipline.ordering.evidence.repeats import Footage, Repeats, find_repeats
from clipline.ordering.evidence.seams import Description
from clipline.ordering.glances import Glance
from clipline.ordering.model import Model
from clipline.ordering.networks import link_odds
from clipline.ordering.solver import paths_of, probabilities
from clipline.work import parallel_map, track

DESCRIPTIONS_IN_MEMORY = 1000  # of about 0.6 MB each

Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Content:
    """Clips are numbered by their place in the list that it was gathered from."""

    copy_of: np.ndarray  # for each clip, the one that holds all of it; itself for a clip that is kept
    offset_seconds: np.ndarray  # of an excerpt in that clip; NaN for others
    still: np.ndarray  # (clips, 2): whether nothing moves at the head, and at the tail
    damaged: np.ndarray  # whether damage was met at its ends
    versions: np.ndarray  # (pairs, 2): clips that show the same footage in part, and do not follow one another
    pairs: np.ndarray  # (links, 2): the clips before and after
    odds: np.ndarray  # (links, 2): that the two touch or overlap, and that there is a gap between them
    overlap_seconds: np.ndarray  # to trim at each link; NaN where no overlap was seen

    @classmethod
    def unseen(cls, count: int) -> Content:
        """Of clips that nothing is known about."""
        return cls(
            copy_of=np.arange(count),
            offset_seconds=np.full(count, np.nan),
            still=np.zeros((count, 2), bool),
            damaged=np.zeros(count, bool),
            versions=_table([]),
            pairs=_table([]),
            odds=np.zeros((0, 2)),
            overlap_seconds=np.zeros(0),
        )

    @property
    def kept(self) -> list[int]:
        return np.flatnonzero(self.copy_of == np.arange(len(self.copy_of))).tolist()


@dataclass(frozen=True)
class _Runs:
    """What is known before any seam is measured."""

    settled: dict[int, int]
    repeats: Repeats
    opened: list[int]  # the clips whose ends were read
    damaged: list[int]
    forms: list[Form]


def gather(
    clips: Sequence[Clip],
    glances: Sequence[Glance],
    timed: dict[int, int],
    model: Model,
    store: Store,
    *,
    excerpts: bool,
) -> tuple[Content, list[Form]]:
    """`timed` has each clip's successor where timestamps settle it."""
    settled = {} if excerpts else settled_links(glances, timed)
    runs = _find_runs(clips, [glance.form for glance in glances], settled, store, excerpts=excerpts)
    repeats = runs.repeats
    content = Content.unseen(len(clips))
    content.damaged[runs.damaged] = True
    for clip, (original, offset_seconds) in repeats.copies.items():
        content.copy_of[clip] = original
        content.offset_seconds[clip] = np.nan if offset_seconds is None else offset_seconds

    def describe(clip: int) -> tuple[int, Description]:
        description = Description.of(read_ends(Reader(clips[clip]), store))
        content.still[clip] = description.cues.head.picture.still, description.cues.tail.picture.still
        return clip, description

    compared = [clip for clip in runs.opened if clip not in repeats.copies]
    descriptions = track(parallel_map(describe, compared), "Describing ends", len(compared))
    with closing(Shelf(descriptions, in_memory=DESCRIPTIONS_IN_MEMORY)) as described:
        odds = _measure(described, content.kept, runs.settled, repeats, model)
    content = replace(
        content,
        versions=_table(sorted(repeats.versions - repeats.overlaps.keys())),
        pairs=_table(list(odds)),
        odds=np.array(list(odds.values())).reshape(-1, 2),
        overlap_seconds=np.array([repeats.overlaps.get(pair, np.nan) for pair in odds], float),
    )
    return content, runs.forms


def _find_runs(
    clips: Sequence[Clip], forms: list[Form], settled: dict[int, int], store: Store, *, excerpts: bool
) -> _Runs:
    if settled and len(settled) == len(clips) - 1:
        return _Runs(settled, Repeats(), [], [], forms)
    footage = [Footage(number, clip, forms[number].seconds, store) for number, clip in enumerate(clips)]
    while True:
        runs = paths_of(settled, range(len(clips)))
        opened = sorted({clip for run in runs for clip in (run[0], run[-1])})
        read = track(parallel_map(lambda clip: footage[clip].ends, opened), "Reading ends", len(opened))
        ends = dict(zip(opened, read, strict=True))
        repeats = find_repeats(footage, opened, settled, everywhere=excerpts)
        if not (doubted := _in_repeated_runs(runs, repeats)):
            break
        settled = {before: after for before, after in settled.items() if before not in doubted}
    # Black bars are measured with the ends, so the clips inside a run take those of its first.
    for run in runs:
        for clip in run:
            forms[clip] = ends[clip].form if clip in ends else replace(ends[run[0]].form, seconds=forms[clip].seconds)
    return _Runs(settled, repeats, opened, [clip for clip in opened if ends[clip].damaged], forms)


def _in_repeated_runs(runs: Sequence[list[int]], repeats: Repeats) -> set[int]:
    """The clips of each run that shares footage with another, in any way but an overlap of their open ends."""
    firsts, lasts = {run[0] for run in runs}, {run[-1] for run in runs}
    between_runs = {(before, after) for before, after in repeats.overlaps if before in lasts and after in firsts}
    repeated = {*repeats.copies, *chain.from_iterable(repeats.versions - between_runs)}
    return {clip for run in runs if len(run) > 1 and not repeated.isdisjoint(run) for clip in run}


def _measure(
    described: Mapping[int, Description], kept: list[int], settled: Mapping[int, int], repeats: Repeats, model: Model
) -> dict[Pair, np.ndarray]:
    """For each candidate link, its odds of touching and of a gap."""
    rows: dict[Pair, np.ndarray] = {}
    certain = dict.fromkeys(settled.items(), np.array([tuning.SETTLED_ODDS, tuning.NEVER]))

    def add(candidates: Iterable[Pair]) -> dict[Pair, np.ndarray]:
        new = sorted(set(candidates) - rows.keys())
        for before, after in track(new, "Comparing ends", len(new)):
            rows[before, after] = seams.measure(described[before], described[after])
        return _odds(rows, repeats, model) | certain

    odds = add(candidate_pairs(described, list(described), list(described)) | repeats.overlaps.keys())
    if rows and (more := _between_open_ends(described, kept, odds) - rows.keys()):
        odds = add(more)
    return odds


def _odds(rows: Mapping[Pair, np.ndarray], repeats: Repeats, model: Model) -> dict[Pair, np.ndarray]:
    if not rows:
        return {}
    odds = link_odds(model, _table(list(rows)), np.stack(list(rows.values()))).astype(float)
    for row, (before, after) in enumerate(rows):
        if (before, after) in repeats.overlaps:
            odds[row, 0] = max(0, odds[row, 0]) + tuning.OVERLAP_ODDS
        elif not repeats.versions.isdisjoint([(before, after), (after, before)]):
            odds[row] -= tuning.OVERLAP_ODDS
    return dict(zip(rows, odds, strict=True))


def _between_open_ends(
    described: Mapping[int, Description], kept: list[int], by_pair: Mapping[Pair, np.ndarray]
) -> set[Pair]:
    """The first search misses some joins, such as those at a hard cut. Among fewer ends it finds more."""
    pairs, odds = _table(list(by_pair)), np.array(list(by_pair.values()))
    odds += habit_odds(pairs, odds, dict.fromkeys(kept, 0.0))
    sure = pairs[probabilities(pairs, np.logaddexp(*odds.T)) > tuning.SURE]
    tails, heads = (sorted(set(described) - set(taken.tolist())) for taken in sure.T)
    return candidate_pairs(described, tails, heads, all_up_to=tuning.MAX_OPEN_ENDS)


def _table(pairs: Sequence[Pair]) -> np.ndarray:
    return np.array(pairs, np.int64).reshape(-1, 2)
