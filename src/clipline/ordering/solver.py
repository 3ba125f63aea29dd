"""From the odds of links to recordings: the best cover of the clips by paths, and how likely each link is.

A cover scores the sum of its links' log-odds, so ending a recording scores 0. Links are the rows of `pairs`.
Among a few clips every cover is tried. Among more, cycles of three or more clips are allowed for only roughly.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import lap
import numpy as np

BELIEF_ROUNDS = 30
MAX_ODDS = 30.0
MAX_ENUMERATED_CLIPS = 6  # they have 4,051 covers, and seven have 37,633
NO_CLIP = -1


def best_cover(pairs: np.ndarray, odds: np.ndarray) -> list[int]:
    """The rows of the chosen links. It is an assignment, solved again without the weakest link of each cycle."""
    if (covers := _every_cover(pairs)) is not None:
        best = covers[(covers @ odds).argmax()]
        return np.flatnonzero(best).tolist()
    allowed = odds > 0
    while True:
        chosen = [row for rows in _rivalries(pairs, np.flatnonzero(allowed)) for row in _assign(pairs, odds, rows)]
        row_from = {int(pairs[row, 0]): row for row in chosen}
        cycles = list(cycles_of({clip: int(pairs[row, 1]) for clip, row in row_from.items()}))
        if not cycles:
            return sorted(chosen)
        for cycle in cycles:
            allowed[min((row_from[clip] for clip in cycle), key=odds.__getitem__)] = False


def probabilities(pairs: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Of each link, given that a clip has one successor and one predecessor at most, and that no two form a cycle.

    It is belief propagation: each of the three rules tells a link how much room its rivals leave.
    """
    weights = np.exp(odds.astype(float).clip(max=MAX_ODDS))
    both_ways = np.unique(np.sort(pairs, axis=1), axis=0, return_inverse=True)[1].ravel()
    rules = pairs[:, 0], pairs[:, 1], both_ways
    room = np.ones((len(rules), len(pairs)))
    for _ in range(BELIEF_ROUNDS):
        for rule, owners in enumerate(rules):
            claims = weights * room.prod(0) / room[rule]
            rivals = (np.bincount(owners, claims)[owners] - claims).clip(0)
            room[rule] = 1 / (1 + rivals)
    beliefs = weights * room.prod(0)
    return beliefs / (1 + beliefs)


def confidences(pairs: np.ndarray, odds: np.ndarray, chosen: list[int]) -> np.ndarray:
    """`probabilities`, allowing for a recording whose end also fits its start, so that it could open at any link."""
    if (covers := _every_cover(pairs)) is not None:
        scores = covers @ odds
        weights = np.exp(scores - scores.max())
        return (weights @ covers / weights.sum()).clip(max=1)
    likely = probabilities(pairs, odds)
    row_of = {(before, after): row for row, (before, after) in enumerate(pairs.tolist())}
    successor = dict(pairs[chosen].tolist())
    for path in paths_of(successor, sorted(successor)):
        if len(path) > 2 and (closing := row_of.get((path[-1], path[0]))) is not None:
            rows = [row_of[clip, successor[clip]] for clip in path[:-1]]
            opens_here = np.exp(odds[closing] - odds[rows].clip(odds[closing]))
            likely[rows] *= 1 - likely[closing] * opens_here / (1 + opens_here.sum())
    return likely


def paths_of(successor: Mapping[int, int], clips: Iterable[int]) -> list[list[int]]:
    followers = set(successor.values())
    paths = [[clip] for clip in clips if clip not in followers]
    for path in paths:
        while path[-1] in successor:
            path.append(successor[path[-1]])
    return paths


def cycles_of(successor: Mapping[int, int]) -> Iterator[list[int]]:
    seen = {clip for path in paths_of(successor, successor) for clip in path}
    for clip in successor:
        if clip not in seen:
            cycle = [clip]
            while successor[cycle[-1]] != clip:
                cycle.append(successor[cycle[-1]])
            seen.update(cycle)
            yield cycle


def _every_cover(pairs: np.ndarray) -> np.ndarray | None:
    """(covers, links): whether each cover uses each link. None if there are too many clips to try them all."""
    clips = np.unique(pairs)
    if len(clips) > MAX_ENUMERATED_CLIPS:
        return None
    before, after = np.searchsorted(clips, pairs).T
    successors = _successors(len(clips))
    used = successors[:, before] == after
    has_only_these_links = used.sum(1) == (successors != NO_CLIP).sum(1)
    return used[has_only_these_links]


@cache
def _successors(count: int) -> np.ndarray:
    """(covers, clips). Each further clip stands alone, starts one of the paths, or comes directly after some clip."""
    covers: list[list[int]] = [[]]
    for new in range(count):
        grown = []
        for cover in covers:
            starts = [clip for clip in range(new) if clip not in cover]
            grown += [[*cover, after] for after in (NO_CLIP, *starts)]
            grown += [[*cover[:clip], new, *cover[clip + 1 :], cover[clip]] for clip in range(new)]
        covers = grown
    return np.array(covers, int)


def _rivalries(pairs: np.ndarray, rows: np.ndarray) -> Iterator[list[int]]:
    """Sets of links that compete for a clip's end or start. They are small, so each is solved on its own."""
    claiming = defaultdict(list)
    ends = {row: tuple(enumerate(pair)) for row, pair in zip(rows.tolist(), pairs[rows].tolist(), strict=True)}
    for row, both in ends.items():
        for end in both:
            claiming[end].append(row)
    seen = set()
    for first in ends:
        if first not in seen:
            seen.add(first)
            rivals = [first]
            for row in rivals:
                new = [other for end in ends[row] for other in claiming.pop(end, []) if other not in seen]
                seen.update(new)
                rivals += new
            yield rivals


def _assign(pairs: np.ndarray, odds: np.ndarray, rows: list[int]) -> list[int]:
    if len(rows) == 1:
        return rows
    before, after = (np.unique(pairs[rows, side], return_inverse=True)[1] for side in (0, 1))
    costs = np.zeros((max(before.max(), after.max()) + 1,) * 2)
    costs[before, after] = -odds[rows]
    _, assigned, _ = lap.lapjv(costs)
    return np.array(rows)[assigned[before] == after].tolist()
