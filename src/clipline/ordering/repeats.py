"""Finding the footage that clips share: duplicates, excerpts, long overlaps and common intros."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from clipline.media.container import encoding_of
from clipline.ordering.alignment import NEARLY_SAME, SAME, locate, same_sound, shared_places
from clipline.ordering.cues.picture import frame_distances, is_flat, runs_on
from clipline.ordering.footage import Footage, Strip
from clipline.work import parallel_map, track

MAX_OVERLAP_SECONDS = 10.5
LENGTH_SLACK_SECONDS = 0.15
CANDIDATES = 4
INTRO_SECONDS = 1.0
WORTH_A_LOOK_SECONDS = 8
# Whole clips are searched so much at a time.
WINDOW_SECONDS = 30

Pair = tuple[int, int]


@dataclass
class Repeats:
    copies: dict[int, tuple[int, float | None]] = field(default_factory=dict)  # of which clip; for an excerpt, where
    overlaps: dict[Pair, float] = field(default_factory=dict)
    forks: set[Pair] = field(default_factory=set)  # clips that share some footage and then part


def find_repeats(clips: Sequence[Footage], *, excerpts: bool) -> Repeats:
    """The ends are searched first. More is decoded only of a clip that nothing follows, or with `excerpts` of all."""
    repeats = Repeats({copy: (best, None) for best, *others in _duplicates(clips) for copy in others})
    kept = [index for index in range(len(clips)) if index not in repeats.copies]
    search = _Search(clips, kept)

    def shared_with(outer: int) -> list[tuple[int, float, bool]]:
        clip = clips[outer]
        found = list(search.within(outer, clip.ends(), reach=False))
        goes_on = any(whole and start + clips[inner].seconds > clip.seconds for inner, start, whole in found)
        if excerpts or not (goes_on or search.touches(outer) or search.rules_out(outer)):
            first = 0 if excerpts else max(0, clip.seconds - MAX_OVERLAP_SECONDS)
            for start in np.arange(first, clip.seconds, WINDOW_SECONDS):
                strip = clip.between(start, start + WINDOW_SECONDS + MAX_OVERLAP_SECONDS)
                found += search.within(outer, strip, reach=True)
        return found

    results = track(parallel_map(shared_with, kept), "Looking for repeats", len(kept)) if len(kept) > 1 else [[]]
    for found, outer in zip(results, kept, strict=True):
        for inner, start, whole in found:
            beyond = start + clips[inner].seconds - clips[outer].seconds
            if not whole:
                repeats.forks.add((outer, inner))
            elif beyond < clips[inner].frame_seconds / 2:
                if excerpts and clips[inner].seconds < clips[outer].seconds - LENGTH_SLACK_SECONDS:
                    repeats.copies.setdefault(inner, (outer, start))
            elif start > clips[outer].frame_seconds / 2:
                repeats.overlaps[outer, inner] = clips[outer].seconds - start
    for copy, (original, offset) in repeats.copies.items():
        while original in repeats.copies:  # an excerpt of an excerpt
            original, further = repeats.copies[original]
            offset = offset if further is None else further + (offset or 0)
        repeats.copies[copy] = original, offset
    return repeats


class _Search:
    """Looks for the first frames of all clips in a strip."""

    def __init__(self, clips: Sequence[Footage], kept: Sequence[int]) -> None:
        self.clips, self.kept = clips, np.array(kept)
        self.firsts = _coarse(np.stack([clips[index].sides.head.sight.strip[0] for index in kept]))

    def nearest(self, outer: int, rows: np.ndarray) -> list[int]:
        distances = np.where(self.kept == outer, np.inf, frame_distances(_coarse(rows), self.firsts).min(0))
        return [int(self.kept[i]) for i in np.argsort(distances, kind="stable")[:CANDIDATES] if distances[i] < math.inf]

    def touches(self, outer: int) -> bool:
        tail = self.clips[outer].sides.tail.sight
        heads = (self.clips[inner].sides.head.sight for inner in self.nearest(outer, tail.strip[:1]))
        return not tail.still and any(runs_on(tail, head) for head in heads)

    def rules_out(self, outer: int) -> bool:
        """Whether the clip's last keyframes show that no other clip starts there. That spares decoding the rest."""
        clip = self.clips[outer]
        if clip.seconds < WORTH_A_LOOK_SECONDS or not (
            keys := clip.keyframes(max(0, clip.seconds - MAX_OVERLAP_SECONDS))
        ):
            return False
        rows = _coarse(keys.rows[~is_flat(keys.rows)])
        return not len(rows) or not (frame_distances(rows, self.heads).min(0)[self.owners != outer] < SAME).any()

    @cached_property
    def heads(self) -> np.ndarray:
        return np.concatenate([_coarse(self.clips[index].sides.head.sight.strip) for index in self.kept])

    @cached_property
    def owners(self) -> np.ndarray:
        return self.kept.repeat([len(self.clips[index].sides.head.sight.strip) for index in self.kept])

    def within(self, outer: int, strip: Strip, *, reach: bool) -> Iterator[tuple[int, float, bool]]:
        """Each clip that starts in the strip, when, and whether it stays the same until one of the two ends."""
        clip = self.clips[outer]
        for inner in self.nearest(outer, strip.rows) if len(strip.rows) else ():
            other = self.clips[inner]
            closest = frame_distances(strip.rows, other.sides.head.sight.strip).min(0)
            if closest[0] > NEARLY_SAME:
                continue
            # More of it is decoded only if all of its head may be there.
            opening = other.between(0, MAX_OVERLAP_SECONDS) if reach and closest.max() < NEARLY_SAME else other.ends()
            for part in opening, opening.between(0, INTRO_SECONDS):
                if (start := locate(strip, part, clip.frame_seconds)) is not None:
                    if same_sound(clip, other, start) is not False:
                        yield inner, start, shared_places(clip, other, start) is not None
                    break


