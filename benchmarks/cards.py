"""Piles at the size of a real card, for the speed benchmarks. Each is made once. Needs ffmpeg.

Encoding so much would take hours, so long footage is copied together from a little that was encoded.
"""

import shutil
import tempfile
from pathlib import Path

from measure import ffmpeg

SOUND = "-c:a", "aac", "-ar", 48000, "-ac", 2


def made(folder, make, *arguments):
    """The pieces in their true order, which is that of their names."""
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        make(partial, *arguments)
        partial.rename(folder)
    return sorted(folder.iterdir())


def encode(video, target, height, keyframe_seconds, *options):
    picture = f"fps=25,scale={height * 16 // 9}:{height}:flags=fast_bilinear,setsar=1"
    ffmpeg("-i", video, "-vf", picture, "-g", 25 * keyframe_seconds, "-sc_threshold", 0, *SOUND, *options, target)


def split(source, folder, seconds):
    cuts = "-f", "segment", "-segment_time", seconds, "-segment_time_delta", 0.02, "-reset_timestamps", 1
    ffmpeg("-i", source, "-c", "copy", *cuts, folder / "%05d.mp4")
    return sorted(folder.glob("*.mp4"))


def concat(files, target, *options):
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as listing:
        listing.writelines(f"file '{Path(file).absolute()}'\n" for file in files)
        listing.flush()
        return ffmpeg("-f", "concat", "-safe", 0, "-i", listing.name, "-c", "copy", *options, target)


def segments(folder, video, count):
    """One HLS stream of 2 s segments of 720p, in which a minute of the video goes round."""
    with tempfile.TemporaryDirectory() as scratch:
        encode(video, f"{scratch}/minute.mp4", 720, 2, "-t", 60, "-preset", "veryfast", "-b:v", "2M")
        stream = "-f", "hls", "-hls_time", 2, "-hls_segment_filename", folder / "%05d.ts", f"{scratch}/list.m3u8"
        ffmpeg("-stream_loop", -1, "-i", f"{scratch}/minute.mp4", "-t", 2 * count + 1, "-c", "copy", *stream)
    for segment in sorted(folder.iterdir())[count:]:
        segment.unlink()


def pieces(folder, *videos):
    """A recording from each video, in 10 s pieces of 720p with a keyframe each 2 s, and no clocks."""
    for number, video in enumerate(videos):
        with tempfile.TemporaryDirectory() as scratch:
            encode(video, f"{scratch}/whole.mkv", 720, 2, "-preset", "veryfast")
            for piece in split(f"{scratch}/whole.mkv", Path(scratch), 10):
                shutil.move(piece, folder / f"{number}-{piece.name}")


def chapters(folder, video, count, seconds, height, *options):
    """One recording with a keyframe each second. Between its first and last second, each file holds filler."""
    with tempfile.TemporaryDirectory() as scratch:
        encode(video, f"{scratch}/whole.mkv", height, 1, "-t", 2 * count + 3, *options)
        own = split(f"{scratch}/whole.mkv", Path(scratch), 1)
        for number in range(count):
            first, last = own[2 * number + 1], own[2 * number + 2]
            concat([first, *[own[2 * count + 1]] * (seconds - 2), last], folder / f"{number:02}.mp4")
