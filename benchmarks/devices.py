"""Piles as one device leaves them: one format, one piece length, and several takes from each camera.

python benchmarks/devices.py FOLDER PILES VIDEO...

Piles are cut into FOLDER once, which needs ffmpeg with drawtext. Each has up to two takes from each of four videos,
15 s apart, and a lone piece from each of three others.
"""

import json
import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from accuracy import edge_frames
from measure import ffmpeg

import clipline
from clipline.media.container import Source
from clipline.media.video import Video

KINDS = {
    "touching": "Pieces touch, and each is encoded on its own",
    "stream": "MPEG-TS segments of streams that all start alike, some missing",
    "gaps": "About a second is lost at each join, and some pieces are missing",
    "dated": "The same, with creation times",
    "stamped": "The same, with a clock in the picture",
    "misdated": "The same, with the times of a download",
}
PIECE_SECONDS, BREAK_SECONDS = 3, 15
SHAPE = "fps=25,scale=480:270:force_original_aspect_ratio=increase,crop=480:270,setsar=1"
QUALITY = "-preset", "veryfast", "-crf", 24, "-pix_fmt", "yuv420p", "-ar", 48000, "-ac", 2, "-map_metadata", -1


def plan(lengths, rng):
    """Each take's video, start and number of pieces."""
    cameras, takes = rng.sample([video for video in lengths if lengths[video] > 14], 4), []
    for video in cameras:
        start = rng.uniform(0, max(0, lengths[video] - 80))
        for _ in range(2):
            if (count := min(rng.randint(3, 7), int((lengths[video] - start) / (PIECE_SECONDS + 1.4)))) > 1:
                takes.append((video, start, count))
                start += count * (PIECE_SECONDS + 1.4) + BREAK_SECONDS
    others = rng.sample([video for video in lengths if video not in cameras], 3)
    return takes + [(video, rng.uniform(0, lengths[video] - PIECE_SECONDS), 1) for video in others]


def write_take(folder, video, start, count, seed):
    rng, names = random.Random(seed), {kind: [] for kind in KINDS}
    clock, later = rng.uniform(1.6e9, 1.6e9 + 1e6), 0
    missing = rng.randrange(1, count - 1) if count > 3 and rng.random() < 0.4 else None

    def new(kind, suffix=".mp4"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        names[kind].append(f"{rng.getrandbits(40):010x}{suffix}")
        return folder / kind / names[kind][-1]

    def dated(seconds):
        return "-c", "copy", "-metadata", f"creation_time={datetime.fromtimestamp(int(seconds), UTC):%FT%TZ}"

    for index in range(count):
        is_short = index == count - 1 and rng.random() < 0.85
        length = "-t", round(PIECE_SECONDS * rng.uniform(0.3, 0.9), 1) if is_short else PIECE_SECONDS
        offset = index * PIECE_SECONDS
        ffmpeg("-ss", start + offset, "-i", video, *length, "-vf", SHAPE, *QUALITY, touching := new("touching"))
        if index != missing:
            ffmpeg("-i", touching, "-c", "copy", "-output_ts_offset", 1 + offset, new("stream", ".ts"))
            stamp = f"drawtext=text='%{{pts\\:gmtime\\:{clock + offset + later:.2f}}}':fontsize=14:fontcolor=white"
            lossy = new("gaps")
            plain = *length, "-vf", SHAPE, *QUALITY, lossy
            stamped = *length, "-vf", f"{SHAPE},{stamp}:borderw=1:x=8:y=8", *QUALITY, new("stamped")
            ffmpeg("-ss", start + offset + later, "-i", video, *plain, *stamped)
            times = *dated(clock + offset + later), new("dated"), *dated(1.7e9 + rng.uniform(0, 120)), new("misdated")
            ffmpeg("-i", lossy, *times)
        later += rng.uniform(0.6, 1.4)
    return names


def cut(folder, count, videos):
    rng, truth = random.Random(0), []
    lengths = {video: Video(Source(video)).stated_seconds - 0.5 for video in videos}
    for pile in range(count):
        jobs = [(folder / str(pile), *take, rng.random()) for take in plan(lengths, rng)]
        with ThreadPoolExecutor(2) as pool:
            truth.append(list(pool.map(lambda job: write_take(*job), jobs)))
    (folder / "truth.json").write_text(json.dumps(truth))


def by_pixels(files, limit=0.04):
    """What a user could script: join the closest last and first frames first, while they are close at all."""
    pairs = sorted((abs(edge_frames(a)[1] - edge_frames(b)[0]).mean(), a, b) for a in files for b in files if a != b)
    groups = [[file] for file in files]
    for distance, a, b in pairs:
        ending, starting = [g for g in groups if g[-1] == a], [g for g in groups if g[0] == b]
        if distance < limit and ending and starting and ending != starting:
            groups.remove(starting[0])
            ending[0] += starting[0]
    return groups


def marks(folder, names):
    recordings = [[folder / name for name in take] for take in names if len(take) > 1]
    ordering, baseline = clipline.order(folder), by_pixels(sorted(folder.iterdir()))
    true = {pair for recording in recordings for pair in pairwise(recording)}
    count = Counter(recordings=len(recordings), true=len(true), joins=len(ordering.joins))
    for recording in recordings:
        count.update(exact=int(recording in ordering.groups), baseline=int(recording in baseline))
    for join in ordering.joins:
        is_right = (join.before, join.after) in true
        count.update(found=int(is_right), sure=int(not join.doubt), silent=int(not (is_right or join.doubt)))
    return count


def main(folder, count, *videos):
    folder = Path(folder)
    if not folder.exists():
        cut(folder, int(count), sorted(map(Path, videos)))
    truth = json.loads((folder / "truth.json").read_text())
    print("| Pile | Recordings | Baseline | clipline | True joins found | Joins without doubt | Of those, wrong |")
    for kind, title in KINDS.items():
        piles = (marks(folder / str(pile) / kind, [take[kind] for take in takes]) for pile, takes in enumerate(truth))
        n = sum(piles, Counter())
        shares = ("baseline", "recordings"), ("exact", "recordings"), ("found", "true")
        percents = " | ".join(f"{100 * n[part] / n[whole]:.0f}%" for part, whole in shares)
        print(f"| {title} | {n['recordings']} | {percents} | {n['sure']} of {n['joins']} | {n['silent']} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
