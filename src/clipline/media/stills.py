"""Single frames as JPEG, for pages."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import av
import numpy as np

from clipline.errors import ClipError
from clipline.media.container import Source
from clipline.media.video import Video

QUANTISER = "6"  # 2 is the finest, 31 the coarsest
SEEK_SECONDS = 3  # a shorter way is decoded


def jpegs(source: Source, wanted: Sequence[tuple[float, int]]) -> list[bytes]:
    """For each time, in rising order, the frame that is then on screen, with its longer side at so many pixels."""
    video = Video(source)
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


def _encoded(pixels: np.ndarray) -> bytes:
    codec: Any = av.CodecContext.create("mjpeg", "w")
    codec.height, codec.width, codec.pix_fmt, codec.time_base = *pixels.shape[:2], "yuvj420p", Fraction(1)
    codec.options = {"qmin": QUANTISER, "qmax": QUANTISER, "flags": "+bitexact"}
    codec.thread_count = 1
    return bytes(codec.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24"))[0])
