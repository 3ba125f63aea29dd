"""How soon the review page is usable with 1,000 clips, and how soon a join plays. Needs ffmpeg and Chromium.

python benchmarks/review_speed.py VIDEO FOLDER

VIDEO lasts at least 500 s. The clips are made in FOLDER once: those of scale.py, and twelve in 1080p at 12 Mbit/s.
The order is planted, so that nothing need be ordered: every third join is in doubt and has three alternatives.
The store starts empty.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from measure import ffmpeg
from playwright.sync_api import sync_playwright
from scale import cut

CLIPS, RECORDING_CLIPS, LARGE_CLIPS = 1000, 25, 12
TRIALS = 5
WATCHING_MILLISECONDS = 4000  # one round of a preview
PLAYS_AFTER_KEY = """key => new Promise(done => {
    const started = performance.now();
    document.querySelector("video").addEventListener("playing", () => done(performance.now() - started), {once: true});
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""
ON_SCREEN_LOADED = """() => [...document.querySelectorAll("#sections img")]
    .filter(image => image.getBoundingClientRect().top < innerHeight).every(image => image.complete)"""


def cut_large(video, folder):
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / f"{LARGE_CLIPS - 1:02}.mp4").exists():
        camera = "-vf", "scale=1920:1080,fps=30", "-preset", "superfast", "-b:v", "12M", "-ac", 2
        keys = "-force_key_frames", "expr:gte(t,n_forced)"
        pieces = "-f", "segment", "-segment_time", 3, "-reset_timestamps", 1, folder / "%02d.mp4"
        ffmpeg("-ss", 60, "-i", video, "-t", 3 * LARGE_CLIPS, *camera, *keys, *pieces)
    return sorted(folder.glob("*.mp4"))[:LARGE_CLIPS]


def planted(clips):
    def join(before, after, confidence):
        doubt = "another order may fit" if confidence < 0.9 else None
        return {"before": before, "after": after, "confidence": confidence, "overlap_seconds": 0, "doubt": doubt}

    clips = [str(clip.resolve()) for clip in clips]
    groups = [clips[start : start + RECORDING_CLIPS] for start in range(0, len(clips), RECORDING_CLIPS)]
    pairs = [pair for group in groups for pair in pairwise(group)]
    joins = [join(*pair, 0.99 if number % 3 else 0.5) for number, pair in enumerate(pairs)]
    doubtful = range(0, len(pairs), 3)
    others = [join(pairs[n][0], pairs[(n + ahead) % len(pairs)][1], 0.1) for n in doubtful for ahead in (3, 6, 9)]
    return {"groups": groups, "joins": joins, "alternatives": others}


@contextmanager
def served(clips):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "order.json").write_text(json.dumps(planted(clips)))
        command = sys.executable, "-m", "clipline", "review", "order.json", "--no-open"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=scratch, env=os.environ | {"CLIPLINE_CACHE": scratch}, **pipes) as server:
            try:
                address = server.stdout.readline().strip()
                server.stderr.readline()  # which says where edits are saved
                print(f"{len(clips):,} clips are read in {time.perf_counter() - started:.1f} s", flush=True)
                yield address
            finally:
                server.terminate()


def report(what, milliseconds):
    print(f"  {what}: median {statistics.median(milliseconds):.0f} ms, worst {max(milliseconds):.0f} ms", flush=True)


def time_page(page, address):
    usable, drawn = [], []
    for _ in range(TRIALS):
        page.goto(address, wait_until="commit")
        usable.append(
            page.wait_for_function("() => document.querySelector('.selected') && performance.now()").json_value()
        )
        page.wait_for_function(ON_SCREEN_LOADED)
        drawn.append(page.evaluate("performance.now()"))
    report("the page takes keys", usable)
    report("all stills on screen are drawn", drawn)


def time_joins(page):
    def after_watching(key):
        page.wait_for_timeout(WATCHING_MILLISECONDS)
        return page.evaluate(PLAYS_AFTER_KEY, key)

    after_watching("c")
    report("from Accept to the next join playing", [after_watching("Enter") for _ in range(3)])
    cold = []
    for sure_join in 1, 2, 4, 5, 7:  # none of which was made ahead
        page.keyboard.press("o")
        page.wait_for_timeout(WATCHING_MILLISECONDS)
        # The selected clip's join is made ahead, so there must be no pause between selecting and playing.
        page.locator(".recording .frame").nth(sure_join).dispatch_event("click")
        cold.append(page.evaluate(PLAYS_AFTER_KEY, "Enter"))
    report("any join, straight from the overview", cold)


def main(video, folder):
    piles = cut(video, Path(folder), CLIPS), cut_large(video, Path(folder, "large"))
    with sync_playwright() as browsers:
        browser = browsers.chromium.launch(executable_path=shutil.which("chromium"))
        for clips in piles:
            with served(clips) as address:
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                time_page(page, address)
                page.keyboard.press("Home")  # a real key, after which the page may play sound
                time_joins(page)
                page.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
