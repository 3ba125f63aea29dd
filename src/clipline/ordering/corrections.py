"""What the user knows of the order, checked against the clips and against itself."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from clipline.errors import SettingError
from clipline.media.discover import Paths, listed

Name = str | os.PathLike[str]
Pair = tuple[int, int]

# Far beyond any score, so that the solver gives up anything to obey.
FIRM = 1e4


@dataclass(frozen=True)
class Corrections:
    first: list[int]
    force: list[Pair]
    forbid: list[Pair]
    apart: list[Pair]
    names: Sequence[Path]

    @classmethod
    def of(
        cls,
        names: Sequence[Path],
        standing_for: Mapping[Path, int],
        first: Paths,
        **pairs: Iterable[tuple[Name, Name]],
    ) -> "Corrections":
        """`standing_for` gives the number of each clip, or for a duplicate that of the copy that is kept."""
        numbers = {os.path.realpath(path): number for path, number in standing_for.items()}

        def number(name: Name) -> int:
            if (found := numbers.get(os.path.realpath(name))) is None:
                raise SettingError(f"{name} is in a correction, but not among the clips to order; check its path")
            return found

        numbered = {kind: [(number(a), number(b)) for a, b in some] for kind, some in pairs.items()}
        corrections = cls(list(dict.fromkeys(map(number, listed(first)))), **numbered, names=names)
        corrections._check()
        return corrections

    def applied(self, seams: np.ndarray | None, clips: Sequence[int]) -> np.ndarray | None:
        """The scores of these clips' seams, changed in place so that the best order obeys."""
        if not (self.first or self.force or self.forbid or self.apart):
            return seams
        seams = np.zeros((len(clips), len(clips)), np.float32) if seams is None else seams
        place = {clip: index for index, clip in enumerate(clips)}
        # Each recording has its first clip, so all but one of them must follow something in the single order.
        seams[:, [place[clip] for clip in self.first if clip in place]] -= FIRM / 10
        for change, pairs in (FIRM, self.force), (-FIRM, self.forbid):
            for a, b in pairs:
                if a in place and b in place:
                    seams[place[a], place[b]] += change
        return seams

    def separated(self) -> list[Pair]:
        return self.apart + [(a, b) for a in self.first for b in self.first if a < b]

    def check_obeyed(self, recording: Sequence[int]) -> None:
        joins, members = set(pairwise(recording)), set(recording)
        broken = [f"forbidding {self._told(pair)}" for pair in self.forbid if pair in joins]
        broken += [f"forcing {self._told(pair)}" for pair in self.force if pair[0] in members and pair not in joins]
        broken += [f"{self.names[clip]} as the first" for clip in self.first if clip in recording[1:]]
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
        for start in after:
            chain = [start]
            while chain[-1] in after:
                chain.append(after[chain[-1]])
                if chain[-1] == start:
                    refuse(f"{' then '.join(str(self.names[clip]) for clip in chain)} is a loop")

    def _told(self, pair: Pair, word: str = "then") -> str:
        return f"{self.names[pair[0]]} {word} {self.names[pair[1]]}"
