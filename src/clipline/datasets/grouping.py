"""From shots to scenes as the paper does it (section 4.1): a dynamic programme, then FINCH within its scenes."""

import math
import warnings
from itertools import pairwise

import numpy as np

# The constants of Tapaswi et al., "StoryGraphs", CVPR 2014.
MAX_SHOTS = 100
SHOTS_PER_SCENE = 5  # on average, at least
MIN_GAIN = 0.8
SLOPE = 13.7814
OFFSET = 2.8316
# How far apart FINCH takes neighbouring shots to be for their place alone. Unrelated colours are √2 apart.
DISTANCE_PER_SHOT = 0.3


def scene_scores(colours: np.ndarray, setups: np.ndarray) -> np.ndarray:
    """[start, length − 1]: what a scene earns for its shots, and for the next shot's being unlike them."""
    count = len(colours)
    places = np.arange(1, MAX_SHOTS + 1)
    prior = 1 - 0.5 * (places / MAX_SHOTS) ** 2
    joining, leaving = np.zeros((2, count, MAX_SHOTS + 1))
    for shot in range(1, count):
        starts = np.arange(shot - 1, max(-1, shot - 1 - MAX_SHOTS), -1)  # of the scenes that reach up to this shot
        lengths = shot - starts
        distance = np.linalg.norm(colours[starts] - colours[shot], axis=1).cumsum() / lengths
        alike = 1 / (1 + np.exp(SLOPE * distance - OFFSET))
        same_setup = (setups[starts] == setups[shot]).cumsum()
        joining[starts, lengths] = np.pad(prior, (0, 1))[lengths] * (alike + same_setup)
        leaving[starts, lengths] = np.where(same_setup == 0, prior[MAX_SHOTS - lengths] * (1 - alike), 0)
    scores = joining.cumsum(1)[:, :-1] + leaving[:, 1:]
    return np.where(np.arange(count)[:, None] + places <= count, scores, -np.inf)


def find_scenes(colours: np.ndarray, setups: np.ndarray, count: int | None = None) -> list[range]:
    """The best cut into `count` runs of shots. By default, scenes are added while each one gains enough."""
    scores = scene_scores(colours, setups)
    shots = len(colours)
    lengths = np.arange(1, MAX_SHOTS + 1)
    starts = np.arange(shots + 1)[:, None] - lengths
    by_end = np.where(starts >= 0, scores[starts.clip(0), lengths - 1], -np.inf)
    best = np.r_[0, np.full(shots, -np.inf)]  # of the first so many shots, in as many scenes as there are choices
    choices: list[np.ndarray] = []
    while len(choices) < (count or math.ceil(shots / SHOTS_PER_SCENE)):
        totals = best[starts.clip(0)] + by_end
        if count is None and totals[shots].max() < best[shots] + MIN_GAIN:
            break
        best = totals.max(1)
        choices.append(lengths[totals.argmax(1)])
    bounds = [shots]
    for last_length in reversed(choices):
        bounds.append(bounds[-1] - int(last_length[bounds[-1]]))
    return [range(start, end) for start, end in pairwise(reversed(bounds))]


def split_scene(shots: list[int], colours: np.ndarray) -> list[list[int]]:
    """FINCH's finest clusters of a scene's shots, by colour and place."""
    with warnings.catch_warnings(action="ignore"):  # of a package that only huge inputs need
        from finch import FINCH

    points = np.column_stack([np.sqrt(colours[shots]), DISTANCE_PER_SHOT * np.array(shots)])
    labels = FINCH(points, distance="euclidean", verbose=False)[0][:, 0]
    return sorted([shot for shot, own in zip(shots, labels, strict=True) if own == label] for label in set(labels))
