"""From the links of a pile to its recordings, their joins, and one order of them all."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from clipline.ordering import sequence, solver
from clipline.ordering.corrections import Corrections, Pair
from clipline.ordering.evidence.content import Content
from clipline.ordering.links import CLOCK_REASONS, Links
from clipline.ordering.result import Join
from clipline.ordering.tuning import MIN_CONFIDENCE, NEVER, SURE

Block = list[int]

MAX_ALTERNATIVES = 3  # for each clip
MIN_ALTERNATIVE = 0.0001  # the least confidence that an order can state


class Cover:
    """The best cover of the clips by paths, as corrected. With `strict`, no link is a guess across a gap."""

    def __init__(self, content: Content, links: Links, corrections: Corrections, *, strict: bool) -> None:
        self._content, self._links, self._corrections = content, links, corrections
        self._odds, self._touching = links.odds, links.touching
        self._rows = {(before, after): row for row, (before, after) in enumerate(links.pairs.tolist())}
        chosen = solver.best_cover(links.pairs, self._odds)
        self._likely = solver.confidences(links.pairs, self._odds, chosen)
        chosen = [row for row in chosen if self._likely[row] >= MIN_CONFIDENCE]
        if strict:
            is_shown = self._touching | ~np.isnan(links.clock_gap_seconds)
            chosen = [row for row in chosen if is_shown[row] and self._likely[row] >= SURE]
        versions = [(a, b) for a, b in content.versions.tolist()]
        successor = corrections.edited(dict(links.pairs[chosen].tolist()), self.confidence, versions)
        self.recordings = solver.paths_of(successor, content.kept)

    def confidence(self, pair: Pair) -> float:
        if pair in self._corrections.force:
            return 1.0
        return float(self._likely[self._rows[pair]]) if pair in self._rows else 0.0

    def blocks(self, holds: Callable[[Pair], bool]) -> list[Block]:
        """The recordings, cut at each join that does not hold."""
        pairs = (pair for recording in self.recordings for pair in pairwise(recording))
        return solver.paths_of(dict(filter(holds, pairs)), self._content.kept)

    def in_order(self, blocks: Sequence[Block], precedence: np.ndarray | None = None, *, seams: bool = True) -> Block:
        """The blocks end to end, in their likeliest order. `precedence` is between blocks."""
        scores = np.zeros((len(blocks), len(blocks)), np.float32)
        if seams:
            scores[:] = max(NEVER, self._odds.min(initial=0))
            ends = {block[-1]: index for index, block in enumerate(blocks)}
            starts = {block[0]: index for index, block in enumerate(blocks)}
            for (before, after), row in self._rows.items():
                if before in ends and after in starts:
                    scores[ends[before], starts[after]] = self._odds[row]
        scores = self._corrections.applied(scores, blocks)
        if len(blocks) == 1:
            order = np.zeros(1, int)
        elif precedence is None and len(blocks) > sequence.MAX_EXACT:
            order = sequence.greedy_chain(scores)
        else:
            order = sequence.solve(scores if scores.any() or precedence is None else None, precedence).order
        return list(chain.from_iterable(blocks[index] for index in order))

    def join(self, pair: Pair, files: Sequence[Path]) -> Join:
        row, confidence = self._rows.get(pair), round(self.confidence(pair), 4)
        overlap, gap, reason = 0.0, None, "nothing fits better"
        if row is not None and (self._odds[row] > 0 or pair in self._corrections.force):
            overlap = round(float(np.nan_to_num(self._links.overlap_seconds[row])), 3)
            gap, reason = self._gap_seconds(row), self._reason(row)
        if pair in self._corrections.force:
            reason = "you forced it"
        doubt = self._doubt(pair) if confidence < SURE else None
        return Join(files[pair[0]], files[pair[1]], confidence, overlap, doubt, gap, reason)

    def alternatives(self, groups: Sequence[Block], files: Sequence[Path]) -> list[Join]:
        """The next likeliest links from each clip that no sure join follows, the likeliest first."""
        made = {pair for group in groups for pair in pairwise(group)}
        settled = {pair[0] for pair in made if self.confidence(pair) >= SURE}
        passed_over = made.union(self._corrections.forbid)
        found: dict[int, list[Join]] = defaultdict(list)
        for pair in sorted(self._rows, key=self.confidence, reverse=True):
            if self.confidence(pair) < MIN_ALTERNATIVE:
                break
            if pair not in passed_over and pair[0] not in settled and len(found[pair[0]]) < MAX_ALTERNATIVES:
                found[pair[0]].append(self.join(pair, files))
        return list(chain.from_iterable(found.values()))

    def _gap_seconds(self, row: int) -> float | None:
        if not np.isnan(self._links.overlap_seconds[row]):
            return 0.0
        if not np.isnan(by_clock := self._links.clock_gap_seconds[row]):
            return round(float(by_clock), 2)
        return 0.0 if self._touching[row] and self._odds[row] > 0 else None

    def _reason(self, row: int) -> str:
        if not np.isnan(self._links.overlap_seconds[row]):
            return "the footage overlaps"
        if self._links.clocks[row] >= 0:
            name = list(CLOCK_REASONS)[self._links.clocks[row]]
            is_broken_stream = name == "stream" and self._links.clock_gap_seconds[row] > 0
            return "the stream's timestamps" if is_broken_stream else CLOCK_REASONS[name]
        return "the footage runs on" if self._touching[row] else "the footage fits across a gap"

    def _doubt(self, pair: Pair) -> str:
        before, after = pair
        if self._content.still[before, 1] and self._content.still[after, 0]:
            return "still pictures: nothing shows which comes first"
        tails, heads = self._links.pairs.T
        rivals = (tails == before) ^ (heads == after) | ((tails == after) & (heads == before))
        if self._likely[rivals].sum() > (1 - self.confidence(pair)) / 2:
            return "another order may fit"
        return "these may be two recordings"
