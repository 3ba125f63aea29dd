"""Fit the regressions that grouping uses, from a folder of the videos that default_footage.md lists.

python scripts/fit_grouping.py FOOTAGE

Videos whose names start with the same word come from one source, and are not taken for different recordings.
"""

import random
import sys
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

import msgspec
import numpy as np
from sklearn.linear_model import LogisticRegression

from clipline.cache.store import Store
from clipline.media.clip import Clip
from clipline.media.container import Source
from clipline.media.discover import find_clips
from clipline.media.segments import Reader
from clipline.media.video import Video
from clipline.ordering import cues
from clipline.ordering.cues import ClipCues
from clipline.ordering.ends import read_ends
from clipline.ordering.grouping import likeness
from clipline.work import parallel_map, small_matrices

PAIRS = 6000
GAP_SECONDS = 0.5, 12


def cut(video, rng):
    """Touching pieces. A short video is cut several times over."""
    seconds, runs = Video(Source(video)).stated_seconds - 0.2, []
    for _ in range(max(1, min(3, round(90 / seconds)))):
        times = [round(rng.uniform(0, 0.5), 3)]
        while (end := round(times[-1] + rng.uniform(2, 5), 3)) < seconds:
            times.append(end)
        runs.append([Clip(video, span) for span in pairwise(times)])
    return runs


def rough(head, rng):
    """The head as a split without re-encoding leaves it: the first packet of sound is lost, or fades in."""
    sound, packet = head.sound.astype(np.float32), rng.choice([340, 370, 740])
    if len(sound) and rng.random() < 0.5:
        sound[:packet] *= np.linspace(0, 1, packet)
        return replace(head, sound=sound)
    return replace(head, sound=sound[rng.randrange(packet) :])


def fit(together, *others, strength):
    rows = np.array([*together, *(row for some in others for row in some)])
    mean, spread = np.nanmean(rows, 0), np.nanstd(rows, 0)
    scaled = likeness.Regression(mean, spread, np.ones(len(mean)), 0).terms(rows)
    shares = [1 / len(together)] * len(together) + [1 / len(others) / len(some) for some in others for _ in some]
    fitted = LogisticRegression(C=strength, max_iter=500).fit(scaled, np.arange(len(rows)) < len(together), shares)
    values = ([round(float(value), 4) for value in array] for array in (mean, spread, fitted.coef_[0]))
    return likeness.Regression(*values, round(float(fitted.intercept_[0]), 4))


@small_matrices()
def main(folder):
    rng, store = random.Random(0), Store()
    runs = [run for video in find_clips(folder) for run in cut(video, rng)]
    clips = [clip for run in runs for clip in run]
    ends = list(parallel_map(lambda clip: read_ends(Reader(clip), store), clips))
    roughened = {clip: cues.EndCues(rough(end.head, rng)) for clip, end in zip(clips, ends, strict=True)}
    described = {clip: (likeness.Looks(end), ClipCues.of(end)) for clip, end in zip(clips, ends, strict=True)}
    sources = defaultdict(list)
    for clip in clips:
        sources[clip.path.name.partition("_")[0]].append(clip)

    def drawn():  # a long film counts for more than a short clip, but not in proportion
        return rng.choice(rng.choices(list(sources.values()), [len(some) ** 0.3 for some in sources.values()])[0])

    def soon_after(a):
        gaps = ((b, b.span_seconds[0] - a.span_seconds[1]) for b in clips if b.path == a.path)
        return [b for b, gap in gaps if GAP_SECONDS[0] < gap < GAP_SECONDS[1]]

    near = [(a, rng.choice(later)) for _ in range(PAIRS) if (later := soon_after(a := drawn()))]
    strangers = [(drawn(), drawn()) for _ in range(3 * PAIRS)]
    strangers = [(a, b) for a, b in strangers if a.path.name.partition("_")[0] != b.path.name.partition("_")[0]]
    touching = [pair for run in runs for pair in pairwise(run)]

    def looks(pairs):
        return [likeness.compare(described[a], described[b]) for a, b in pairs]

    def sounds(pairs, heads):
        seams = ((described[a][1].tail, heads[b]) for a, b in pairs)
        return [cues.measure(tail, head, likeness.FLOW_CUES) for tail, head in seams if tail.audible and head.audible]

    weights = likeness.Weights(
        kinship=fit(looks(near), looks(strangers), strength=50),
        flows=[
            fit(*(sounds(pairs, heads) for pairs in (touching, near, strangers)), strength=300)
            for heads in ({clip: sides.head for clip, (_, sides) in described.items()}, roughened)
        ],
    )
    likeness.WEIGHTS_FILE.write_bytes(msgspec.json.encode(weights) + b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
