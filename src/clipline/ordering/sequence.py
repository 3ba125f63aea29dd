"""From pair scores to the best single order of all clips, and to how sure each of its joins is.

An order scores `seam[a, b]` for each a directly before b, plus `precedence[a, b]` for each a anywhere before b.
Scores are log-odds: an order's probability is proportional to the exponential of its score.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

MAX_EXACT = 16
# Past that, the order is cut into this many blocks around each join in turn, and the blocks are ordered exactly.
BLOCKS = 9
RIVALS = 3
WEAK_JOINS = 2
MAX_SWEEPS = 8
# A join whose rivals together have lower odds than this is left as it is.
PLAIN = 0.005


@dataclass(frozen=True)
class Solution:
    order: np.ndarray
    confidences: np.ndarray  # for each pair of neighbours, the probability that they are neighbours in this direction


def solve(seam: np.ndarray | None, precedence: np.ndarray | None = None) -> Solution:
    """Either matrix may be None. Diagonals are ignored."""
    return (solve_exactly if _count(seam, precedence) <= MAX_EXACT else search)(seam, precedence)


def solve_exactly(seam: np.ndarray | None, precedence: np.ndarray | None = None) -> Solution:
    """Held and Karp's dynamic programme over subsets, once for the best order and once each way for the sum of all."""
    count = _count(seam, precedence)
    seam, precedence = (np.zeros((count, count)) if s is None else s.astype(np.float64) for s in (seam, precedence))
    everything = (1 << count) - 1
    best = _paths(seam, precedence, lambda scores: scores.max(1))
    order, left = [int(best[everything].argmax())], everything
    while left := left ^ (1 << order[-1]):
        order.append(int((best[left] + seam[:, order[-1]]).argmax()))
    order.reverse()

    # A join's weight: each way to reach its first clip through some subset, times each way to go on through the rest.
    members = _members(count)
    opening = _paths(seam, precedence, _log_sum_exp)
    closing = _paths(seam.T, precedence.T, _log_sum_exp)[::-1]
    between = ((members @ precedence) * ~members).sum(1)
    before, after = order[:-1], order[1:]
    weights = opening[:, before] + closing[:, after] + between[:, None] + seam[before, after]
    total = _log_sum_exp(opening[everything][None])
    return Solution(np.array(order), np.exp(weights - total).sum(0).clip(0, 1))


def search(seam: np.ndarray | None, precedence: np.ndarray | None = None) -> Solution:
    """A good order of many clips. A join's confidence counts only the rival orders of its own neighbourhood."""
    if seam is None:
        assert precedence is not None
        order, rivals = np.argsort((precedence.T - precedence).sum(1), kind="stable"), None
    else:
        order, rivals = greedy_chain(seam), (_best_of_rows(seam, RIVALS + 1), _best_of_rows(seam.T, RIVALS + 1))
    confidences = np.zeros(len(order) - 1)
    sums = _running_sums(precedence, order)
    for sweeps_left in reversed(range(MAX_SWEEPS)):
        improved = False
        for join in range(1, len(order)):
            if (
                precedence is None
                and seam is not None
                and rivals
                and (doubt := _doubt(join, order, seam, rivals)) < PLAIN
            ):
                confidences[join - 1] = 1 - doubt
                continue
            cuts = _neighbourhood(join, order, seam, rivals)
            firsts = order[cuts[:-1]]
            lasts = order[cuts[1:] - 1]
            seams = None if seam is None else seam[np.ix_(lasts, firsts)]
            totals = None if sums is None else _between_blocks(sums, cuts)
            # A little for staying as it is, so that ties do not swap for ever and the last sweep only measures.
            blocks = solve_exactly(np.eye(len(cuts) - 1, k=1) * 1e-6 + (0 if seams is None else seams), totals)
            if (np.diff(blocks.order) == 1).all():
                confidences[join - 1] = blocks.confidences[np.searchsorted(cuts, join) - 1]
            elif sweeps_left:
                parts = np.split(order, cuts[1:-1])
                order = np.concatenate([parts[block] for block in blocks.order.tolist()])
                sums, improved = _running_sums(precedence, order), True
            else:
                confidences[join - 1] = 0
        if not improved:
            break
    return Solution(order, confidences)


def _count(seam: np.ndarray | None, precedence: np.ndarray | None) -> int:
    return next(len(scores) for scores in (seam, precedence) if scores is not None)


