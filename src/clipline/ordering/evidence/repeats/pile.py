"""All that the clips of a pile share. The ends are searched first, and more only where they leave a join open."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from clipline.media.encoding import encoding_of, packets_digest
from clipline.ordering.ends import SECONDS
from clipline.ordering.evidence.repeats import candidates
from clipline.ordering.evidence.repeats.alignment import runs_on
from clipline.ordering.evidence.repeats.candidates import SLACK_SECONDS, Candidate
from clipline.ordering.evidence.repeats.footage import Footage, Strip
from clipline.ordering.evidence.repeats.sharing import Shared, shared
from clipline.work import parallel_map, track

# Offsets that reach one clip by two ways agree to within this, unless the footage loops.
LOOP_SECONDS = 0.3
MIN_SPACING_SECONDS = 0.2

Pair = tuple[int, int]


@dataclass
class Repeats:
    """Clips go by their numbers."""

    copies: dict[int, tuple[int, float | None]] = field(default_factory=dict)  # of which clip; for an excerpt, where
    overlaps: dict[Pair, float] = field(default_factory=dict)  # seconds to trim: 0 where they differ in some detail
    versions: set[Pair] = field(default_factory=set)  # clips that show the same footage in part, and are both kept


def find_repeats(
    clips: Sequence[Footage], opened: Sequence[int], settled: Mapping[int, int], *, everywhere: bool
) -> Repeats:
    """Clips that are not `opened` lie between `settled` links, and are searched only for a lone clip inside them.

    With `everywhere`, all of each clip is searched, and not only clips with an end that nothing explains.
    """
    search = _Search(clips, opened, settled)
    # A clip that is dropped may have hidden others from the search, so it goes on among those that are left.
    while len(kept := search.kept()) > 1:
        search.examine(candidates.copies(kept))
        search.at_the_ends(search.kept())
        search.further(search.kept(), everywhere)
        if search.kept() == kept:
            break
    return search.repeats()


class _Search:
    def __init__(self, clips: Sequence[Footage], opened: Sequence[int], settled: Mapping[int, int]) -> None:
        self.clips = [clips[number] for number in opened]
        self.inside_runs = [clips[number] for number in sorted(settled.keys() - opened)]
        self.settled = {clips[before]: clips[after] for before, after in settled.items()}
        self.found: list[Shared] = list(_identical(self.clips))
        self.identical = {match.inner for match in self.found}
        self.touching: set[tuple[Footage, Footage]] = set()
        self._examined: dict[tuple[Footage, Footage], list[tuple[float, float]]] = defaultdict(list)
        self._sharing: set[frozenset[Footage]] = set()

    def kept(self) -> list[Footage]:
        copies = self.repeats().copies
        return [clip for clip in self.clips if clip.number not in copies]

    def at_the_ends(self, clips: list[Footage]) -> None:
        proposed = [pair for pair in candidates.neighbours(clips) if self.settled.get(pair.outer) is not pair.inner]
        self.examine(proposed)
        pairs = [(candidate.outer, candidate.inner) for candidate in proposed]
        self.touching |= {pair for pair in pairs if frozenset(pair) not in self._sharing and runs_on(*pair)}

    def further(self, clips: list[Footage], everywhere: bool) -> None:
        """A long overlap leaves one clip's tail and another's head open, and an excerpt both of its own ends."""
        joins = [*self.touching, *((m.outer, m.inner) for m in self._trusted() if m.kind == "overlap")]
        kept = set(clips)
        open_tails = kept - {before for before, after in joins if after in kept} - self.settled.keys()
        open_heads = kept - {after for before, after in joins if before in kept} - set(self.settled.values())
        if len(open_tails) <= 1 and not everywhere:
            return
        shortest_alone = min((clip.seconds for clip in open_tails & open_heads), default=float("inf"))
        # A repeat starts at an open head. The short piece that ends most recordings calls for no closer look.
        sought = clips if everywhere else open_heads
        spacing = max(MIN_SPACING_SECONDS, min([SECONDS, *(clip.seconds for clip in sought)]))

        def is_searched(clip: Footage) -> bool:
            return everywhere or clip in open_tails or clip.seconds > shortest_alone + SLACK_SECONDS

        def landmarks(clip: Footage) -> Strip:
            return clip.landmarks(spacing) if is_searched(clip) else clip.edges()

        def is_open(candidate: Candidate) -> bool:
            outer, inner = candidate.outer, candidate.inner
            could_hold = is_searched(outer) and outer.seconds > inner.seconds + SLACK_SECONDS
            return inner in open_heads or inner in open_tails or could_hold

        outers = [*clips, *filter(is_searched, self.inside_runs)]
        strips = track(parallel_map(landmarks, outers), "Looking for repeats", len(outers))
        self.examine(filter(is_open, candidates.inside(dict(zip(outers, strips, strict=True)), clips)))

    def examine(self, proposed: Iterable[Candidate]) -> None:
        new = list(filter(self._is_new, proposed))
        results = parallel_map(lambda c: shared(c.outer, c.inner, c.earliest_seconds, c.latest_seconds), new)
        for match in filter(None, track(results, "Comparing repeats", len(new)) if new else ()):
            self.found.append(match)
            self._sharing.add(frozenset((match.outer, match.inner)))

    def repeats(self) -> Repeats:
        repeats, matches = Repeats(), self._trusted()
        for match in matches:
            if match.proved and match.kind in ("copy", "excerpt") and match.inner.number not in repeats.copies:
                offset = match.offset_seconds if match.kind == "excerpt" else None
                if _original(repeats, match.outer.number)[0] != match.inner.number:
                    repeats.copies[match.inner.number] = match.outer.number, offset
        repeats.copies = {copy: _original(repeats, copy) for copy in repeats.copies}
        for match in matches:
            pair = match.outer.number, match.inner.number
            if repeats.copies.keys().isdisjoint(pair):
                repeats.versions.add(pair)
                if match.kind == "overlap":
                    repeats.overlaps[pair] = match.outer.seconds - match.offset_seconds if match.proved else 0.0
        return repeats

    def _is_new(self, candidate: Candidate) -> bool:
        outer, inner = candidate.outer, candidate.inner
        earliest = max(candidate.earliest_seconds, -inner.seconds)
        latest = min(candidate.latest_seconds, outer.seconds)
        if frozenset((outer, inner)) in self._sharing:
            return False
        ranges = self._examined[outer, inner]
        if any(start - SLACK_SECONDS <= earliest and latest <= end + SLACK_SECONDS for start, end in ranges):
            return False
        ranges.append((earliest, latest))
        self._examined[inner, outer].append((-latest, -earliest))
        return True

    def _trusted(self) -> list[Shared]:
        """Without those in footage that loops."""
        links = [(m.outer, m.inner, m.offset_seconds) for m in self.found if m.proved]
        links += [(before, after, before.seconds) for before, after in _closest(self.touching, self.settled)]
        looping = _looping(links)
        return [m for m in self.found if m.inner in self.identical or not {m.outer, m.inner} & looping]


def _identical(clips: Sequence[Footage]) -> Iterable[Shared]:
    """Equal packets at equal times need no further proof."""
    alike = Counter(clip.ends.digest for clip in clips)
    suspects = [clip for clip in clips if alike[clip.ends.digest] > 1]
    sets = defaultdict(list)
    for clip, digest in zip(suspects, parallel_map(lambda c: packets_digest(c.clip.path), suspects), strict=True):
        sets[clip.ends.digest, digest].append(clip)
    for same in sets.values():
        best = max(same, key=lambda clip: encoding_of(clip.clip.path).streams)
        yield from (Shared("copy", best, clip, 0.0, proved=True) for clip in same if clip is not best)


def _closest(touching: set[tuple[Footage, Footage]], settled: dict[Footage, Footage]) -> list[tuple[Footage, Footage]]:
    """One join for each end. In slow footage, a piece may also seem to run on into one that is further off."""

    def distance(pair: tuple[Footage, Footage]) -> tuple[float, int, int]:
        before, after = pair
        return (
            float(np.abs(before.ends.tail.rows[-1] - after.ends.head.rows[0].astype(float)).sum()),
            before.number,
            after.number,
        )

    successor = dict(settled)
    followers = set(settled.values())
    for before, after in sorted(touching, key=distance):
        if before not in successor and after not in followers:
            successor[before] = after
            followers.add(after)
    return list(successor.items())


def _looping(links: list[tuple[Footage, Footage, float]]) -> set[Footage]:
    """The clips that cannot all be laid on one time line. A loop that is longer than a piece shows only in this way."""
    neighbours = defaultdict(list)
    for a, b, offset in links:
        neighbours[a].append((b, offset))
        neighbours[b].append((a, -offset))
    starts: dict[Footage, float] = {}
    looping = set()
    for first in neighbours:
        if first in starts:
            continue
        starts[first], members, fits = 0.0, [first], True
        for clip in members:
            for other, offset in neighbours[clip]:
                if other not in starts:
                    starts[other] = starts[clip] + offset
                    members.append(other)
                fits &= abs(starts[clip] + offset - starts[other]) < LOOP_SECONDS
        if not fits:
            looping.update(members)
    return looping


def _original(repeats: Repeats, clip: int) -> tuple[int, float | None]:
    """The kept clip that holds this one, and for an excerpt where. It may be an excerpt of a copy, and so on."""
    offset = None
    while clip in repeats.copies:
        clip, further = repeats.copies[clip]
        if further is not None:
            offset = further + (offset or 0)
    return clip, offset
