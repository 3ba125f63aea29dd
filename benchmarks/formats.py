"""`order` and `extract` across sizes and codecs, beside decoding the same clips once. Needs ffmpeg.

python benchmarks/formats.py VIDEO

It empties the store that CLIPLINE_CACHE names, so set that to a folder of its own.
"""

import os
import sys
import tempfile
from pathlib import Path

from measure import CLIPLINE, ffmpeg, process

ENCODERS = {
    "H.264": ("-c:v", "libx264", "-preset", "ultrafast"),
    "HEVC": ("-c:v", "libx265", "-preset", "ultrafast"),
    "AV1": ("-c:v", "libsvtav1", "-preset", 12),
}
CASES = [("H.264", 360, 2), ("H.264", 360, 1800), ("HEVC", 1080, 30), ("AV1", 1080, 30), ("H.264", 2160, 10)]


def main(video):
    if "CLIPLINE_CACHE" not in os.environ:
        sys.exit(__doc__)
    print("| Two clips of | Decoding once | `order` | `order` again | `extract` | `extract` again |")
    for codec, height, seconds in CASES:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, "clips")).mkdir()
            for index in 0, 1:  # each loops two seconds, which keeps the encoding short
                piece, clip = Path(scratch, "piece.mp4"), folder / f"{index}.mp4"
                ffmpeg("-ss", 5 + 2 * index, "-i", video, "-t", 2, "-vf", f"scale=-2:{height}", *ENCODERS[codec], piece)
                ffmpeg("-stream_loop", seconds // 2 - 1, "-i", piece, "-c", "copy", clip)
            decode = process(sys.executable, Path(__file__).with_name("long_speed.py"), "inside", "decode", folder, "")
            process(CLIPLINE, "cache", "clear")
            calls = [("order", folder)] * 2 + [("extract", folder, "--out", scratch)] * 2 * (seconds <= 60)
            costs = (str(process(CLIPLINE, *call)) for call in calls)
            print(f"| {seconds} s, {height}p {codec} | {decode.seconds:.2f} s | {' | '.join(costs)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
