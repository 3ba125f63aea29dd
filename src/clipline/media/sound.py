"""A file's sound: mono, at one rate, on the pictures' clock."""

from collections.abc import Iterator
from dataclasses import dataclass

import av
import numpy as np

from clipline.media.container import Source
from clipline.media.decoding import decode

# Decoders need a run-up after a seek before their output is right.
RUN_UP_SECONDS = 0.5
# A timestamp that is off by less than this is rounding, and the samples simply run on.
JITTER_SECONDS = 0.03


@dataclass(frozen=True)
class Stretch:
    """Unbroken sound. `start` counts samples from the first picture."""

    start: int
    samples: np.ndarray

    @property
    def end(self) -> int:
        return self.start + len(self.samples)


class Sound:
    """Reads forward through the sound, from a given time on."""

    def __init__(self, source: Source, rate: int, *, origin_seconds: float, from_seconds: float = 0.0) -> None:
        self.rate = rate
        self._stretches = _stretches(source, rate, origin_seconds, from_seconds)
        self._pending = next(self._stretches, None)

    def take(self, start_seconds: float, end_seconds: float) -> Stretch | None:
        """What sound there is in [start, end), with holes as silence. Calls must move forward in time."""
        start, end = round(start_seconds * self.rate), round(end_seconds * self.rate)
        samples, first, last = np.zeros(end - start, np.float32), end, start
        while (stretch := self._pending) and stretch.start < end:
            low, high = max(start, stretch.start), min(end, stretch.end)
            if low < high:
                samples[low - start : high - start] = stretch.samples[low - stretch.start : high - stretch.start]
                first, last = min(first, low), max(last, high)
            if stretch.end > end:
                break
            self._pending = next(self._stretches, None)
        return Stretch(first, samples[first - start : last - start]) if first < last else None

    def padded(self, start_seconds: float, seconds: float) -> np.ndarray | None:
        """Exactly this much sound, with silence where there is none; None if there is none at all."""
        start, count = round(start_seconds * self.rate), round(seconds * self.rate)
        stretch = self.take(start / self.rate, (start + count) / self.rate)
        return (
            None if stretch is None else np.pad(stretch.samples, (stretch.start - start, start + count - stretch.end))
        )


def _stretches(source: Source, rate: int, origin_seconds: float, from_seconds: float) -> Iterator[Stretch]:
    with source.open() as container:
        stream = next((stream for stream in container.streams.audio if stream.codec_context), None)
        if stream is None:
            return
        seek = origin_seconds + from_seconds - RUN_UP_SECONDS if from_seconds > RUN_UP_SECONDS else None
        resampler, form, position, expected = None, None, 0, 0.0
        for frame, samples in _mono(decode(source, stream, from_seconds=seek)):
            stamp = expected if frame.time is None else frame.time - origin_seconds
            if frame.sample_rate != form or stamp > expected + JITTER_SECONDS:
                yield from _resample(resampler, None, position)
                resampler, form = av.AudioResampler("flt", "mono", rate), frame.sample_rate
                position, expected = round(stamp * rate), stamp
            expected += len(samples) / frame.sample_rate
            mono = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
            mono.sample_rate = frame.sample_rate
            for stretch in _resample(resampler, mono, position):
                position = stretch.end
                yield stretch
        yield from _resample(resampler, None, position)


def _resample(resampler: av.AudioResampler | None, frame: av.AudioFrame | None, position: int) -> Iterator[Stretch]:
    if resampler and (frames := resampler.resample(frame)):
        yield Stretch(position, np.concatenate([frame.to_ndarray()[0] for frame in frames]))


def _mono(frames: Iterator[av.AudioFrame]) -> Iterator[tuple[av.AudioFrame, np.ndarray]]:
    """Each frame with the mean of its channels. The last one loses the padding that encoders fill it up with."""
    frame = next(frames, None)
    while frame is not None:
        following = next(frames, None)
        samples = frame.to_ndarray()
        channels = samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
        mono = channels.mean(axis=0, dtype=np.float32)
        if samples.dtype.kind == "u":
            mono = mono / 128 - 1
        elif samples.dtype.kind == "i":
            mono /= 2.0 ** (8 * samples.itemsize - 1)
        if following is None and frame.duration and frame.time_base:
            tick = float(frame.time_base * frame.sample_rate)
            if (frame.duration + 1) * tick <= len(mono):
                mono = mono[: max(1, round(frame.duration * tick))]
        yield frame, np.nan_to_num(mono, posinf=0, neginf=0)
        frame = following
