"""A file's sound: at one rate, on the pictures' clock."""

from collections.abc import Iterator
from dataclasses import dataclass

import av
import numpy as np

from clipline.media.container import Source, sound_tracks
from clipline.media.decoding import decode
from clipline.media.samples import unpadded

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
    """Reads forward through the sound, from a given time on. With a `layout`, samples are rows and not mono values."""

    def __init__(
        self,
        source: Source,
        rate: int,
        *,
        origin_seconds: float,
        from_seconds: float = 0.0,
        layout: str | None = None,
        track: int = 0,
    ) -> None:
        self.rate = rate
        self._channels = (av.AudioLayout(layout).nb_channels,) if layout else ()
        self._stretches = _stretches(source, rate, origin_seconds, from_seconds, layout, track)
        self._pending = next(self._stretches, None)
        self.read_to_seconds = from_seconds  # the end of the last sound that was taken

    @property
    def next_seconds(self) -> float | None:
        """Where the sound that is still to come starts, or None at its end."""
        return None if self._pending is None else self._pending.start / self.rate

    def take(self, start_seconds: float, end_seconds: float) -> Stretch | None:
        """What sound there is in [start, end), with holes as silence. Calls must move forward in time."""
        start = round(start_seconds * self.rate)
        end = round(end_seconds * self.rate)
        samples = np.zeros((end - start, *self._channels), np.float32)
        first = end
        last = start
        while (stretch := self._pending) and stretch.start < end:
            low = max(start, stretch.start)
            high = min(end, stretch.end)
            if low < high:
                samples[low - start : high - start] = stretch.samples[low - stretch.start : high - stretch.start]
                first = min(first, low)
                last = max(last, high)
                self.read_to_seconds = high / self.rate
            if stretch.end > end:
                break
            self._pending = next(self._stretches, None)
        return Stretch(first, samples[first - start : last - start]) if first < last else None

    def padded(self, start_seconds: float, seconds: float) -> np.ndarray | None:
        """Exactly this much sound, with silence where there is none; None if there is none at all."""
        start = round(start_seconds * self.rate)
        count = round(seconds * self.rate)
        stretch = self.take(start / self.rate, (start + count) / self.rate)
        if stretch is None:
            return None
        samples = np.zeros((count, *self._channels), np.float32)
        samples[stretch.start - start : stretch.end - start] = stretch.samples
        return samples

    def filled(self, start_seconds: float, seconds: float) -> np.ndarray:
        """Exactly this much sound, with silence where there is none."""
        samples = self.padded(start_seconds, seconds)
        return np.zeros((round(seconds * self.rate), *self._channels), np.float32) if samples is None else samples


def _stretches(
    source: Source, rate: int, origin_seconds: float, from_seconds: float, layout: str | None, track: int
) -> Iterator[Stretch]:
    resampler: av.AudioResampler | None = None
    form = None
    position = 0
    expected = 0.0

    def resampled(frame: av.AudioFrame | None) -> Iterator[Stretch]:
        nonlocal position
        if resampler and (frames := resampler.resample(frame)):
            samples = np.concatenate([frame.to_ndarray()[0] for frame in frames])
            stretch = Stretch(position, samples.reshape(-1, frames[0].layout.nb_channels) if layout else samples)
            position = stretch.end
            yield stretch

    with source.open(for_packets=True) as container:
        if track >= len(streams := sound_tracks(container)):
            return
        seek = origin_seconds + from_seconds - RUN_UP_SECONDS if from_seconds > RUN_UP_SECONDS else None
        for frame, channels in unpadded(decode(source, streams[track], from_seconds=seek)):
            stamp = expected if frame.time is None else frame.time - origin_seconds
            if (frame.sample_rate, len(channels)) != form or stamp > expected + JITTER_SECONDS:
                yield from resampled(None)
                resampler = av.AudioResampler("flt", layout or "mono", rate)
                form = (frame.sample_rate, len(channels))
                position = round(stamp * rate)
                expected = stamp
            expected += channels.shape[1] / frame.sample_rate
            # Mono is the plain mean, whatever the channels are for.
            mixed = channels.T.reshape(1, -1) if layout else channels.mean(0, keepdims=True)
            plain = av.AudioFrame.from_ndarray(mixed, format="flt", layout=frame.layout.name if layout else "mono")
            plain.sample_rate = frame.sample_rate
            yield from resampled(plain)
        yield from resampled(None)
