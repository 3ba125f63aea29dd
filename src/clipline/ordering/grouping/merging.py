"""From runs of clips that surely follow one another to whole recordings."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

Pair = tuple[int, int]

# The log-odds that two groups need to merge. A pile that has shown many lost joins needs less, and a large one more.
THRESHOLD, LENIENCE, CROWDING = 1.5, 2.0, 0.7
USUAL_GROUPS = 8
# Kinship is learned between nearby clips, so more clips than this in a group do not water it down further.
NEARBY_CLIPS = 12
# A size and frame rate that two clips share count for more the rarer they are in the pile.
RARITY, MAX_RARITY_ODDS, OTHER_FORMAT_ODDS = 0.5, 2.0, -5.0


def merge(
    runs: Sequence[Sequence[int]], odds: Mapping[Pair, float], formats: Mapping[int, Hashable], apart: Iterable[Pair]
) -> list[list[int]]:
    """The likeliest two groups merge until none are likely enough. Clips that are `apart` never share one."""
    groups = {index: list(run) for index, run in enumerate(runs)}
    home = {clip: index for index, run in groups.items() for clip in run}
    usual = Counter(formats[clip] for clip in home)
    # For each two groups, the sum of the odds between their clips, and how many pairs that is.
    ties: dict[int, dict[int, list[float]]] = defaultdict(dict)

    def tie(a: int, b: int, total: float, count: float) -> None:
        if a != b:
            ties[b][a] = both = ties[a].setdefault(b, [0.0, 0])
            both[:] = both[0] + total, both[1] + count

    for (a, b), value in odds.items():
        rarity = min(MAX_RARITY_ODDS, RARITY * math.log(len(home) / usual[formats[a]]))
        tie(home[a], home[b], math.exp(value + (rarity if formats[a] == formats[b] else OTHER_FORMAT_ODDS)), 1)
    for a, b in apart:
        tie(home[a], home[b], -math.inf, 0)

    def offer(a: int, b: int) -> None:
        total, count = ties[a][b]
        pairs = min(NEARBY_CLIPS, len(groups[a])) * min(NEARBY_CLIPS, len(groups[b]))
        if total > 0:
            heapq.heappush(offers, (-math.log(total / max(count, pairs)), a, b))

    offers: list[tuple[float, int, int]] = []
    for a, others in ties.items():
        for b in filter(a.__lt__, others):
            offer(a, b)
    while offers:
        cost, a, b = heapq.heappop(offers)
        if a not in groups or b not in groups:
            continue
        lost = len(runs) - len(groups)
        crowding = CROWDING * math.log(max(1, len(groups) / USUAL_GROUPS))
        if -cost < THRESHOLD + crowding - LENIENCE * lost / (len(home) - len(groups) + USUAL_GROUPS):
            break
        merged = len(runs) + lost
        groups[merged] = groups.pop(a) + groups.pop(b)
        for old in a, b:
            for other, (total, count) in ties.pop(old).items():
                del ties[other][old]
                if other in groups:
                    tie(merged, other, total, count)
        for other in ties[merged]:
            offer(other, merged)
    return list(groups.values())
