"""`order` on ever more clips, new and from the store. Needs ffmpeg.

python benchmarks/scale.py VIDEO FOLDER COUNT...

The clips are made in FOLDER once: touching 2 s pieces at 320×180, in recordings of 250 that each show the video through
another window and in other colours.
"""

import json
import random
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from measure import CLIPLINE, ffmpeg, process

PIECES = 250


def cut(video, folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(-(-count // PIECES)):
        if not (folder / f"{number:02}-{PIECES - 1}.mp4").exists():
            rng = random.Random(number)
            window = (
                f"crop=iw/2:ih/2:iw*{rng.random() / 2:.2f}:ih*{rng.random() / 2:.2f},scale=320:180,hue=h={77 * number}"
            )
            sound = f"asetrate={rng.randint(36000, 48000)},aresample=16000"
            keys = "-preset", "ultrafast", "-force_key_frames", "expr:gte(t,2*n_forced)"
            pieces = "-f", "segment", "-segment_time", 2, "-reset_timestamps", 1, folder / f"{number:02}-%03d.mp4"
            ffmpeg("-i", video, "-t", 2 * PIECES, "-vf", window, "-af", sound, "-ac", 1, *keys, *pieces)
    return sorted(clip for clip in folder.glob("*.mp4") if int(clip.stem[3:]) < PIECES)[:count]


def main(video, folder, *counts):
    with tempfile.TemporaryDirectory() as scratch:
        env = {"CLIPLINE_CACHE": scratch}
        process(CLIPLINE, "order", *cut(video, Path(folder), max(map(int, counts)))[-2:], env=env)
        for count in map(int, counts):
            process(CLIPLINE, "cache", "clear", env=env)
            clips = list(map(str, cut(video, Path(folder), count)))
            new, again = (process(CLIPLINE, "order", "--json", *clips, env=env) for _ in range(2))
            true = {(a, b) for a, b in pairwise(clips) if a[:-8] == b[:-8]}
            answer = json.loads(new.output)
            found = {(join["before"], join["after"]) for join in answer["joins"]}
            share, groups = len(true & found) / len(true), len(answer["groups"])
            print(f"{count} clips: {new}; again {again}; {share:.1%} of joins found, in {groups} groups", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
