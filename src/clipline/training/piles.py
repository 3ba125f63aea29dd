"""Piles to learn from, drawn from a scene list's spans: with strangers, other takes and missing pieces."""

import random
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from clipline.cache.store import Store
from clipline.datasets.scene_list import Scene, distinct_clips, grouped_by_source
from clipline.media.clip import Clip
from clipline.media.segments import Reader
from clipline.ordering.ends import SIZE, End, Ends, read_ends
from clipline.ordering.evidence import seams
from clipline.ordering.evidence.neighbours import candidate_pairs
from clipline.ordering.evidence.seams import Description
from clipline.work import parallel_map, small_matrices, track

Span = tuple[float, float]
Habit = Callable[[random.Random], Span]

TOUCHING, OVERLAP, MOMENT, PIECE = (0, 0), (-1.5, -0.3), (0.4, 2), (2, 9)
# Each with its share of the piles. It gives the least and the most seconds missing at a join.
HABITS: list[tuple[float, Habit]] = [
    (0.3, lambda rng: TOUCHING if rng.random() < 0.95 else PIECE),
    (0.5, lambda rng: MOMENT if rng.random() < 0.88 else PIECE),
    (0.16, lambda rng: rng.choice([TOUCHING, TOUCHING, MOMENT, PIECE])),
    (0.04, lambda rng: OVERLAP),
]
BREAK_SECONDS = 12, 30  # between two takes of one camera
ONE_RECORDING_SHARE, SPLIT_SHARE, STICKER_SHARE = 0.35, 0.4, 0.06
HARD_CUT_SHARE = 0.12  # of the clips with sound
CLIPS_PER_PILE, MAX_PILES, MAX_SOURCES = 1.3, 2500, 100


@dataclass(frozen=True, eq=False)
class Pile:
    recordings: list[list[int]]  # of clips by their numbers
    pairs: np.ndarray  # (candidates, 2)
    rows: np.ndarray  # what `seams.measure` gives for each
    kinds: np.ndarray  # of each: 0 for a touching join, 1 for a gap, -1 for no link


@small_matrices()
def draw_piles(scenes: Sequence[Scene], seed: int) -> list[Pile]:
    """None for scenes that are not spans of videos."""
    rng = random.Random(seed)
    sources = [spans for some in grouped_by_source(scenes).values() if len(spans := _spans_of(some)) > 1]
    sources = rng.sample(sources, min(MAX_SOURCES, len(sources)))
    count = min(MAX_PILES, int(sum(map(len, sources)) / CLIPS_PER_PILE))
    planned = [_plan(sources, rng) for _ in range(count)]
    clips = list(dict.fromkeys(clip for plan in planned for recording in plan for clip in recording))
    store = Store()

    def describe(clip: Clip) -> Description:
        ends = read_ends(Reader(clip), store)
        luck = random.Random(ends.digest)
        if ends.head.sound.any() and luck.random() < HARD_CUT_SHARE:
            ends = _dubbed(ends, read_ends(Reader(luck.choice(clips)), store))
        return Description.of(_roughened(ends, luck))

    described = dict(zip(clips, parallel_map(describe, clips), strict=True))
    measured: dict[tuple[Clip, Clip], np.ndarray] = {}

    def pile(plan: list[list[Clip]]) -> Pile:
        members = [clip for recording in plan for clip in recording]
        number = {clip: index for index, clip in enumerate(members)}
        numbered = {number[clip]: described[clip] for clip in members}
        pairs = sorted(candidate_pairs(numbered, list(numbered), list(numbered)))
        named = [(members[before], members[after]) for before, after in pairs]
        for pair in named:
            if pair not in measured:
                measured[pair] = seams.measure(described[pair[0]], described[pair[1]])
        true = {(a, b): int(_span(b)[0] > _span(a)[1] + 1e-3) for recording in plan for a, b in pairwise(recording)}
        recordings = [[number[clip] for clip in recording] for recording in plan]
        kinds = np.array([true.get(pair, -1) for pair in named])
        return Pile(recordings, np.array(pairs), np.stack([measured[pair] for pair in named]), kinds)

    return [pile(plan) for plan in track(planned, "Drawing piles", len(planned)) if sum(map(len, plan)) > 1]


def _spans_of(scenes: Sequence[Scene]) -> list[Clip]:
    return sorted((clip for clip in distinct_clips(scenes) if clip.span_seconds), key=_span)


def _span(clip: Clip) -> Span:
    assert clip.span_seconds
    return clip.span_seconds


def _plan(sources: list[list[Clip]], rng: random.Random) -> list[list[Clip]]:
    (habit,) = rng.choices([habit for _, habit in HABITS], [share for share, _ in HABITS])
    cameras, strays = (1, 0) if rng.random() < ONE_RECORDING_SHARE else (rng.randint(0, 4), rng.randint(0, 4))
    # A long video counts for more than a short one, but not in proportion.
    by_chance = sorted(sources, key=lambda clips: rng.expovariate(len(clips) ** 0.5))
    recordings = [[rng.choice(clips)] for clips in by_chance[cameras : cameras + strays]]
    for clips in by_chance[:cameras]:
        first: Clip | None = rng.choice(clips[: 1 + len(clips) // 2])
        for _ in range(1 if (cameras, strays) == (1, 0) and rng.random() < 0.8 else rng.randint(1, 3)):
            if first is None:
                break
            take, length = [first], rng.randint(2, 7)
            while len(take) < length and (following := _after(take[-1], clips, habit(rng), rng)):
                take.append(following)
            recordings.append(take)
            first = _after(take[-1], clips, BREAK_SECONDS, rng)
    return recordings


def _after(clip: Clip, clips: list[Clip], gap_seconds: Span, rng: random.Random) -> Clip | None:
    end = _span(clip)[1]
    first = bisect_left(clips, (end + gap_seconds[0] - 1e-4, 0.0), key=_span)
    last = bisect_left(clips, (end + gap_seconds[1] + 1e-4, 0.0), key=_span)
    fitting = [other for other in clips[first:last] if _span(other)[1] > end]
    return rng.choice(fitting) if fitting else None


def _dubbed(ends: Ends, other: Ends) -> Ends:
    """Its sound under another clip's pictures. Hard cuts under running sound are common in films, but few in a list."""
    return replace(
        ends, head=replace(other.head, sound=ends.head.sound), tail=replace(other.tail, sound=ends.tail.sound)
    )


def _roughened(ends: Ends, rng: random.Random) -> Ends:
    """Some clips as a split without re-encoding leaves them, and some with a sticker or a caption of their own."""
    head, tail = ends.head, ends.tail
    if len(head.sound) > 2000 and rng.random() < SPLIT_SHARE:
        head = _first_packet_spoilt(head, rng)
    if rng.random() < STICKER_SHARE:
        height, width = rng.choice([(3, 22), (8, 6), (5, 14)])
        top, left, colour = rng.randint(0, SIZE - height), rng.randint(0, SIZE - width), rng.choices(range(256), k=3)
        head, tail = (replace(end, pictures=end.pictures.copy()) for end in (head, tail))
        for end in head, tail:
            end.pictures[:, top : top + height, left : left + width] = colour
    return replace(ends, head=head, tail=tail)


def _first_packet_spoilt(head: End, rng: random.Random) -> End:
    """It is lost, or fades in."""
    sound, packet = head.sound.astype(np.float32), rng.choice([340, 370, 740, 1024])
    if rng.random() < 0.5:
        sound[:packet] *= np.linspace(0, 1, packet)
        return replace(head, sound=sound)
    return replace(head, sound=sound[rng.randrange(packet) :])
