"""Decoded sound as numbers."""

from collections.abc import Iterator

import av
import numpy as np


def channels_of(frame: av.AudioFrame) -> np.ndarray:
    """A row for each channel, with full scale at 1."""
    samples = frame.to_ndarray()
    channels = (samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T).astype(np.float32)
    if samples.dtype.kind == "u":
        channels -= 128
        channels /= 128
    elif samples.dtype.kind == "i":
        channels /= 2.0 ** (8 * samples.itemsize - 1)
    elif not np.isfinite(channels).all():
        channels = np.nan_to_num(channels, posinf=0, neginf=0)
    return channels


def unpadded(frames: Iterator[av.AudioFrame]) -> Iterator[tuple[av.AudioFrame, np.ndarray]]:
    """Each frame with its channels. The last one loses the padding that encoders fill it up with."""
    frame = next(frames, None)
    while frame is not None:
        following = next(frames, None)
        channels = channels_of(frame)
        if following is None and frame.duration and frame.time_base:
            tick = float(frame.time_base * frame.sample_rate)
            if (frame.duration + 1) * tick <= frame.samples:
                channels = channels[:, : max(1, round(frame.duration * tick))]
        yield frame, channels
        frame = following
