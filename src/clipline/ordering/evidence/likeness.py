"""How much two clips look and sound alike as wholes. It tells a gap in one recording from two recordings."""

import numpy as np

from clipline.ordering.cues import ClipCues
from clipline.ordering.cues.thumbnails import gradients, histograms, is_flat, shrunk, unit
from clipline.ordering.ends import End, Ends

LAG_SECONDS = np.array([0, 0.6, 1.2, 1.9])
HUES = 11


class Appearance:
    """A few frames from both ends of a clip, described in four ways, and its sound in three."""

    def __init__(self, ends: Ends, cues: ClipCues) -> None:
        pictures = np.concatenate([_sampled(ends.head), _sampled(ends.tail)])
        # Recordings of all kinds fade to black.
        showing = ~is_flat(pictures)
        pictures = pictures[showing] if showing.any() else pictures
        small = shrunk(pictures, 8)
        layout = unit(small - small.mean(1, keepdims=True), damping=20)
        described = histograms(pictures), layout, _hues(pictures), gradients(pictures)
        self.pictures = [rows.astype(np.float32) for rows in described]
        self.pictures += [rows.mean(0, keepdims=True) for rows in self.pictures[:2]]

        self.sounds: list[np.ndarray] = []
        if heard := [end.sound for end in (cues.head, cues.tail) if end.sound and end.audible]:
            timbres = np.stack([sound.timbres[3:] for sound in heard])
            shapes = timbres - timbres.mean(2, keepdims=True)
            loudness = timbres[:, 0].mean(keepdims=True)
            room_tone = shapes[:, 1].mean(0, keepdims=True)
            self.sounds = [loudness, shapes[:, 0], room_tone]


def compare(a: Appearance, b: Appearance) -> np.ndarray:
    """Distances, those of the picture first. Those of the sound are NaN unless both clips can be heard."""
    seen = list(map(_closest, a.pictures, b.pictures, strict=True))
    heard = list(map(_closest, a.sounds, b.sounds, strict=False)) or [np.nan] * 3
    return np.array([*seen, *heard, bool(a.sounds) != bool(b.sounds)], np.float32)


def _sampled(end: End) -> np.ndarray:
    return end.pictures[np.abs(end.lag_seconds[:, None] - LAG_SECONDS).argmin(0)]


def _closest(a: np.ndarray, b: np.ndarray) -> float:
    squares = (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T
    return float(np.log(np.sqrt(max(0, squares.min())) + 0.02))


def _hues(pictures: np.ndarray) -> np.ndarray:
    """Square roots of histograms of colour over brightness, which a film keeps from shot to shot."""
    pixels = pictures.reshape(len(pictures), -1, 3).astype(np.float32)
    tints = (pixels[..., ::2] - pixels[..., 1:2]) / (pixels.mean(-1, keepdims=True) + 20)
    places = (6 * tints + HUES // 2).clip(0, HUES - 1)
    red, blue = (1 - np.abs(places.transpose(2, 0, 1)[..., None] - np.arange(HUES, dtype=np.float32))).clip(0)
    return np.sqrt(red.transpose(0, 2, 1) @ blue / pixels.shape[1]).reshape(len(pictures), -1)
