"""All that the ends of a set of clips say about their order and their recordings.

It is stored whole, so that the same clips are solved again, with or without corrections, with no cue measured and no
network run.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import permutations

import numpy as np

from clipline.cache.store import Entry, Store
from clipline.files.digests import content_digest, digest
from clipline.media.clip import Clip
from clipline.ordering import cues, neighbours
from clipline.ordering.cues import ClipCues, picture
from clipline.ordering.ends import Ends
from clipline.ordering.grouping import likeness
from clipline.ordering.model import Model
from clipline.ordering.networks import seam_scores
from clipline.ordering.repeats import Footage, Repeats, find_repeats
from clipline.work import parallel_map, track

VERSION = 5
# Up to this many clips every pair is measured. Past it, only those that a quick search finds likely.
MAX_ALL_PAIRS = 32
NEAREST_PALETTES = 16
MIN_FLOW_ODDS = 2.0
PROOF = 12.0  # what footage shown twice adds to a seam's log-odds


@dataclass(frozen=True, eq=False)
class Evidence:
    """Clips are numbered by their place in the list that it was gathered from."""

    copy_of: np.ndarray  # for each clip, the one that holds all of it; itself for a clip that is kept
    offset_seconds: np.ndarray  # of an excerpt in that clip; NaN for others
    still: np.ndarray  # (clips, 2): whether nothing moves at the head, and at the tail
    seams: np.ndarray  # (pairs, 2): the clips before and after
    scores: np.ndarray  # of each seam
    overlap_seconds: np.ndarray
    unbroken: np.ndarray  # whether the picture or the sound plainly runs on there
    kin: np.ndarray  # (pairs, 2)
    kinship: np.ndarray  # log-odds
    forks: np.ndarray  # (pairs, 2): clips that show the same footage in part


def gather(clips: Sequence[Clip], ends: list[Ends], model: Model, store: Store, *, excerpts: bool) -> Evidence:
    """Empties `ends` as it goes, since they are large."""
    seam = model if model.settings.architecture.cues else None
    settings = VERSION, model.digest, model.settings.seam_weight, content_digest(likeness.WEIGHTS_FILE), excerpts
    key = digest("evidence", settings, [(end.digest, end.content_key) for end in ends])
    if entry := store.get(key):
        return Evidence(**entry.arrays)
    footage = [Footage(number, clip, ends[number], store) for number, clip in enumerate(clips)]
    repeats = find_repeats(footage, everywhere=excerpts)
    del footage
    ends.reverse()
    described = parallel_map(lambda end: (likeness.Looks(end), ClipCues.of(end)), (ends.pop() for _ in clips))
    evidence = _measure(list(described), seam, repeats)
    store.put(key, Entry({field.name: getattr(evidence, field.name) for field in fields(evidence)}))
    return evidence


def _measure(described: list[tuple[likeness.Looks, ClipCues]], seam: Model | None, repeats: Repeats) -> Evidence:
    sides = [both for _, both in described]
    kept = [index for index in range(len(sides)) if index not in repeats.copies]
    overlaps = repeats.overlaps
    if len(kept) <= MAX_ALL_PAIRS:
        pairs = alike = set(permutations(kept, 2))
    else:
        pairs = neighbours.candidate_pairs({i: sides[i].tail for i in kept}, {i: sides[i].head for i in kept})
        palettes = {index: described[index][0].palette for index in kept}
        alike = pairs | neighbours.nearest(palettes, palettes, NEAREST_PALETTES)
    seams, kin = sorted(pairs | overlaps.keys()), sorted({(min(pair), max(pair)) for pair in alike})

    rows = np.zeros((len(seams), sum(cues.sizes(cues.CUES))), np.float32)
    for row, (a, b) in enumerate(track(seams, "Comparing ends", len(seams))):
        rows[row] = cues.measure(sides[a].tail, sides[b].head, cues.CUES)
    scores = seam_scores(seam, rows) if seam and seams else np.zeros(len(seams), np.float32)
    flowing = likeness.flow_odds(rows[:, cues.columns(likeness.FLOW_CUES)]) > MIN_FLOW_ODDS
    seconds, unbroken = np.zeros(len(seams)), np.zeros(len(seams), bool)
    for row, (a, b) in enumerate(seams):
        tail, head = sides[a].tail, sides[b].head
        if (a, b) in overlaps:
            seconds[row] = overlaps[a, b]
            scores[row] = max(0, scores[row]) + PROOF
        heard = flowing[row] and tail.audible and head.audible
        unbroken[row] = (a, b) in overlaps or heard or picture.runs_on(tail.picture, head.picture)

    compared = [likeness.compare(described[a], described[b]) for a, b in track(kin, "Comparing looks", len(kin))]
    copies = [repeats.copies.get(index, (index, None)) for index in range(len(sides))]
    return Evidence(
        copy_of=np.array([original for original, _ in copies]),
        offset_seconds=np.array([offset for _, offset in copies], float),
        still=np.array([(both.head.picture.still, both.tail.picture.still) for both in sides]),
        seams=_table(seams),
        scores=scores,
        overlap_seconds=seconds,
        unbroken=unbroken,
        kin=_table(kin),
        kinship=likeness.kinship_odds(np.stack(compared)) if kin else np.zeros(0),
        forks=_table(sorted(repeats.versions)),
    )


def _table(pairs: Sequence[tuple[int, int]]) -> np.ndarray:
    return np.array(pairs, np.int64).reshape(-1, 2)
