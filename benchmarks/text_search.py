"""How many of the top 20 clips for a phrase are of the phrase's class, on five classes of UCF101.

python benchmarks/text_search.py VIDEOS SPLITS

The baseline ranks the same moments by the phrase's own vector.
"""

import sys
from functools import partial

import numpy as np

from clipline.datasets.actions import read_splits
from clipline.embeddings import embed_clips, search_text
from clipline.features.loaded import LoadedBackbone
from clipline.features.registry import XCLIP, get_backbone

TOP = 20
# The first of each is the class's name.
PHRASES = {
    "CricketBowling": [
        "cricket bowling",
        "a bowler bowling in cricket",
        "a cricket bowler",
        "a man runs up and bowls a cricket ball",
    ],
    "CricketShot": [
        "cricket shot",
        "a batsman hitting a cricket ball",
        "a cricket batsman",
        "a man swings a cricket bat",
    ],
    "PizzaTossing": ["pizza tossing", "someone tossing pizza dough", "a pizza maker", "a cook spins dough in the air"],
    "PlayingCello": ["playing cello", "someone playing the cello", "a cellist", "a musician bows a cello"],
    "PlayingSitar": ["playing sitar", "someone playing the sitar", "a sitar player", "a musician plucks a sitar"],
}


def baseline(phrase, among, top):
    encoder = get_backbone(XCLIP).text
    return among.nearest_moments(LoadedBackbone(encoder, None, "fp32", "cpu")(encoder.reads.rows_of([phrase])), top)


def percent_right(hits, label, videos):
    labels = {video.path: video.label for video in videos}
    ranked = [labels[hit.path] for hit in hits if hit.path in labels]
    return 100 * ranked[:TOP].count(label) / TOP


def main(videos, lists):
    splits = read_splits(videos, lists).splits
    found = embed_clips(videos, backbones={"R": XCLIP})
    collections = {"all videos": [splits[0].train + splits[0].test], "test splits": [split.test for split in splits]}
    for search in baseline, search_text:
        rank = partial(search, among=found, top=len(found.paths))
        hits = {label: list(map(rank, phrases)) for label, phrases in PHRASES.items()}
        for name, parts in collections.items():
            scores = np.mean(
                [[[percent_right(one, label, part) for one in hits[label]] for label in hits] for part in parts], axis=0
            )
            print(
                f"{search.__name__}, {name}: {scores[:, 0].mean():.1f} by class names, {scores.mean():.1f} by all "
                f"phrases; for each class {scores.mean(1).round()}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
