"""How right predicted orders are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

from clipline.datasets.info import chance
from clipline.ordering.sequence import solve
from clipline.training.orders import MAX_ENUMERATED, all_orders, precedence_totals, seam_totals

RESAMPLES = 2000


@dataclass(frozen=True)
class Mark:
    """One scene's result. Where several orders score best, it is the mean over them."""

    clips: int
    exact: float
    pairwise: float


@dataclass(frozen=True)
class Scores:
    """Percentages, but for Kendall's tau, which runs from -1 to 1."""

    scenes: int
    accuracy: float  # scenes wholly right
    interval: tuple[float, float]  # Wilson's, at 95%
    chance: float
    pairwise_accuracy: float  # pairs of clips the right way round, as a mean over scenes
    kendall_tau: float

    @classmethod
    def of(cls, marks: Sequence[Mark]) -> Scores:
        count = len(marks)
        exact, pairwise = np.mean([(mark.exact, mark.pairwise) for mark in marks], axis=0).tolist()
        # Ties count at their expectation, so the number of right scenes is rounded.
        low, high = (
            round(100 * bound, 2) for bound in binomtest(round(exact * count), count).proportion_ci(method="wilson")
        )
        odds = round(chance(mark.clips for mark in marks), 2)
        return cls(
            count, round(100 * exact, 2), (low, high), odds, round(100 * pairwise, 2), round(2 * pairwise - 1, 4)
        )


def mark(seams: np.ndarray, precedences: np.ndarray, places: np.ndarray) -> Mark:
    """`places` gives each row's true place in the scene."""
    count = len(places)
    if count <= MAX_ENUMERATED:
        totals = seam_totals(seams) + precedence_totals(precedences)
        best = all_orders(count)[totals >= totals.max() - 1e-12 * np.abs(totals).max()]
    else:  # the rows are shuffled, so a tie falls at random
        best = solve(seams, precedences).order[None]
    earlier, later = np.triu_indices(count, 1)
    right = places[best][:, earlier] < places[best][:, later]
    return Mark(count, float(right.all(1).mean()), float(right.mean()))


def bootstrap_interval(values: np.ndarray, sources: Sequence[str]) -> tuple[float, float]:
    """A 95% interval for the mean of (seeds, scenes). A source's scenes are alike, so whole sources are drawn."""
    _, source_of, counts = np.unique(sources, return_inverse=True, return_counts=True)
    sums = np.stack([np.bincount(source_of, row) for row in values])
    rng = np.random.default_rng(0)
    seed_draws, source_draws = (rng.multinomial(size, np.full(size, 1 / size), RESAMPLES) for size in sums.shape)
    means = ((seed_draws @ sums) * source_draws).sum(1) / (len(sums) * source_draws @ counts)
    low, high = np.percentile(means, [2.5, 97.5]).tolist()
    return low, high
