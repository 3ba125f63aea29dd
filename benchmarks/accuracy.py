"""`clipline.order` on the scenes of a list, beside chance and the pixel baseline.

python benchmarks/accuracy.py SCENES SPLIT FOLDER [KIND...]

Each span is encoded into a file of its own in FOLDER, once, at a random quality and under a name that says nothing.
"""

import math
import sys
from collections import defaultdict
from functools import cache
from itertools import pairwise, permutations
from pathlib import Path

import av
import numpy as np

import clipline
from clipline.files.digests import digest
from clipline.media.container import Source
from clipline.media.recode import recode
from clipline.work import parallel_map


@cache
def edge_frames(file):
    with av.open(file) as container:
        first, *_, last = list(container.decode(video=0)) * 2
    return [frame.reformat(32, 32, "rgb24", interpolation="AREA").to_ndarray() / 255 for frame in (first, last)]


def by_pixels(files):
    """What a user could script: the order whose last frames are most like the next first frames."""
    cost = {
        (a, b): math.log(np.abs(edge_frames(a)[1] - edge_frames(b)[0]).mean() + 1e-3) for a, b in permutations(files, 2)
    }
    return list(min(permutations(sorted(files)), key=lambda order: sum(map(cost.get, pairwise(order)))))


def main(scenes, split, folder, *kinds):
    def file_of(clip):
        file = Path(folder, f"{digest(clip.path.name, clip.span_seconds)}.mp4")
        if not file.exists():
            file.write_bytes(recode(Source(clip.path), *clip.span_seconds))
        return file

    Path(folder).mkdir(exist_ok=True)
    chosen = [scene for scene in clipline.datasets.read_scenes(scenes).split(split) if not kinds or scene.kind in kinds]
    clips = list({clip for scene in chosen for clip in scene.clips})
    files = dict(zip(clips, parallel_map(file_of, clips), strict=True))
    marks = defaultdict(list)
    for scene in chosen:
        true = [files[clip] for clip in scene.clips]
        chance = 1 / math.factorial(len(true))
        marks[scene.kind].append((chance, by_pixels(true) == true, clipline.order(sorted(true)).paths == true))
    print("| Kind | Scenes | Chance | Baseline | clipline |")
    for kind, rows in sorted(marks.items()):
        print(f"| `{kind}` | {len(rows)} |", " | ".join(f"{100 * share:.1f}" for share in np.mean(rows, 0)), "|")


if __name__ == "__main__":
    main(*sys.argv[1:])
