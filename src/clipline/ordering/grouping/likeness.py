"""How strongly two clips look and sound like one recording, and whether sound runs on from one into the other.

Both are logistic regressions, which `scripts/fit_grouping.py` fits. They belong to no model: a model trained on a few
videos knows little of how recordings differ.
"""

from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from clipline.ordering.cues import ClipCues
from clipline.ordering.cues.picture import gradients, histograms, is_flat, shrunk, unit
from clipline.ordering.ends import End, Ends

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
LAG_SECONDS = np.array([0, 0.6, 1.2, 1.9])
HUES = 11
PICTURE_VALUES = 6
# Two recordings may share a song, so like sound adds no more than this to the log-odds.
MAX_SOUND_ODDS = 1.5
FLOW_CUES = ("timbre", "tones", "click")
MAX_DEVIATIONS = 4


class Regression(msgspec.Struct):
    mean: list[float]
    spread: list[float]
    weights: list[float]
    bias: float

    def terms(self, rows: np.ndarray) -> np.ndarray:
        """What each value adds to the log-odds. NaN adds nothing."""
        return np.nan_to_num((rows - self.mean) / self.spread).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS) * self.weights


class Weights(msgspec.Struct):
    kinship: Regression
    flows: list[Regression]  # across a clean cut, and across one that spoils a packet


class Looks:
    """A few frames from both ends of a clip, described in four ways."""

    def __init__(self, ends: Ends) -> None:
        pictures = np.concatenate([_sampled(ends.head), _sampled(ends.tail)])
        # Recordings of all kinds fade to black.
        lively = ~is_flat(pictures)
        pictures = pictures[lively] if lively.any() else pictures
        small = shrunk(pictures, 8)
        layout = unit(small - small.mean(1, keepdims=True), damping=20)
        self.sets = [rows.astype(np.float32) for rows in (histograms(pictures), layout, _hues(pictures))]
        self.sets.append(gradients(pictures))
        self.palette = self.sets[0].mean(0)


def compare(a: tuple[Looks, ClipCues], b: tuple[Looks, ClipCues]) -> np.ndarray:
    """Distances, those of the picture first. Those of the sound are NaN unless both clips can be heard."""
    seen = [_closest(ours, theirs) for ours, theirs in zip(a[0].sets, b[0].sets, strict=True)]
    seen += [_closest(a[0].sets[i].mean(0)[None], b[0].sets[i].mean(0)[None]) for i in (0, 1)]
    ours, theirs = ([s.sound for s in (sides.head, sides.tail) if s.sound and s.audible] for _, sides in (a, b))
    heard = [np.nan] * 4
    if ours and theirs:
        timbres = [np.stack([hearing.timbres[3:] for hearing in clip]) for clip in (ours, theirs)]
        shapes = [rows - rows.mean(2, keepdims=True) for rows in timbres]
        heard = [
            np.sqrt(abs(timbres[0][:, 0].mean() - timbres[1][:, 0].mean())),
            _closest(shapes[0][:, 0], shapes[1][:, 0]),
            _closest(shapes[0][:, 1].mean(0)[None], shapes[1][:, 1].mean(0)[None]),
            _closest(*(np.array([hearing.tones[-1] for hearing in clip], np.float32) for clip in (ours, theirs))),
        ]
    return np.array([*seen, *heard, bool(ours) != bool(theirs)], np.float32)


def kinship_odds(rows: np.ndarray, regression: Regression | None = None) -> np.ndarray:
    """From rows of `compare`: the log-odds of a few seconds apart in one recording, against two recordings."""
    regression = regression or _weights().kinship
    terms = regression.terms(rows)
    return (
        regression.bias + terms[:, :PICTURE_VALUES].sum(1) + terms[:, PICTURE_VALUES:].sum(1).clip(max=MAX_SOUND_ODDS)
    )


def flow_odds(rows: np.ndarray) -> np.ndarray:
    """From rows of `FLOW_CUES`: the log-odds that the sound runs on without a break."""
    return np.max([flow.bias + flow.terms(rows).sum(1) for flow in _weights().flows], axis=0)


@cache
def _weights() -> Weights:
    return msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=Weights)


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
