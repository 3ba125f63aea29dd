"""The whole job beside what a user would script, as whole processes with an empty store. Needs ffmpeg.

python benchmarks/job_speed.py FOLDER RUNS ROW[,ROW...] VIDEO...

The rows are the keys of `ROWS`. Their piles are made in FOLDER once, from videos of at least a minute with sound.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cards
from measure import CLIPLINE, Cost, ffmpeg, in_turns, process

H264 = "-preset", "veryfast", "-b:v", "8M"
HEVC = "-c:v", "libx265", "-preset", "ultrafast", "-b:v", "20M", "-x265-params", "open-gop=0:scenecut=0"
CAMERA = "-preset", "ultrafast", "-b:v", "45M", "-maxrate", "45M", "-bufsize", "9M", "-x264-params", "nal-hrd=cbr"
IN_PYTHON = """
import sys, clipline
ordering = clipline.order(sys.argv[1])
if sys.argv[2:]:
    clipline.export.write_videos(ordering, sys.argv[2])
"""


def probe_sort_and_concat(files, out):
    def start(file):
        command = "ffprobe", "-v", "error", "-show_entries", "format=start_time", "-of", "csv=p=0", file
        return float(subprocess.check_output(command))

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        starts = dict(zip(files, pool.map(start, files), strict=True))
    cards.concat(sorted(files, key=starts.get), out / "joined.mp4")


def decode_once(files, out):
    (out / "list.txt").write_text("".join(f"file '{file.absolute()}'\n" for file in files))
    ffmpeg("-f", "concat", "-safe", 0, "-i", out / "list.txt", "-f", "null", "-")


def concat_and_sync(files, out):
    cards.concat(files, out / "joined.mp4", "-movflags", "faststart")
    with (out / "joined.mp4").open("rb+") as file:
        os.fsync(file.fileno())


# How the pile is made, the peer, and whether clipline also joins.
ROWS = {
    "segments-100": (lambda to, videos: cards.segments(to, videos[0], 100), probe_sort_and_concat, True),
    "segments-5000": (lambda to, videos: cards.segments(to, videos[0], 5000), probe_sort_and_concat, True),
    "pieces": (lambda to, videos: cards.pieces(to, *videos), decode_once, True),
    "1080p": (lambda to, videos: cards.chapters(to, videos[0], 20, 60, 1080, *H264), decode_once, False),
    "2160p": (lambda to, videos: cards.chapters(to, videos[0], 20, 60, 2160, *HEVC), decode_once, False),
    "chapters": (lambda to, videos: cards.chapters(to, videos[0], 4, 180, 1080, *CAMERA), concat_and_sync, True),
}


def compare(folder, files, peer, joins, runs):
    def in_scratch(call):
        def timed():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                os.sync()  # so that no run pays for the writes of the one before
                return call(Path(scratch), {"CLIPLINE_CACHE": f"{scratch}/cache"})

        return timed

    def theirs(out, env):
        started = time.perf_counter()
        peer(files, out)
        return Cost(time.perf_counter() - started, 0, "")

    def command(out, env):
        return process(CLIPLINE, "order", folder, "--json", *(["--join", out] if joins else []), env=env)

    def python(out, env):
        return process(sys.executable, "-c", IN_PYTHON, folder, *([out] if joins else []), env=env)

    return in_turns({call.__name__: in_scratch(call) for call in (theirs, command, python)}, runs)


def main(folder, runs, rows, *videos):
    for row in rows.split(","):
        make, peer, joins = ROWS[row]
        pile = Path(folder, row)
        files = cards.made(pile, make, videos)
        if not int(runs):
            continue
        costs = compare(pile, files, peer, joins, int(runs))
        groups = json.loads(costs["command"].output)["groups"]
        in_order = all(group == sorted(group) for group in groups)
        size = sum(file.stat().st_size for file in files) / 1e6
        print(f"{row}: {len(files)} files, {size:,.0f} MB; {len(groups)} recordings, in the true order: {in_order}")
        print(f"  {peer.__name__}: {costs['theirs'].seconds:.2f} s")
        for way in "command", "python":
            print(
                f"  {way}: {costs[way]}; {costs['theirs'].seconds / costs[way].seconds:.2f} times as fast", flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
