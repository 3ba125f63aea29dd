"""Synthetic videos whose truth is known by construction."""

import subprocess
from fractions import Fraction

import av
import numpy as np
from programs import lacking
from scipy.ndimage import gaussian_filter

SAMPLE_RATE = 48000


def ffmpeg(*arguments):
    result = subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)], capture_output=True)
    if b"No such filter: 'zscale'" in result.stderr:
        lacking("an ffmpeg with zscale")
    assert result.returncode == 0, result.stderr
    return result.stdout


def panning(seed, count, *, speed=1.0, width=128, height=72, tint=(1, 1, 1)):
    """Frames of a camera that travels along a random landscape."""
    rng = np.random.default_rng(seed)
    shape = height, width + int(count * speed) + 1, 3
    layers = [gaussian_filter(rng.normal(size=shape), (blur, blur, 0)) * blur for blur in (2, 6, 16)]
    landscape = ((128 + 100 * sum(layers)).clip(0, 255) * tint).astype(np.uint8)
    return np.stack([landscape[:, int(i * speed) : int(i * speed) + width] for i in range(count)])


def melody(seed, seconds):
    """Overlapping notes that fade slowly, over a little noise."""
    rng = np.random.default_rng(seed)
    times = np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    sound = rng.normal(0, 0.001, len(times))
    for start in np.arange(-1, seconds, 0.23):
        since = times - start
        heard = (since > 0) & (since < 3)
        sound[heard] += 0.15 * np.exp(-2 * since[heard]) * np.sin(2 * np.pi * rng.uniform(150, 2500) * since[heard])
    return sound.astype(np.float32)


def film(seed, seconds):
    return panning(seed, round(24 * seconds)), melody(seed, seconds)


def flat(levels, size=64):
    """One plain grey frame for each level."""
    return np.broadcast_to(np.array(levels, np.uint8)[:, None, None, None], (len(levels), size, size, 3))


def write_video(
    path, frames, *, rate=24, sound=None, times=None, keyframe_every=250, rotation=0, title=None, form=None
):
    """`times` gives each frame's timestamp in seconds, for a variable rate."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", format=form) as output:
        if title:
            output.metadata["title"] = title
        options = {"crf": "18", "preset": "veryfast", "g": str(keyframe_every), "threads": "1"}
        picture = output.add_stream("libx264", rate, options, width=frames.shape[2], height=frames.shape[1])
        picture.codec_context.time_base = clock = Fraction(1, 1000) if times is not None else 1 / Fraction(rate)
        if rotation:
            picture.set_display_rotation(rotation)
        track = None if sound is None else output.add_stream("aac", SAMPLE_RATE, layout="mono")
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
            frame.pts, frame.time_base = index if times is None else round(times[index] * 1000), clock
            output.mux(picture.encode(frame))
        output.mux(picture.encode(None))
        if track is not None:
            samples = av.AudioFrame.from_ndarray(np.array(sound[None], np.float32), format="fltp", layout="mono")
            samples.sample_rate, samples.pts = SAMPLE_RATE, 0
            output.mux([*track.encode(samples), *track.encode(None)])
    return path


def with_text_track(video, subtitles, path):
    """A Matroska copy of a video with a subtitle file inside it."""
    with av.open(video) as pictures, av.open(subtitles) as words, av.open(path, "w") as output:
        streams = [pictures.streams.video[0], words.streams.subtitles[0]]
        copies = [output.add_stream_from_template(stream) for stream in streams]
        for stream, copy in zip(streams, copies, strict=True):
            for packet in stream.container.demux(stream):
                if packet.size:
                    packet.stream = copy
                    output.mux(packet)
    return path


def decoded_frames(path, width, height):
    """Every picture, as the ffmpeg command decodes it."""
    size = f"scale={width}:{height}"
    raw = ffmpeg("-i", path, "-fps_mode", "passthrough", "-vf", size, "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, height, width, 3).astype(float)
