"""What the sound says about whether one clip's tail runs into another's head. It often runs on across a hard cut."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from clipline.ordering.ends import SAMPLE_RATE, SAMPLES, End

WINDOW = 512
BANDS = 32
TIMBRE_WINDOWS = (1, 4, 16, 64)  # how many windows from the edge are averaged; they overlap by half
TONE_SAMPLES = (512, 2048, 8192, SAMPLES)
TONE_TOP_HERTZ = 4000
ECHO_THINNING = 4  # repeats are looked for at 4 kHz
ECHO_MIN_SAMPLES = 400
AUDIBLE = -19  # the log power of the average band
PREDICTOR_ORDER = 128
PREDICTOR_SAMPLES = 2048
CLICK_SPANS = np.array([0, 4, 32, PREDICTOR_ORDER])
SILENCE = 1e-10  # in power


class SoundEnd:
    """One end's sound, reduced to what the cues compare."""

    def __init__(self, end: End) -> None:
        sound = np.pad(end.sound.astype(np.float32), (0, SAMPLES - len(end.sound)))
        windows = sliding_window_view(sound[: max(WINDOW, len(end.sound))], WINDOW)[:: WINDOW // 2]
        power = _power(windows * np.hanning(WINDOW).astype(np.float32))
        bands = np.add.reduceat(power, _band_starts(), axis=1)
        floor = np.sort(bands, axis=0)[len(bands) // 10]
        self.timbres = np.log(np.stack([*(bands[:count].mean(0) for count in TIMBRE_WINDOWS), floor]) + SILENCE)
        self.audible = bool(self.timbres[3].mean() > AUDIBLE)
        self.tones = [_peaks(sound[:count]) for count in TONE_SAMPLES]
        self.whitened = _whitened(sound).astype(np.float16)
        self.edge = sound[:PREDICTOR_ORDER].astype(np.float64)
        self.predictor, self.own_error = _predictor(sound[:PREDICTOR_SAMPLES].astype(np.float64))


def timbre(tail: SoundEnd, head: SoundEnd) -> np.ndarray:
    """Loudness and colour of the sound over a moment and over seconds, and of the room tone under it."""
    change = head.timbres - tail.timbres
    louder = change.mean(1)
    level = (head.timbres[3] + tail.timbres[3]).mean() / 2
    return np.hstack([np.log(np.abs(change).mean(1) + 0.05), np.log(change.std(1) + 0.05), np.arcsinh(louder), level])


def tones(tail: SoundEnd, head: SoundEnd) -> np.ndarray:
    """Do the same notes and hums sound on both sides?"""
    return np.array([a.astype(np.float32) @ b.astype(np.float32) for a, b in zip(tail.tones, head.tones, strict=True)])


def echo(tail: SoundEnd, head: SoundEnd) -> np.ndarray:
    """Does the head start with the very sound that the tail ends on?"""
    a, b = tail.whitened.astype(np.float32), head.whitened.astype(np.float32)
    size = 1 << (2 * len(a)).bit_length()
    # The tail is held backwards, so a convolution slides the two ends into each other.
    products = np.fft.irfft(np.fft.rfft(a, size) * np.fft.rfft(b, size))[: len(a)]
    cosines = (products / np.sqrt(np.cumsum(a * a) * np.cumsum(b * b) + 1e-6))[ECHO_MIN_SAMPLES:]
    surprise = cosines * np.sqrt(np.arange(ECHO_MIN_SAMPLES, len(a)))
    best = surprise.argmax()
    return np.array([cosines[best], np.log1p(max(0, surprise[best])), np.log(surprise.std() + 0.1), best / len(a)])


def click(tail: SoundEnd, head: SoundEnd) -> np.ndarray:
    """Would the waveforms click if spliced? Each side predicts the other's first samples, and errs more if so."""
    cues = []
    for known, other in (tail, head), (head, tail):
        spliced = np.concatenate([known.edge[::-1], other.edge])
        errors = np.convolve(spliced, known.predictor, "valid") ** 2
        alone = np.convolve(np.concatenate([np.zeros(PREDICTOR_ORDER), other.edge]), known.predictor, "valid") ** 2
        spliced_error, error_alone = (np.log(_span_means(values) + SILENCE) for values in (errors, alone))
        cues += [spliced_error - known.own_error, spliced_error - error_alone]
    return np.concatenate(cues)


def _span_means(values: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values, CLICK_SPANS[:-1]) / np.diff(CLICK_SPANS)


def _power(sound: np.ndarray) -> np.ndarray:
    spectrum = np.fft.rfft(sound)
    return (spectrum.real**2 + spectrum.imag**2) / sound.shape[-1]


@cache
def _band_starts() -> np.ndarray:
    """About evenly spaced in pitch, and at least one bin wide."""
    return np.arange(BANDS) + np.geomspace(1, WINDOW // 2 - 2 * BANDS, BANDS).astype(int)


def _smoothed(values: np.ndarray, width: int) -> np.ndarray:
    sums = np.cumsum(np.pad(values, (width // 2 + 1, width // 2), mode="edge"), dtype=np.float64)
    return (sums[width:] - sums[:-width]) / width


def _peaks(sound: np.ndarray) -> np.ndarray:
    """The fine structure of the spectrum, without its overall shape, at unit length."""
    power = _power(sound * np.hanning(len(sound)).astype(np.float32))[: len(sound) * TONE_TOP_HERTZ // SAMPLE_RATE]
    levels = np.log(power + SILENCE)
    peaks = (levels - _smoothed(levels, 31)).clip(0)
    peaks -= peaks.mean()
    return (peaks / (np.linalg.norm(peaks) + 1e-3)).astype(np.float16)


def _whitened(sound: np.ndarray) -> np.ndarray:
    """The low frequencies at equal strength, so that a steady note does not pass for a repeat."""
    spectrum = np.fft.rfft(sound)[: SAMPLES // ECHO_THINNING // 2 + 1]
    return np.fft.irfft(spectrum / (_smoothed(np.abs(spectrum), 9) + 1e-3)) * 50


def _predictor(sound: np.ndarray) -> tuple[np.ndarray, float]:
    """The filter that leaves what linear prediction misses, and the log power of that near the edge."""
    tapered = sound * np.hanning(len(sound))
    correlations = np.fft.irfft(np.abs(np.fft.rfft(tapered, 2 * len(sound))) ** 2)[: PREDICTOR_ORDER + 1]
    correlations[0] = correlations[0] * (1 + 1e-6) + SILENCE
    lags = np.arange(PREDICTOR_ORDER)
    weights = np.linalg.solve(correlations[np.abs(lags[:, None] - lags)], correlations[1:])
    predictor = np.concatenate([[1], -weights])
    errors = np.convolve(sound[: WINDOW + PREDICTOR_ORDER][::-1], predictor, "valid")
    return predictor, float(np.log((errors**2).mean() + SILENCE))
