"""Twenty one-minute clips: `order` against decoding them once, and `--join` against ffmpeg's concat. Needs ffmpeg.

python benchmarks/long_speed.py VIDEO FOLDER

The clips are made in FOLDER once: 1080p H.264 with a keyframe each second, from the first five minutes of the video
and three mirror images of them.
"""

import json
import os
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from measure import CLIPLINE, ffmpeg, in_turns, process

MIRRORS = "null", "hflip", "vflip", "hflip,vflip"


def inside(task, folder, out):
    """Prints the seconds of the call alone."""
    if task == "decode":
        from concurrent.futures import ThreadPoolExecutor

        import av

        def decode(clip):
            with av.open(clip) as container:
                container.streams.video[0].codec_context.thread_count = 1
                return sum(1 for _ in container.decode(video=0, audio=0))

        started = time.perf_counter()
        list(ThreadPoolExecutor(len(os.sched_getaffinity(0))).map(decode, Path(folder).glob("*.mp4")))
    else:
        import clipline.export

        ordering, started = clipline.load_ordering(f"{out}/order.json"), time.perf_counter()
        assert not any(video.notes for video in clipline.export.write_videos(ordering, out, overwrite=True).videos)
    print(time.perf_counter() - started)


def main(video, folder):
    if not (folder := Path(folder).absolute()).exists():
        folder.mkdir(parents=True)
        for number, mirror in enumerate(MIRRORS):
            picture = (
                "-vf",
                f"{mirror},scale=1920:1080:flags=fast_bilinear",
                "-preset",
                "superfast",
                "-g",
                24,
                "-sc_threshold",
                0,
            )
            pieces = "-f", "segment", "-segment_time", 60, "-reset_timestamps", 1, folder / f"{number}-%d.mp4"
            ffmpeg(
                "-i",
                video,
                "-t",
                300,
                *picture,
                "-af",
                f"asetrate={48000 + 3000 * number},aresample=48000,apad",
                "-segment_time_delta",
                0.1,
                *pieces,
            )
    clips = sorted(folder.glob("*.mp4"))
    with tempfile.TemporaryDirectory() as scratch:
        env = {"CLIPLINE_CACHE": f"{scratch}/cache"}

        def order(*some):
            process(CLIPLINE, "cache", "clear", env=env)
            return process(CLIPLINE, "order", *some, "--json", env=env)

        order(*clips[:2])  # prepares the network
        costs = in_turns(
            {
                "decode": lambda: process(sys.executable, __file__, "inside", "decode", folder, ""),
                "order": lambda: order(folder),
            }
        )
        print(
            f"{len(clips)} clips, {sum(clip.stat().st_size for clip in clips) / 1e6:.0f} MB\n"
            f"decoding once: {costs['decode']}"
        )
        print(f"order: {costs['order']}; {costs['decode'].seconds / costs['order'].seconds:.1f} times as fast")

        Path(scratch, "list.txt").write_text("".join(f"file '{clip}'\n" for clip in clips))
        joins = [{"before": str(a), "after": str(b), "confidence": 1, "overlap_seconds": 0} for a, b in pairwise(clips)]
        Path(scratch, "order.json").write_text(json.dumps({"groups": [list(map(str, clips))], "joins": joins}))
        concat = "-f", "concat", "-safe", 0, "-i", f"{scratch}/list.txt", "-c", "copy", f"{scratch}/peer.mp4"
        calls = {
            "ffmpeg": lambda: ffmpeg(*concat),
            "export --join": lambda: process(
                CLIPLINE, "export", f"{scratch}/order.json", "--join", scratch, "--overwrite", env=env
            ),
            "write_videos": lambda: process(sys.executable, __file__, "inside", "join", folder, scratch, env=env),
        }
        theirs, command, call = in_turns(calls, 5).values()
        print(
            f"ffmpeg's concat: {theirs}\n"
            f"export --join: {command}; {command.seconds / theirs.seconds:.2f} times its time"
        )
        print(f"write_videos: {float(call.output):.2f} s; {float(call.output) / theirs.seconds:.2f} times")


if __name__ == "__main__":
    inside(*sys.argv[2:]) if sys.argv[1] == "inside" else main(*sys.argv[1:])
