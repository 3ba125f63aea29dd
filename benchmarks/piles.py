"""How well mixed piles come back as recordings. Needs ffmpeg, and at least eight videos.

python benchmarks/piles.py FOLDER PILES VIDEO...

Piles are cut into FOLDER once. Each has five recordings of 3 to 12 pieces, a stray from each of up to three other
videos, and two duplicates. Every piece is encoded on its own, at a random quality and under a random name.
"""

import json
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import clipline
from clipline.media.container import Source
from clipline.media.video import Video

GAP_SECONDS = {
    "touching or overlapping": lambda rng: rng.choice([0, -rng.uniform(0.3, 1.5)]),
    "1 to 2 s lost at each join": lambda rng: rng.uniform(1, 2),
}


def spans(seconds, gap, rng):
    """Up to 12 pieces. A short video gives fewer and shorter ones."""
    while True:
        found, start = [], 0
        for _ in range(rng.randint(3, 12)):
            found.append((start, start + rng.uniform(2, 4.5)))
            start = found[-1][1] + gap(rng)
        if found[-1][1] < seconds:
            shift = rng.uniform(0, seconds - found[-1][1])
            return [(start + shift, end + shift) for start, end in found]


def encode(job):
    source, (start, end), height, quality, target = job
    cut = f"trim=end={end - start:.4f},setpts=PTS-STARTPTS,scale=-2:'min({height},trunc(ih/2)*2)'"
    command = ["-ss", f"{start:.4f}", "-i", source, "-vf", cut, "-af", f"atrim=end={end - start:.4f}"]
    command += ["-fps_mode", "passthrough", "-map_metadata", -1, "-preset", "superfast", "-crf", quality, target]
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *map(str, command)], check=True)


def cut(folder, count, videos):
    rng, jobs, piles = random.Random(0), [], []
    lengths = {video: Video(Source(video)).stated_seconds - 0.2 for video in videos}

    def piece(video, span, height=360, quality=None):
        jobs.append((video, span, height, quality or rng.randint(21, 28), folder / f"{rng.getrandbits(40):010x}.mp4"))
        return jobs[-1][-1].name

    for kind, gap in [*GAP_SECONDS.items()] * count:
        chosen = rng.sample([video for video in videos if lengths[video] > 9.5], 5)
        cuts = [(video, spans(lengths[video], gap, rng)) for video in chosen]
        recordings = [[piece(video, span) for span in some] for video, some in cuts]
        others = [video for video in videos if video not in chosen]
        strays = [piece(v, (t := rng.uniform(0, lengths[v] - 3), t + 3)) for v in rng.sample(others, 3)]
        copies = {}
        for index in rng.sample(range(5), 2):
            (video, some), place = cuts[index], rng.randrange(len(recordings[index]))
            copies[piece(video, some[place], rng.choice([360, 180]), 32)] = recordings[index][place]
        sources = [video.name for video in chosen]
        piles.append({"kind": kind, "recordings": recordings, "strays": strays, "copies": copies, "sources": sources})
    for video in [video for video in videos if lengths[video] > 30]:
        starts = 0, lengths[video] - 9
        recordings = [[piece(video, (start + 3 * i, start + 3 * i + 3)) for i in range(3)] for start in starts]
        piles.append({"kind": "two from one video", "recordings": recordings, "strays": [], "copies": {}})
    folder.mkdir(parents=True)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(encode, jobs))
    (folder / "truth.json").write_text(json.dumps(piles))


def with_pieces_missing(pile, rng):
    lost = [rng.choice(recording[1:-1]) for recording in pile["recordings"]]
    return pile | {
        "kind": "one piece missing",
        "recordings": [[name for name in recording if name not in lost] for recording in pile["recordings"]],
        "copies": {copy: name for copy, name in pile["copies"].items() if name not in lost},
    }


def score(folder, pile):
    recordings, copies = pile["recordings"], pile["copies"]
    names = [*(name for recording in recordings for name in recording), *pile["strays"], *copies]
    ordering = clipline.order([folder / name for name in names])
    groups = [[copies.get(path.name, path.name) for path in group] for group in ordering.recordings]
    true, proposed = ({pair for group in some for pair in pairwise(group)} for some in (recordings, groups))
    found = [
        copies.get(d.path.name, d.path.name) == copies.get(d.original.name, d.original.name)
        for d in ordering.duplicates
    ]
    return Counter(
        true=len(true),
        proposed=len(proposed),
        right=len(true & proposed),
        recordings=len(recordings),
        exact=sum(set(recording) in map(set, groups) for recording in recordings),
        strays=len(pile["strays"]),
        alone=sum([name] in groups for name in pile["strays"]),
        copies=len(copies),
        found=sum(found),
        mistaken=len(found) - sum(found),
    )


def main(folder, count, *videos):
    folder, rng, totals = Path(folder), random.Random(0), {}
    if not folder.exists():
        cut(folder, int(count), sorted(map(Path, videos)))
    piles = json.loads((folder / "truth.json").read_text())
    for pile in piles + [with_pieces_missing(pile, rng) for pile in piles if pile["kind"].startswith("touching")]:
        totals.setdefault(pile["kind"], Counter()).update(score(folder, pile))
    print("| | Joins found | Joins false | Recordings exact | Strays alone | Duplicates found | Mistaken |")
    for kind, n in totals.items():
        joins = f"{100 * n['right'] / n['true']:.1f}% of {n['true']} | {100 - 100 * n['right'] / n['proposed']:.1f}%"
        counts = (f"{n[a]} of {n[b]}" for a, b in [("exact", "recordings"), ("alone", "strays"), ("found", "copies")])
        print(f"| {kind} | {joins} | {' | '.join(counts)} | {n['mistaken']} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