def _paths(seam: np.ndarray, precedence: np.ndarray, combine: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """[subset, last]: the combined score of the orders of that subset that end on that clip."""
    count = len(seam)
    arrival = _members(count) @ precedence
    table = np.full((1 << count, count), -np.inf)
    table[1 << np.arange(count), np.arange(count)] = 0
    for subsets, added in _steps(count):
        table[subsets | (1 << added), added] = combine(table[subsets] + seam.T[added]) + arrival[subsets, added]
    return table


@cache
def _members(count: int) -> np.ndarray:
    return (np.arange(1 << count)[:, None] >> np.arange(count)) & 1 == 1


@cache
def _steps(count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each size from 1 up, every subset of that size with every clip that it lacks."""
    members = _members(count)
    subsets, added = np.nonzero(~members)
    sizes = members.sum(1)[subsets]
    return [(subsets[sizes == size], added[sizes == size]) for size in range(1, count)]


def _log_sum_exp(scores: np.ndarray) -> np.ndarray:
    top = scores.max(1)
    return top + np.log(np.exp(scores - top[:, None]).sum(1))


def _best_of_rows(scores: np.ndarray, count: int) -> np.ndarray:
    """Each row's best columns, the best first, without its own."""
    count = min(count, len(scores) - 1)
    best = []
    for index, row in enumerate(scores):
        row = np.where(np.arange(len(row)) == index, np.inf, -row)
        top = np.argpartition(row, count - 1)[:count]
        best.append(top[np.argsort(row[top], kind="stable")])
    return np.array(best)


def greedy_chain(seam: np.ndarray) -> np.ndarray:
    """Join the best pairs first, then the best pairs of the chains that are left, until there is one."""
    chains = [[clip] for clip in range(len(seam))]
    while len(chains) > 1:
        scores = seam[np.ix_([clips[-1] for clips in chains], [clips[0] for clips in chains])]
        np.fill_diagonal(scores, -np.inf)
        after = scores.argmax(1)
        # Only pairs that are each other's first choice, of which the best pair of all is always one.
        mutual = np.flatnonzero(scores.argmax(0)[after] == np.arange(len(chains)))
        holder = list(range(len(chains)))
        for first in sorted(mutual, key=lambda first: -scores[first, after[first]]):
            while holder[root := holder[first]] != root:
                holder[first] = holder[root]
            if root != (second := after[first]):  # else it would close a loop
                chains[root] += chains[second]
                chains[second], holder[second] = [], root
        chains = [clips for clips in chains if clips]
    return np.array(chains[0])


def _running_sums(precedence: np.ndarray | None, order: np.ndarray) -> np.ndarray | None:
    if precedence is None:
        return None
    return np.pad(precedence[np.ix_(order, order)].cumsum(0, dtype=np.float64).cumsum(1), (1, 0))


def _between_blocks(sums: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    corners = sums[np.ix_(cuts, cuts)]
    return np.diff(np.diff(corners, axis=0), axis=1)


def _doubt(join: int, order: np.ndarray, seam: np.ndarray, rivals: tuple[np.ndarray, np.ndarray]) -> float:
    """The odds of the joins that could take this one's place, counting one that closes the order into a loop."""
    a, b = order[join - 1], order[join]
    after, before = rivals[0][a], rivals[1][b]
    after, before = after[after != b], before[before != a]
    closing = seam[order[-1], order[0]]
    others = np.r_[seam[a, after], seam[before, b], closing]
    leads = others - seam[a, b]
    return float(np.exp(leads.clip(max=0)).sum())


def _neighbourhood(
    join: int, order: np.ndarray, seam: np.ndarray | None, rivals: tuple[np.ndarray, np.ndarray] | None
) -> np.ndarray:
    """Where to cut so that this join's rivals come free: at them, at the weakest joins, and close by."""
    wanted: list[int] = [0, len(order), join]
    if seam is not None and rivals:
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        a, b = order[join - 1], order[join]
        after, before = rivals[0][a], rivals[1][b]
        wanted += [*place[after], *place[before] + 1]
        strengths = seam[order[:-1], order[1:]]
        wanted += list(np.argpartition(strengths, WEAK_JOINS)[:WEAK_JOINS] + 1)
    close_by = (cut for step in range(1, BLOCKS) for cut in (join - step, join + step) if 0 < cut < len(order))
    return np.sort(list(dict.fromkeys(chain(wanted, close_by)))[: BLOCKS + 1])
