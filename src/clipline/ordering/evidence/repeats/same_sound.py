"""The proof for sound: all that one clip lets you hear is in another, in every track, channel, pitch and moment."""

from dataclasses import dataclass

import numpy as np
from numpy.fft import irfft, rfft
from numpy.lib.stride_tricks import sliding_window_view

from clipline.media.container import Source, sound_tracks
from clipline.media.sound import Sound
from clipline.media.video import Video
from clipline.ordering.evidence.repeats.footage import Footage

RATE = 32000
WINDOW = 1024
BAND_STARTS = np.unique(np.geomspace(2, WINDOW // 2 - 64, 56).astype(int))
WINDOWS_PER_MOMENT = 6
# Encoders keep the waveform up to about 2 kHz. Above that they may keep only the loudness of each band.
WAVEFORM_BANDS = BAND_STARTS < 2000 * WINDOW / RATE
BLOCK_SECONDS = 2.0  # each is lined up anew, since lost packets and drift move the sound
MAX_DELAY_SECONDS = 0.1
INTERLEAVE_SECONDS = 1.0
# Encoders blur and pad the first and last moments of a file.
EDGE_SECONDS = 0.09
# A splitter may leave so much of a clip's first sound in the file before, where the joined video keeps it.
MAX_LATE_SECONDS = 0.5
# Sound may start this long before the first picture.
MAX_LEAD_SECONDS = 60.0
# In power: what cannot be heard at all, and what cannot be heard beside the loudest band of its moment.
INAUDIBLE, MASKED = 1e-7, 0.003
# In power: how much louder one band may be than in the other clip, and how much the whole.
MAX_LOUDER, MAX_GAIN = 3, 16
MIN_COSINE = 0.6


@dataclass(frozen=True)
class _Track:
    source: Source
    number: int
    layout: str
    origin_seconds: float

    def sound(self, from_seconds: float, layout: str) -> Sound:
        return Sound(
            self.source,
            RATE,
            origin_seconds=self.origin_seconds,
            from_seconds=from_seconds,
            layout=layout,
            track=self.number,
        )


def holds_sound(kept: Footage, dropped: Footage, shift_seconds: float, from_seconds: float) -> bool:
    """Whether all sound of `dropped` from this time on is in `kept`, so much later. From 0 means all of it."""
    strip = dropped.strip(from_seconds, dropped.seconds)
    spoilt_seconds = strip.seconds[strip.spoilt]
    theirs = _tracks(kept) or [_Track(Source(kept.clip.path), 0, "mono", 0.0)]  # which reads as silence
    return all(
        any(_holds_track(other, track, shift_seconds, from_seconds, spoilt_seconds) for other in theirs)
        for track in _tracks(dropped)
    )


def _tracks(clip: Footage) -> list[_Track]:
    source = Source(clip.clip.path)
    with source.open() as container:
        layouts = [stream.codec_context.layout.name for stream in sound_tracks(container)]
    origin = Video(source).origin_seconds if layouts else 0.0
    return [_Track(source, number, layout, origin) for number, layout in enumerate(layouts)]


def _holds_track(kept: _Track, dropped: _Track, shift: float, start: float, spoilt_seconds: np.ndarray) -> bool:
    ours = dropped.sound(start, dropped.layout)
    theirs = kept.sound(start + shift - MAX_DELAY_SECONDS, dropped.layout)
    if ours.next_seconds is None:
        return True
    if start == 0:
        start = max(ours.next_seconds, -MAX_LEAD_SECONDS)
    elif theirs.next_seconds is not None:
        start = np.clip(theirs.next_seconds - shift, start, start + MAX_LATE_SECONDS)
    start += EDGE_SECONDS

    margin = round(MAX_DELAY_SECONDS * RATE)
    around = theirs.filled(start + shift - MAX_DELAY_SECONDS, 2 * MAX_DELAY_SECONDS)
    while ours.next_seconds is not None:
        block = ours.filled(start, BLOCK_SECONDS)
        following = theirs.filled(start + shift + MAX_DELAY_SECONDS, BLOCK_SECONDS)
        around = np.concatenate([around[-2 * margin :], following])
        if (left := ours.read_to_seconds - EDGE_SECONDS - start) < BLOCK_SECONDS and ours.next_seconds is None:
            block = block[: max(0, round(left * RATE))]
        counts = _unspoilt(start, len(block), spoilt_seconds)[:, None]
        block = np.where(counts, block, 0)
        if block.any() and not _sounds_the_same(block, np.where(counts, _lined_up(block, around), 0)):
            return False
        start += BLOCK_SECONDS
    return True


def _unspoilt(start_seconds: float, samples: int, spoilt_seconds: np.ndarray) -> np.ndarray:
    """Damage to a file also hits the sound that is stored beside the spoilt frames."""
    times = start_seconds + np.arange(samples) / RATE
    earlier, later = (np.searchsorted(spoilt_seconds, times + side * INTERLEAVE_SECONDS) for side in (-1, 1))
    return earlier == later


def _lined_up(block: np.ndarray, around: np.ndarray) -> np.ndarray:
    """The part of `around` that matches best, since encoders delay sound by different amounts."""
    size = 1 << len(around).bit_length()
    spectrum = rfft(around.T, size) * rfft(block.T, size).conj()
    # Half whitened, so that a loud note does not settle on the wrong one of its periods.
    products = np.abs(irfft(spectrum / np.sqrt(np.abs(spectrum) + 1e-9), size)).sum(0)
    delay = int(products[: 2 * round(MAX_DELAY_SECONDS * RATE)].argmax())
    return around[delay : delay + len(block)]


def _sounds_the_same(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether ours has nothing audible that theirs lacks. Both are (samples, channels)."""
    a, b = _spectra(ours), _spectra(theirs)
    our_power, their_power = _moments(np.abs(a) ** 2), _moments(np.abs(b) ** 2)
    # Opus may turn a band's waveform upside down in one channel, which cannot be heard.
    common = np.abs(_moments((a * b.conj()).real))
    floor = INAUDIBLE + MASKED * our_power.max((0, 2), keepdims=True)

    louder = np.clip(our_power.sum() / (their_power.sum() + 1e-12), 1 / MAX_GAIN, MAX_GAIN)
    # Encoders smear a sound a little, in time and in pitch.
    smeared = sliding_window_view(np.pad(their_power, ((0, 0), (1, 1), (1, 1))), (3, 3), axis=(1, 2)).max((3, 4))
    if (our_power > louder * (MAX_LOUDER * their_power + smeared / MAX_LOUDER) + floor).any():
        return False

    our_low, their_low, common_low = (bands[..., WAVEFORM_BANDS].sum(-1) for bands in (our_power, their_power, common))
    audible = our_low > 10 * floor[..., 0]
    return bool((common_low >= MIN_COSINE * np.sqrt(our_low * their_low))[audible].all())


def _spectra(sound: np.ndarray) -> np.ndarray:
    """(channels, windows, bins)"""
    padded = np.pad(sound.T, ((0, 0), (WINDOW // 2, WINDOW)))
    windows = sliding_window_view(padded, WINDOW, axis=1)[:, :: WINDOW // 2]
    return rfft(windows * np.hanning(WINDOW).astype(np.float32)) * (2 / WINDOW)


def _moments(values: np.ndarray) -> np.ndarray:
    """Sums over each band, and means over about a tenth of a second. The last takes in what is left over."""
    starts = np.arange(0, max(1, values.shape[1] - WINDOWS_PER_MOMENT + 1), WINDOWS_PER_MOMENT)
    return np.add.reduceat(np.add.reduceat(values, BAND_STARTS, axis=2), starts, axis=1) / WINDOWS_PER_MOMENT