def _duplicates(clips: Sequence[Footage]) -> list[list[int]]:
    """Each set of clips with the same content, the one to keep first."""
    lengths = np.array([clip.seconds for clip in clips])
    frames = np.stack([side.sight.strip[0] for clip in clips for side in (clip.sides.head, clip.sides.tail)])
    edges = _coarse(frames).reshape(len(clips), -1)
    sets = {index: [index] for index in range(len(clips))}
    for index, clip in enumerate(clips):
        earlier = np.flatnonzero(np.abs(lengths[:index] - clip.seconds) < LENGTH_SLACK_SECONDS)
        distances = frame_distances(edges[index : index + 1], edges[earlier])[0]
        for place in np.argsort(distances, kind="stable")[:CANDIDATES]:
            if distances[place] < NEARLY_SAME and _are_duplicates(clips[earlier[place]], clip):
                sets[index] = sets[earlier[place]]
                sets[index].append(index)
                break
    found = [members for index, members in sets.items() if members[0] == index and len(members) > 1]
    if not found:
        return []
    encodings = list(parallel_map(lambda clip: encoding_of(clip.clip.path), clips))
    usual = Counter(encoding.settings for encoding in encodings)

    def worth(index: int) -> tuple[object, ...]:
        sides, encoding = clips[index].sides, encodings[index]
        # A copy that is encoded like the other clips can be joined to them as it is.
        size = sides.form.width * sides.form.height
        return bool(sides.head.hearing), usual[encoding.settings] > 1, size, usual[encoding.settings], encoding.bit_rate

    return [sorted(members, key=worth, reverse=True) for members in found]


def _are_duplicates(a: Footage, b: Footage) -> bool:
    if (places := shared_places(a, b, 0)) is None or (heard := same_sound(a, b, 0)) is False:
        return False
    # Still pictures are alike at any time, so it takes motion, sound or equality to the bit.
    starts = ((locate(theirs, ours, a.frame_seconds), ours.seconds[0]) for theirs, ours in places)
    moves = any(start is not None and abs(start - own) < LENGTH_SLACK_SECONDS for start, own in starts)
    return moves or bool(heard) or a.sides.digest == b.sides.digest


def _coarse(rows: np.ndarray) -> np.ndarray:
    return rows.reshape(len(rows), 8, 2, 8, 2, 3).mean((2, 4), dtype=np.float32).reshape(len(rows), -1)
