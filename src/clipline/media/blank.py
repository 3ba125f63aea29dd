"""The picture of a file that holds only sound: blank frames for as long as it lasts, so that it is a clip like any."""

from collections.abc import Iterator
from fractions import Fraction

import av
import numpy as np

from clipline.media.container import Source
from clipline.media.decoding import decode
from clipline.media.samples import unpadded
from clipline.media.sound import JITTER_SECONDS

RATE = 25
WIDTH = 64
HEIGHT = 36
CLOCK = Fraction(1, 14_112_000)  # a sample of every usual rate is a whole number of these ticks
FRAME_TICKS = int(1 / (RATE * CLOCK))


def blank_pictures(source: Source, stream: av.AudioStream, from_seconds: float | None) -> Iterator[av.VideoFrame]:
    """The first starts with the first sample, and the last ends with the last."""
    start = end = None
    for frame, channels in unpadded(decode(source, stream, from_seconds=from_seconds)):
        stamp = (end or 0) if frame.time is None else round(frame.time / CLOCK)
        if start is None or end is None:
            start = end = stamp
        # As in `Sound`, samples run on unless their timestamps leave a clear hole.
        if stamp > end + JITTER_SECONDS / CLOCK:
            yield _blank(start, stamp)
            start = end = stamp
        end += round(channels.shape[1] / (frame.sample_rate * CLOCK))
        while (following := (start // FRAME_TICKS + 1) * FRAME_TICKS) < end:
            yield _blank(start, following)
            start = following
    if start is not None and end is not None:
        yield _blank(start, end)


def _blank(start: int, end: int) -> av.VideoFrame:
    picture = av.VideoFrame.from_ndarray(np.zeros((HEIGHT, WIDTH, 3), np.uint8), "rgb24")
    picture.time_base = CLOCK
    picture.pts = start
    picture.duration = end - start
    return picture
