"""All that can be seen and heard of a pile: its repeats, and the odds of its candidate links.

It is stored whole, so that the same clips are solved again with no cue measured and no network run.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from clipline.cache.store import Entry, Store
from clipline.files.digests import content_digest, digest
from clipline.media.clip import Clip
from clipline.ordering import tuning
from clipline.ordering.ends import Ends
from clipline.ordering.evidence import seams
from clipline.ordering.evidence.habits import habit_odds
from clipline.ordering.evidence.neighbours import candidate_pairs
from clipline.ordering.evidence.repeats import Footage, Repeats, find_repeats
from clipline.ordering.evidence.seams import Description
from clipline.ordering.model import Model
from clipline.ordering.networks import link_odds
from clipline.ordering.solver import probabilities
from clipline.work import parallel_map, track

Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Content:
    """Clips are numbered by their place in the list that it was gathered from."""

    copy_of: np.ndarray  # for each clip, the one that holds all of it; itself for a clip that is kept
    offset_seconds: np.ndarray  # of an excerpt in that clip; NaN for others
    still: np.ndarray  # (clips, 2): whether nothing moves at the head, and at the tail
    versions: np.ndarray  # (pairs, 2): clips that show the same footage in part, and do not follow one another
    pairs: np.ndarray  # (links, 2): the clips before and after
    odds: np.ndarray  # (links, 2): that the two touch or overlap, and that there is a gap between them
    overlap_seconds: np.ndarray  # to trim at each link; NaN where no overlap was seen

    @property
    def kept(self) -> list[int]:
        return np.flatnonzero(self.copy_of == np.arange(len(self.copy_of))).tolist()


def gather(clips: Sequence[Clip], ends: Sequence[Ends], model: Model, store: Store, *, excerpts: bool) -> Content:
    settings = _code_digest(), model.digest, model.settings, excerpts
    key = digest("content", settings, [(end.digest, end.content_key) for end in ends])
    if entry := store.get(key):
        return Content(**entry.arrays)
    footage = (Footage(number, clip, ends[number], store) for number, clip in enumerate(clips))
    repeats = find_repeats(list(footage), everywhere=excerpts)
    content = _measure(list(parallel_map(Description.of, ends)), repeats, model)
    store.put(key, Entry({field.name: getattr(content, field.name) for field in fields(content)}))
    return content


def _measure(described: list[Description], repeats: Repeats, model: Model) -> Content:
    kept = {number: clip for number, clip in enumerate(described) if number not in repeats.copies}
    rows: dict[Pair, np.ndarray] = {}

    def add(candidates: Iterable[Pair]) -> tuple[np.ndarray, np.ndarray]:
        new = sorted(set(candidates) - rows.keys())
        for before, after in track(new, "Comparing ends", len(new)):
            rows[before, after] = seams.measure(kept[before], kept[after])
        return _odds(rows, repeats, model)

    pairs, odds = add(candidate_pairs(kept, kept) | repeats.overlaps.keys())
    if more := _between_open_ends(kept, pairs, odds) - rows.keys():
        pairs, odds = add(more)
    copies = [repeats.copies.get(number, (number, None)) for number in range(len(described))]
    return Content(
        copy_of=np.array([original for original, _ in copies]),
        offset_seconds=np.array([offset for _, offset in copies], float),
        still=np.array([(clip.cues.head.picture.still, clip.cues.tail.picture.still) for clip in described]),
        versions=_table(sorted(repeats.versions - repeats.overlaps.keys())),
        pairs=pairs,
        odds=odds,
        overlap_seconds=np.array([repeats.overlaps.get(pair, np.nan) for pair in rows], float),
    )


def _odds(rows: Mapping[Pair, np.ndarray], repeats: Repeats, model: Model) -> tuple[np.ndarray, np.ndarray]:
    pairs = _table(list(rows))
    if not rows:
        return pairs, np.zeros((0, 2))
    odds = link_odds(model, pairs, np.stack(list(rows.values()))).astype(float)
    for row, (before, after) in enumerate(rows):
        if (before, after) in repeats.overlaps:
            odds[row, 0] = max(0, odds[row, 0]) + tuning.OVERLAP_ODDS
        elif not repeats.versions.isdisjoint([(before, after), (after, before)]):
            odds[row] -= tuning.OVERLAP_ODDS
    return pairs, odds


def _between_open_ends(clips: Mapping[int, Description], pairs: np.ndarray, odds: np.ndarray) -> set[Pair]:
    """The first search misses some joins, such as those at a hard cut. Among fewer ends it finds more."""
    odds = odds + habit_odds(pairs, odds, dict.fromkeys(clips, 0.0))
    sure = pairs[probabilities(pairs, np.logaddexp(*odds.T)) > tuning.SURE]
    tails, heads = ({clip: clips[clip] for clip in sorted(clips.keys() - taken.tolist())} for taken in sure.T)
    return candidate_pairs(tails, heads, all_up_to=tuning.MAX_OPEN_ENDS)


@cache
def _code_digest() -> str:
    """What is stored depends on this package's code and constants, and on the shipped link network."""
    package = Path(__file__).parent.parent
    return digest([content_digest(file) for file in sorted(package.rglob("*")) if file.suffix in (".py", ".onnx")])


def _table(pairs: Sequence[Pair]) -> np.ndarray:
    return np.array(pairs, np.int64).reshape(-1, 2)
