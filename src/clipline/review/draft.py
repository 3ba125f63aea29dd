"""An order that is being corrected. Each edit gives a new draft, and changes no join but those that it must."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from clipline.errors import SettingError
from clipline.ordering import Duplicate, Join, Ordering
from clipline.ordering.saved import BY_HAND, measured_join

ACCEPTED = "you accepted it"
REJECTED = "you cut it"

Pair = tuple[Path, Path]


@dataclass(frozen=True)
class Recording:
    clips: list[Path]
    name: str = ""


@dataclass(frozen=True)
class Draft:
    recordings: list[Recording]
    joins: dict[Pair, Join]
    alternatives: dict[Pair, Join]  # also the joins that were undone, so that they keep their overlaps
    duplicates: list[Duplicate]
    left_out: list[Path]

    @classmethod
    def of(cls, ordering: Ordering, left_out: Iterable[Path] = ()) -> Draft:
        recordings = [Recording(clips, ordering.name_of(clips)) for clips in ordering.recordings]
        joins = _by_pair(ordering.joins)
        return cls(recordings, joins, _by_pair(ordering.alternatives), ordering.duplicates, list(left_out))

    @cached_property
    def places(self) -> dict[Path, tuple[int, int]]:
        """For each clip in a recording, the index of that and its own index there."""
        numbered = enumerate(self.recordings)
        return {clip: (row, column) for row, recording in numbered for column, clip in enumerate(recording.clips)}

    @cached_property
    def join_after(self) -> dict[Path, Join]:
        return {join.before: join for join in self.joins.values()}

    @cached_property
    def join_before(self) -> dict[Path, Join]:
        return {join.after: join for join in self.joins.values()}

    @property
    def groups(self) -> list[list[Path]]:
        return [recording.clips for recording in self.recordings] + [[copy.path] for copy in self.duplicates]

    @property
    def clips(self) -> list[Path]:
        """All but those that are left out."""
        return [clip for group in self.groups for clip in group]

    def join_of(self, pair: Pair) -> Join:
        """As it is, or as it would be made."""
        return self.joins.get(pair) or self.alternatives.get(pair) or measured_join(*pair)

    def would_loop(self, before: Path, after: Path) -> bool:
        row, column = self._place(before)
        other_row, other_column = self._place(after)
        return row == other_row and other_column <= column

    def joined(self, before: Path, after: Path) -> Draft:
        """`after` brings along the clips that follow it. If it is there already, the join is accepted."""
        if join := self.joins.get((before, after)):
            # A join of release 0.1.0 has no reason, and would claim a gap if it were given one.
            return self._with(_settled(join, ACCEPTED if join.reason else ""))
        if self.would_loop(before, after):
            raise SettingError(f"{after} comes before {before} in their recording; cut between them first")
        recordings = _split(_split(self.recordings, before, offset=1), after, offset=0)
        head = next(recording for recording in recordings if recording.clips[-1:] == [before])
        tail = next(recording for recording in recordings if recording.clips[:1] == [after])
        recordings[recordings.index(head)] = Recording(head.clips + tail.clips, head.name or tail.name)
        recordings.remove(tail)
        return self._arranged(recordings)

    def cut_after(self, clip: Path) -> Draft:
        return self._arranged(_split(self.recordings, clip, offset=1))

    def rejected(self, joins: Iterable[Join]) -> Draft:
        """These are not proposed again."""
        refused = (replace(join, confidence=0.0, doubt=None, reason=REJECTED) for join in joins)
        return replace(self, alternatives=self.alternatives | _by_pair(refused))

    def moved(self, clip: Path, beside: Path, *, offset: int) -> Draft:
        """An offset of 0 puts it before the other clip, and 1 after it."""
        if clip == beside:
            return self
        row, _ = self._place(beside)
        recordings = self._recordings_without(clip)
        clips = recordings[row].clips
        clips.insert(clips.index(beside) + offset, clip)
        return self._taken_back(clip)._arranged(recordings)

    def alone(self, clip: Path) -> Draft:
        """As a recording of its own, even if it was a duplicate or left out."""
        if any(recording.clips == [clip] for recording in self.recordings):
            return self
        return self._taken_back(clip)._arranged([*self._recordings_without(clip), Recording([clip])])

    def without(self, clip: Path) -> Draft:
        """Its duplicates go too, or they would bring the same footage back."""
        gone = [clip, *(copy.path for copy in self.duplicates if copy.original == clip)]
        draft = replace(
            self,
            duplicates=[copy for copy in self.duplicates if copy.path not in gone],
            left_out=list(dict.fromkeys(self.left_out + gone)),
        )._arranged(self._recordings_without(clip))
        if not draft.recordings:
            raise SettingError(f"{clip} is the last clip, and an order needs one; keep another first")
        return draft

    def overlapping(self, before: Path, seconds: float) -> Draft:
        return self._with(replace(self.join_after[before], overlap_seconds=round(seconds, 3)))

    def named(self, clip: Path, name: str) -> Draft:
        row, _ = self._place(clip)
        recordings = self.recordings.copy()
        recordings[row] = replace(recordings[row], name=name.strip())
        return replace(self, recordings=recordings)

    def _place(self, clip: Path) -> tuple[int, int]:
        if clip not in self.places:
            raise SettingError(f"{clip} is in no recording; keep it first")
        return self.places[clip]

    def _with(self, join: Join) -> Draft:
        return replace(self, joins=self.joins | _by_pair([join]))

    def _recordings_without(self, clip: Path) -> list[Recording]:
        return [replace(each, clips=[other for other in each.clips if other != clip]) for each in self.recordings]

    def _taken_back(self, clip: Path) -> Draft:
        duplicates = [copy for copy in self.duplicates if copy.path != clip]
        return replace(self, duplicates=duplicates, left_out=[other for other in self.left_out if other != clip])

    def _arranged(self, recordings: list[Recording]) -> Draft:
        """New neighbours get a join, and the joins of former neighbours count as rejected. Lone clips come last."""
        recordings = sorted((each for each in recordings if each.clips), key=lambda each: len(each.clips) == 1)
        pairs = [pair for recording in recordings for pair in pairwise(recording.clips)]
        joins = {pair: self.joins.get(pair) or _settled(self.join_of(pair), BY_HAND) for pair in pairs}
        alternatives = {pair: join for pair, join in self.alternatives.items() if pair not in joins}
        undone = (join for pair, join in self.joins.items() if pair not in joins)
        return replace(self, recordings=recordings, joins=joins, alternatives=alternatives).rejected(undone)


def _by_pair(joins: Iterable[Join]) -> dict[Pair, Join]:
    return {(join.before, join.after): join for join in joins}


def _settled(join: Join, reason: str) -> Join:
    return replace(join, confidence=1.0, doubt=None, reason=reason)


def _split(recordings: list[Recording], clip: Path, *, offset: int) -> list[Recording]:
    """An offset of 0 cuts before the clip, and 1 after it. The first half keeps the name."""
    halves = []
    for recording in recordings:
        place = recording.clips.index(clip) + offset if clip in recording.clips else 0
        if 0 < place < len(recording.clips):
            halves += [replace(recording, clips=recording.clips[:place]), Recording(recording.clips[place:])]
        else:
            halves.append(recording)
    return halves
