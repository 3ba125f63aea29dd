"""What the user knows of the order. A correction changes the joins that it names, and leaves the rest."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from clipline.errors import SettingError
from clipline.media.discover import Paths, listed
from clipline.ordering.solver import cycles_of, paths_of

Name = str | os.PathLike[str]
Pair = tuple[int, int]

# Far beyond any score, so that the order of the recordings gives up anything to obey.
FIRM = 1e4


@dataclass(frozen=True)
class Corrections:
    first: list[int]
    alone: list[int]
    force: list[Pair]
    forbid: list[Pair]
    apart: list[Pair]
    names: Sequence[Path]

    @classmethod
    def of(
        cls,
        names: Sequence[Path],
        copy_of: Sequence[int],
        *,
        first: Paths,
        alone: Paths,
        force: Iterable[tuple[Name, Name]],
        forbid: Iterable[tuple[Name, Name]],
        apart: Iterable[tuple[Name, Name]],
    ) -> Corrections:
        """One that names a duplicate applies to the copy that is kept."""

        def number(name: Name) -> int:
            return copy_of[_find(Path(name), names)]

        def clips(given: Paths) -> list[int]:
            return list(dict.fromkeys(map(number, listed(given))))

        def pairs(keyword: str, given: Iterable[tuple[Name, Name]]) -> list[Pair]:
            some: list[Any] = [given] if isinstance(given, str | os.PathLike) else list(given)
            for pair in some:
                if isinstance(pair, str | os.PathLike) or len(pair) != 2:
                    raise SettingError(
                        f"{keyword} takes a list of pairs of clips, such as [(a, b)]; got {pair!r} in it"
                    )
            return [(number(a), number(b)) for a, b in some]

        corrections = cls(
            clips(first), clips(alone), pairs("force", force), pairs("forbid", forbid), pairs("apart", apart), names
        )
        corrections._check()
        return corrections

    def edited(
        self, successor: Mapping[int, int], strength: Callable[[Pair], float], more_apart: list[Pair]
    ) -> dict[int, int]:
        """Where a path must be cut and no correction says where, its weakest link goes."""
        forced = dict(self.force)
        ending = {*self.alone, *forced}
        starting = {*self.alone, *self.first, *forced.values()}
        links = {
            a: b for a, b in successor.items() if a not in ending and b not in starting and (a, b) not in self.forbid
        }
        links |= forced

        def cut(clips: list[int]) -> None:
            if free := [clip for clip in clips if clip not in forced]:
                del links[min(free, key=lambda clip: strength((clip, links[clip])))]

        for cycle in list(cycles_of(links)):
            cut(cycle)
        for a, b in self.apart + more_apart:
            for path in paths_of(links, list(links)):
                if a in path and b in path:
                    start, end = sorted([path.index(a), path.index(b)])
                    cut(path[start:end])
        return links

    def applied(self, scores: np.ndarray, blocks: Sequence[Sequence[int]]) -> np.ndarray:
        """The scores of each block of clips before each other, changed so that their best order obeys."""
        ends = {block[-1]: index for index, block in enumerate(blocks)}
        starts = {block[0]: index for index, block in enumerate(blocks)}
        scores = scores.copy()
        # Each recording has its first clip, so all but one of them must follow something in the single order.
        scores[:, [starts[clip] for clip in self.first if clip in starts]] -= FIRM / 10
        for a, b in self.forbid:
            if a in ends and b in starts:
                scores[ends[a], starts[b]] -= FIRM
        return scores

    def check_obeyed(self, recording: Sequence[int]) -> None:
        joins, members = set(pairwise(recording)), set(recording)
        broken = [f"forbidding {self._told(pair)}" for pair in self.forbid if pair in joins]
        broken += [f"forcing {self._told(pair)}" for pair in self.force if pair[0] in members and pair not in joins]
        broken += [f"{self.names[clip]} as the first" for clip in self.first if clip in recording[1:]]
        broken += [f"{self.names[clip]} alone" for clip in self.alone if clip in members and joins]
        broken += [f"{self._told(pair, 'and')} as two recordings" for pair in self.apart if members >= set(pair)]
        if broken:
            raise SettingError(f"{broken[0]} contradicts the other corrections; drop one of them")

    def _check(self) -> None:
        def refuse(problem: str) -> None:
            raise SettingError(f"the corrections contradict each other: {problem}; drop one of them")

        after: dict[int, int] = {}
        before: dict[int, int] = {}
        for a, b in self.force + self.forbid + self.apart:
            if a == b:
                raise SettingError(f"a correction pairs {self.names[a]} with itself or its duplicate; name two clips")
        for pair in self.force:
            a, b = pair
            if pair in self.forbid:
                refuse(f"{self._told(pair)} is both forced and forbidden")
            if b in self.first:
                refuse(f"{self.names[b]} is pinned first, but forced to follow {self.names[a]}")
            for other in (a, after.setdefault(a, b)), (before.setdefault(b, a), b):
                if other != pair:
                    refuse(f"both {self._told(other)} and {self._told(pair)} are forced")
        for cycle in cycles_of(after):
            refuse(f"{' then '.join(str(self.names[clip]) for clip in [*cycle, cycle[0]])} is a loop")

    def _told(self, pair: Pair, word: str = "then") -> str:
        return f"{self.names[pair[0]]} {word} {self.names[pair[1]]}"


def _find(name: Path, clips: Sequence[Path]) -> int:
    """By its path, or by as much of the end of that as the report shows."""
    place = os.path.realpath(name)
    found = [index for index, clip in enumerate(clips) if clip == name]
    found = found or [index for index, clip in enumerate(clips) if os.path.realpath(clip) == place]
    found = found or [index for index, clip in enumerate(clips) if clip.parts[-len(name.parts) :] == name.parts]
    if not found:
        raise SettingError(f"{name}: a correction names it, but it is not among the clips to order; check its path")
    if len(found) > 1:
        raise SettingError(f"{name}: {clips[found[0]]} and {clips[found[1]]} both have this name; give its folder too")
    return found[0]
