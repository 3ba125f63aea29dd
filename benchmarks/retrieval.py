"""Nearest-neighbour accuracy of embeddings on an action benchmark's splits, and the speed of searching.

python benchmarks/retrieval.py VIDEOS SPLITS [VECTOR...]

A VECTOR is `mean` for the default, a backbone such as R=microsoft/xclip-base-patch32, or a model. A model is shown
beside the mean of the very features that it reads.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import milliseconds

from clipline import load_model
from clipline.datasets.actions import read_splits
from clipline.embeddings import Embeddings, embed_clips
from clipline.precedence.backbones import extractor_for


def accuracies(found, splits):
    rows = {Path(path): row for row, path in enumerate(found.paths)}
    for split in splits:
        known = Embeddings(
            [v.label for v in split.train], found.vectors[[rows[v.path] for v in split.train]], found.origin
        )
        yield 100 * np.mean([known.nearest(found.vectors[rows[v.path]], 1)[0].path.name == v.label for v in split.test])


def embedded(videos, vector):
    modality, _, backbone = vector.partition("=")
    if backbone:
        return embed_clips(videos, backbones={modality: backbone})
    return embed_clips(videos, model=None if vector == "mean" else vector)


def mean_of_inputs(learned, model):
    extractor = extractor_for(load_model(model), "int8")
    means = [extractor(path).joined().mean(0) for path in learned.paths]
    return Embeddings(learned.paths, np.stack(means), learned.origin)


def main(videos, lists, *choices):
    splits = read_splits(videos, lists).splits

    def report(name, found):
        scores = list(accuracies(found, splits))
        print(f"{name}, {found.vectors.shape[1]} values: {np.round(scores, 1)}, mean {np.mean(scores):.1f}", flush=True)

    for choice in choices or ["mean"]:
        found = embedded(videos, choice)
        report(choice, found)
        if found.origin.model_digest:
            report("  the mean of its inputs", mean_of_inputs(found, choice))

    vectors = np.random.default_rng(0).standard_normal((100_000, 2048), np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        Embeddings(np.arange(len(vectors)), vectors, found.origin).save(file := Path(scratch, "e.npz"))
        loaded = Embeddings.load(file)
        for name, call in {
            "one NumPy product": lambda: vectors @ vectors[0],
            "search": lambda: loaded.nearest(vectors[0]),
            "opening the file and searching": lambda: Embeddings.load(file).nearest(vectors[0]),
        }.items():
            print(f"{name}: {milliseconds(call, 20):.1f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
