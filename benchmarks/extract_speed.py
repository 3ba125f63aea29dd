"""Feature extraction on 720p, against eager PyTorch and against the bare network. Needs ffmpeg.

python benchmarks/extract_speed.py VIDEO [SECONDS]

The video is looped to that length and encoded at 720p and 24 frames a second, so that both sides see the same frames.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from measure import CLIPLINE, ffmpeg, in_turns, process

OFFLINE = {"HF_HUB_OFFLINE": "1"}


def inside(task, clip):
    """Prints the seconds of one call in a process that has already loaded the network."""
    import numpy as np

    from clipline.features import Extractor
    from clipline.work import parallel_map

    extractor = Extractor(
        frames_per_segment=16 if task in ("every", "bare") else 4, modalities=task if task.isupper() else "I"
    )
    for loaded in extractor.loaded.values():
        loaded(loaded.backbone.reads.examples())
    started = time.perf_counter()
    if task == "bare":
        rows = np.concatenate([extractor.loaded["I"].backbone.reads.examples()] * 4)
        started = time.perf_counter()
        list(parallel_map(extractor.loaded["I"], [rows] * (int(clip) // 16)))
    else:
        extractor(clip)
    print(time.perf_counter() - started)


def main(video, seconds="20"):
    with tempfile.TemporaryDirectory() as scratch:
        clip, frames, env = Path(scratch, "a.mp4"), 24 * int(seconds), {"CLIPLINE_CACHE_GB": "0"} | OFFLINE
        ffmpeg(
            "-stream_loop",
            -1,
            "-i",
            video,
            "-t",
            seconds,
            "-vf",
            "scale=1280:720,fps=24",
            "-ac",
            2,
            "-preset",
            "veryfast",
            clip,
        )
        lines = (
            "{0}\n00:{1:02}:{2:02},000 --> 00:{1:02}:{2:02},900\nIt is line {0} of the film.\n".format(
                i, *divmod(i, 60)
            )
            for i in range(int(seconds))
        )
        clip.with_suffix(".srt").write_text("\n".join(lines))
        ffmpeg("-i", clip, "-t", 2, "-c", "copy", short := Path(scratch, "short.mp4"))

        def peer(batch, clip):
            return process(
                sys.executable, Path(__file__).with_name("eager_resnet.py"), batch, f"{scratch}/peer.npy", clip, env=env
            )

        def command(name, *options):
            Path(scratch, name, "a.mp4.safetensors").unlink(missing_ok=True)
            return process(CLIPLINE, "extract", clip, "--out", f"{scratch}/{name}", *options, env=env)

        def python(task):
            return process(sys.executable, __file__, "inside", task, frames if task == "bare" else clip, env=env)

        process(CLIPLINE, "extract", short, "--out", scratch, "--modalities", "AIRS")  # prepares the networks
        batch = min((1, 2, 4, 8, 16), key=lambda size: float(peer(size, short).output))
        calls = {"peer": partial(peer, batch, clip), "every": partial(command, "every", "--frames-per-segment", 16)}
        calls |= {name: partial(command, name, "--modalities", name) for name in ("I", "A", "R", "S", "AIRS")}
        calls |= {f"python {task}": partial(python, task) for task in ("every", "bare", "I", "AIRS")}
        costs = in_turns(calls)

        import numpy as np
        from safetensors.numpy import load_file

        theirs, inner = (
            np.load(f"{scratch}/peer.npy"),
            {name: float(cost.output) for name, cost in costs.items() if "p" in name},
        )
        print(f"{frames} frames. Eager at batch {batch}: {costs['peer']}; {inner['peer']:.2f} s once loaded")
        for name in "every", "I":
            ours, cost, loaded = (
                load_file(f"{scratch}/{name}/a.mp4.safetensors")["I"],
                costs[name],
                inner[f"python {name}"],
            )
            cosines = (ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
            print(
                f"{'Every frame' if name == 'every' else 'Default sampling'}: {cost}; "
                f"{costs['peer'].seconds / cost.seconds:.1f} times as fast"
            )
            print(
                f"  once loaded {loaded:.2f} s, {inner['peer'] / loaded:.1f} times; "
                f"memory {cost.megabytes / costs['peer'].megabytes:.2f} of the peer's"
            )
            print(f"  cosine: least {cosines.min():.4f}, mean {cosines.mean():.4f}")
        print(
            f"The network alone: {inner['python bare']:.2f} s; "
            f"every frame runs at {inner['python bare'] / inner['python every']:.0%} of its rate"
        )
        slowest = max("AIRS", key=lambda name: costs[name].seconds)
        print(f"AIRS: {costs['AIRS']}; {costs['AIRS'].seconds / costs[slowest].seconds:.2f} times {slowest} alone")
        print(
            f"  once loaded {inner['python AIRS']:.2f} s, {inner['python AIRS'] / inner['python I']:.2f} times I alone"
        )
        print("  " + ", ".join(f"{name} {costs[name].seconds:.2f} s" for name in "AIRS"))


if __name__ == "__main__":
    inside(*sys.argv[2:]) if sys.argv[1] == "inside" else main(*sys.argv[1:])
