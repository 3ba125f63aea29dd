"""`clipline order` on six new 3 s clips, against the paper's recipe in eager PyTorch. Needs ffmpeg.

python benchmarks/order_speed.py VIDEO [START_SECONDS]
"""

import json
import sys
import tempfile
from pathlib import Path

from measure import CLIPLINE, median, process

RUNS = 3
GAP_SECONDS = {"touching": 0, "7 s apart": 7}


def cut(video, start, gap, folder):
    clips = [folder / f"{index}.mp4" for index in range(6)]
    for index, clip in enumerate(clips):
        span = "-ss", start + index * (3 + gap), "-i", video, "-t", 3
        process("ffmpeg", "-nostdin", "-y", *span, "-vf", "scale=-2:360", "-preset", "superfast", clip)
    return clips


def main(video, start="0"):
    with tempfile.TemporaryDirectory() as scratch:
        env = {"CLIPLINE_CACHE": f"{scratch}/cache"}

        def ours(clips, *, new):
            if new:
                process(CLIPLINE, "cache", "clear", env=env)
            return process(CLIPLINE, "order", "--json", *clips, env=env)

        def peer(clips, batch):
            script = Path(__file__).with_name("eager_resnet.py")
            return process(sys.executable, script, batch, "last", *clips, env={"HF_HUB_OFFLINE": "1"})

        batch = None
        for name, gap in GAP_SECONDS.items():
            clips = cut(video, float(start), gap, Path(scratch))
            if batch is None:
                print(f"first use, which prepares the networks: {ours(clips, new=True)}")
                batch = min((2, 4, 8, 48), key=lambda size: peer(clips, size).seconds)
            theirs, new = map(
                median, zip(*((peer(clips, batch), ours(clips, new=True)) for _ in range(RUNS)), strict=True)
            )
            least = min(join["confidence"] for join in json.loads(new.output)["joins"])
            print(f"{name} (least confidence {least:.3f})\n  paper's recipe, batch {batch}: {theirs}")
            print(f"  clipline: {new}; {theirs.seconds / new.seconds:.1f} times as fast")
            print(f"  clipline again, from the store: {median(ours(clips, new=False) for _ in range(RUNS))}")
    print(f"clipline --help: {median(process(CLIPLINE, '--help') for _ in range(RUNS))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
