"""Shot detection against the `scenedetect` command and against decoding alone, and its memory. Needs ffmpeg.

python benchmarks/shot_speed.py VIDEO
"""

import csv
import sys
import tempfile
from pathlib import Path

from measure import CLIPLINE, median, process

RUNS = 3
DETECT = """
import sys, pathlib
from clipline.datasets.shots import find_shots
from clipline.media.video import Source, Video
from clipline.work import cores
video = Video(Source(pathlib.Path(sys.argv[1])), threads=max(1, cores() - 1), rough=True)
print(*(round(shot.start_seconds / video.frame_seconds) for shot in find_shots(video)))
"""
DECODE = """
import sys, av
container = av.open(sys.argv[1])
container.streams.video[0].codec_context.thread_type = "AUTO"
for frame in container.decode(video=0): pass
"""


def main(video):
    with tempfile.TemporaryDirectory() as scratch:
        listing = "detect-adaptive", "list-scenes", "--skip-cuts", "--filename", "shots.csv"
        commands = [
            (Path(sys.executable).with_name("scenedetect"), "-q", "-i", video, "-o", scratch, *listing),
            (sys.executable, "-c", DECODE, video),
            (sys.executable, "-c", DETECT, video),
        ]
        theirs, decoding, ours = map(median, zip(*([process(*c) for c in commands] for _ in range(RUNS)), strict=True))
        with Path(scratch, "shots.csv").open() as table:
            their_cuts = {int(row["Start Frame"]) - 1 for row in csv.DictReader(table)} - {0}
        our_cuts = set(map(int, ours.output.split())) - {0}
        print(f"scenedetect: {theirs}\ndecoding alone: {decoding}\nclipline: {ours}")
        print(f"{theirs.seconds / ours.seconds:.2f} times as fast as scenedetect, ", end="")
        print(f"in {ours.seconds / decoding.seconds:.2f} of the time of decoding")
        print(f"cuts: theirs {len(their_cuts)}, ours {len(our_cuts)}, on the same frame {len(their_cuts & our_cuts)}")

        for times in 1, 10:
            looped, env = Path(scratch, f"{times}.mp4"), {"CLIPLINE_CACHE": f"{scratch}/cache"}
            process("ffmpeg", "-nostdin", "-stream_loop", times - 1, "-i", video, "-c", "copy", looped)
            cost = process(CLIPLINE, "dataset", "build", looped, "--out", looped.with_suffix(".jsonl"), env=env)
            print(f"the whole of `dataset build`, on {times} times the length: {cost}")


if __name__ == "__main__":
    main(*sys.argv[1:])
