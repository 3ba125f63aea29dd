"""A model on a scene list, beside chance and the pixel baseline, with how well its confidences hold.

python benchmarks/accuracy.py SCENES [SPLIT] [MODEL]
"""

import sys
from collections import defaultdict
from itertools import pairwise

import numpy as np

import clipline
from clipline.cache.store import Store
from clipline.media.segments import Reader
from clipline.ordering.ends import read_ends
from clipline.ordering.result import SURE
from clipline.ordering.sequence import solve
from clipline.precedence.network import OrderNetwork
from clipline.training.examples import prepare
from clipline.training.metrics import Scores, mark
from clipline.training.scoring import run_terms

BINS = 10


def pixel_marks(examples):
    """What a user could script: the order whose last frames are most like the next first frames, at 32×32."""
    store, edges, marks = Store(), {}, []
    for example in examples:
        for clip in set(example.scene.clips) - edges.keys():
            ends = read_ends(Reader(clip), store)
            edges[clip] = np.float32([ends.tail.pictures[0], ends.head.pictures[0]]) / 255
        last, first = np.stack([edges[clip] for clip in example.scene.clips], axis=1)
        scores = -np.log(np.abs(last[:, None] - first).mean((2, 3, 4), dtype=float) + 1e-3)
        marks.append(mark(scores, np.zeros_like(scores), np.arange(len(example))))
    return marks


def joins(settings, terms):
    """Each proposed join's confidence, and whether it is right."""
    solution = solve(settings.seam_weight * terms.seams, settings.precedence(terms.violations))
    right = [after == before + 1 for before, after in pairwise(terms.places[solution.order])]
    return list(zip(solution.confidences, right, strict=True))


def calibration_error(confidence, right):
    bins = (confidence * BINS).astype(int).clip(0, BINS - 1)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def report(examples, fitted):
    """`fitted` holds each example's settings and terms."""
    by_kind, pixels = defaultdict(list), pixel_marks(examples)
    for index, example in enumerate(examples):
        by_kind[example.scene.kind].append(index)
    print(
        "| Kind | Scenes | Chance | Pixels | clipline | Joins right | Joins sure | Sure and right | Calibration error |"
    )
    print("| ---" * 9 + " |")
    for kind, chosen in [*sorted(by_kind.items()), ("all", range(len(examples)))]:
        ours = Scores.of([fitted[index][1].mark(fitted[index][0]) for index in chosen])
        confidence, right = np.transpose([join for index in chosen for join in joins(*fitted[index])])
        sure, baseline = confidence >= SURE, Scores.of([pixels[index] for index in chosen]).accuracy
        percents = ours.chance, baseline, ours.accuracy, 100 * right.mean(), 100 * sure.mean(), 100 * right[sure].mean()
        cells = (
            kind,
            ours.scenes,
            *(f"{value:.1f}" for value in percents),
            f"{calibration_error(confidence, right):.3f}",
        )
        print("|", " | ".join(map(str, cells)), "|")


def main(scenes, split="test", model="default"):
    model = clipline.load_model(model)
    chosen = clipline.datasets.read_scenes(scenes, max_clips=100).split(split)
    examples = prepare(chosen, None, seam=True).examples
    terms = run_terms(OrderNetwork.of(model), model.settings.architecture, examples)
    report(examples, [(model.settings, scene) for scene in terms])


if __name__ == "__main__":
    main(*sys.argv[1:])
