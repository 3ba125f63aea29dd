"""How often true repeats go, and how often footage that only looks repeated is dropped. Needs ffmpeg with drawtext.

python benchmarks/repeats.py FOLDER VIDEO...

One pair of clips of each kind is cut from each video of 12 s or more into FOLDER, once.
"""

import random
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clipline
from clipline.media.container import Source
from clipline.media.video import Video

DIGIT = "drawtext=text='12 0{} 30':x=40:y=30:fontsize=12:fontcolor=white:borderw=1"
BOX = "drawbox=60:50:10:10:{}:t=fill:enable='eq(n,20)'"
BEEP = "aeval='val(ch)+0.05*sin(6000*t)*between(t,2,2.2)':c=same"
# For each kind: the start, the length and the ffmpeg options of two clips, and the seconds that should go.
KINDS = {
    "overlap of 0.4 s": ((0, 4, ""), (3.6, 4, ""), 0.4),
    "overlap of 1 s": ((0, 4, ""), (3, 4, ""), 1),
    "overlap of 6 s": ((0, 9, ""), (3, 9, ""), 6),
    "excerpt": ((0, 12, ""), (4, 4, ""), 4),
    "copy": ((0, 4, ""), (0, 4, "-c:a libopus -b:a 48k"), 4),
    "rough copy at half the size": ((0, 4, ""), (0, 4, "-vf scale=-2:trunc(ih/4)*2 -crf 32 -ac 1 -b:a 48k"), 4),
    "touching": ((0, 4, ""), (4, 4, ""), 0),
    "a second apart": ((0, 4, ""), (5, 4, ""), 0),
    "another digit, 12 pixels high": ((0, 4, f'-vf "{DIGIT.format(5)}"'), (0, 4, f'-vf "{DIGIT.format(6)}"'), 0),
    "a 10-pixel box in one frame": ((0, 4, f'-vf "{BOX.format("red")}"'), (0, 4, f'-vf "{BOX.format("cyan")}"'), 0),
    "a soft beep at another time": ((0, 4, f'-af "{BEEP}"'), (0, 4, f'-af "{BEEP.replace("2,2.2", "1,1.2")}"'), 0),
}


def ffmpeg(arguments):
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *shlex.split(arguments)], check=True)


def cut(source, folder):
    video, rng = Video(Source(source)), random.Random(source.name)
    if video.stated_seconds < 12.5:
        return
    folder.mkdir(parents=True)
    master, start = shlex.quote(str(folder / "master.nut")), rng.uniform(0, video.stated_seconds - 12.5)
    lossless = "-vf fps=25,scale=-2:trunc(min(ih\\\\,360)/2)*2 -pix_fmt yuv420p -c:v ffvhuff -c:a pcm_s16le"
    ffmpeg(f"-ss {start} -i {shlex.quote(str(source))} -t 12 {lossless} {master}")
    for kind, (*clips, _) in KINDS.items():
        if video.has_sound or "beep" not in kind:
            (folder / kind).mkdir()
            for name, (start, seconds, options) in zip("ab", clips, strict=True):
                target = shlex.quote(str(folder / kind / f"{name}.mp4"))
                quality = f"-preset superfast -crf {rng.randint(21, 28)}"
                ffmpeg(f"-ss {start} -i {master} -t {seconds} {quality} {options} {target}")
    (folder / "master.nut").unlink()


def seconds_dropped(pair):
    ordering = clipline.order(pair)
    copies = sum(Video(Source(copy.path)).stated_seconds for copy in ordering.duplicates)
    return copies + sum(join.overlap_seconds for join in ordering.joins)


def main(folder, *videos):
    folder = Path(folder)
    if not folder.exists():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda video: cut(video, folder / video.stem), map(Path, videos)))
    print("| Two clips | Pairs | Right | Repeat kept | Wrongly dropped |")
    for kind, (*_, wanted) in KINDS.items():
        pairs, counts = sorted(folder.glob(f"*/{kind}")), Counter()
        for pair in pairs:
            excess = seconds_dropped(pair) - wanted
            verdict = "right" if abs(excess) < 0.02 else "kept" if excess < 0 else "dropped"
            counts[verdict] += 1
            if verdict != "right":
                print(f"{pair}: {excess:+.2f} s", file=sys.stderr)
        print(f"| {kind} | {len(pairs)} | {counts['right']} | {counts['kept']} | {counts['dropped']} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
