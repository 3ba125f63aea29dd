"""Single frames as JPEG, for pages."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import av
import numpy as np

from clipline.errors import ClipError
from clipline.media.container import Source
from clipline.media.sound import Sound
from clipline.media.video import Video

QUANTISER = "6"  # 2 is the finest, 31 the coarsest
SEEK_SECONDS = 3  # a shorter way is decoded
WAVEFORM_SECONDS = 2.0
WAVEFORM_RATE = 16000
WAVEFORM_COLOUR = 120, 190, 255
BACKGROUND_COLOUR = 24, 28, 36


def jpegs(source: Source, wanted: Sequence[tuple[float, int]]) -> list[bytes]:
    """For each time, in rising order, the frame that is then on screen, with its longer side at so many pixels.

    Sound alone shows its waveform around that time.
    """
    video = Video(source)
    if not video.has_picture:
        return [_encoded(_waveform(video, seconds, *video.size_at(side))) for seconds, side in wanted]
    made = list[bytes]()
    frame = None
    for seconds, side in wanted:
        if frame is None or seconds > frame.end_seconds + SEEK_SECONDS:
            frames = video.frames(seconds)
            frame = next(frames, frame)
        if frame is None:
            raise ClipError(source.path, f"it has no picture from {seconds:g} s on; check the times")
        while frame.end_seconds <= seconds and (later := next(frames, None)):
            frame = later
        made.append(_encoded(video.pixels(frame, *video.size_at(side))))
    return made


def _waveform(video: Video, seconds: float, width: int, height: int) -> np.ndarray:
    latest = (video.stated_seconds or math.inf) - WAVEFORM_SECONDS
    start = max(0, min(seconds - WAVEFORM_SECONDS / 2, latest))
    sound = Sound(video.source, WAVEFORM_RATE, origin_seconds=video.origin_seconds, from_seconds=start)
    samples = np.abs(sound.filled(start, WAVEFORM_SECONDS))
    peaks = np.maximum.reduceat(samples, np.arange(width) * len(samples) // width)
    reach = np.abs(np.linspace(-1, 1, height))[:, None]
    is_drawn = reach <= np.sqrt(peaks) + 1 / height  # the root lets quiet sound show
    return np.where(is_drawn[..., None], WAVEFORM_COLOUR, BACKGROUND_COLOUR).astype(np.uint8)


def _encoded(pixels: np.ndarray) -> bytes:
    codec: Any = av.CodecContext.create("mjpeg", "w")
    codec.height, codec.width, codec.pix_fmt, codec.time_base = *pixels.shape[:2], "yuvj420p", Fraction(1)
    codec.options = {"qmin": QUANTISER, "qmax": QUANTISER, "flags": "+bitexact"}
    codec.thread_count = 1
    return bytes(codec.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24"))[0])
