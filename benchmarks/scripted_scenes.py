"""Writes a scene list of UCF101 videos, whose footage follows a script. Splits follow the official split 1.

python benchmarks/scripted_scenes.py VIDEOS SCENES

VIDEOS has a folder for each class. A scene is three clips, one from each third of a video.
"""

import random
import sys
from pathlib import Path

import av

from clipline.datasets import Clip, Scene, write_scenes

SCENES_PER_VIDEO = 3
LAST_TEST_GROUP, LAST_VALIDATION_GROUP = 7, 10
MIN_VIDEO_SECONDS, MAX_CLIP_SECONDS = 2.4, 2


def scenes_of(video, rng):
    with av.open(video) as container:
        seconds = container.duration / av.time_base - 0.1
    if seconds <= MIN_VIDEO_SECONDS:
        return
    _, action, group, _ = video.stem.split("_")
    number = int(group.removeprefix("g"))
    split = "test" if number <= LAST_TEST_GROUP else "validation" if number <= LAST_VALIDATION_GROUP else "train"
    length = min(MAX_CLIP_SECONDS, seconds / 4)
    for _ in range(SCENES_PER_VIDEO):
        starts = [third * seconds / 3 + rng.uniform(0, seconds / 3 - length) for third in range(3)]
        clips = [Clip(video, span_seconds=(round(start, 2), round(start + length, 2))) for start in starts]
        yield Scene(clips, source=f"{action} {group}", split=split, kind=action)


def main(videos, out):
    rng = random.Random(0)
    write_scenes(out, [scene for video in sorted(Path(videos).glob("*/*")) for scene in scenes_of(video, rng)])


if __name__ == "__main__":
    main(*sys.argv[1:])
