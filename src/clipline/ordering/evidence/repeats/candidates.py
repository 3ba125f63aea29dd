"""Which clips may share footage, and about where. These are quick looks at thumbnails, and prove nothing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from clipline.ordering.ends import SECONDS, SIZE
from clipline.ordering.evidence.repeats.footage import SOUND_RATE, Footage, Strip

NEAREST = 3
# In levels of 255. Two encodings of one frame stay within the first in every cell of their thumbnails, and the frames
# around a seam within the second on average.
SAME_FRAME, NEARBY_FRAME = 24, 48
BLANK = 3  # the spread of a frame that shows nothing
SLACK_SECONDS = 0.25
COARSE_SIZE = 8
SPECTRUM_BINS = 1000
BLOCK_VALUES = 1 << 23


@dataclass(frozen=True)
class Candidate:
    """`inner` may start in `outer` between these times."""

    outer: Footage
    inner: Footage
    earliest_seconds: float
    latest_seconds: float


def copies(clips: Sequence[Footage]) -> Iterator[Candidate]:
    """Clips of one length whose first and last frames look the same. Damage may have spoilt one of the two."""
    edges = {clip: np.stack([clip.ends.head.rows[0], clip.ends.tail.rows[-1]]) for clip in clips}
    rows = {clip: np.hstack([*_coarse(frames), 100 * clip.seconds])[None] for clip, frames in edges.items()}
    for a, b in dict.fromkeys(tuple(sorted(pair, key=lambda clip: clip.number)) for pair in _nearest(rows, rows)):
        first_is_same = _same_frames(a.ends.head.rows[:1], b.ends.head.rows[:2]).any()
        last_is_same = _same_frames(a.ends.tail.rows[-3:], b.ends.tail.rows[-3:]).any()
        enough = any if a.ends.damaged or b.ends.damaged else all
        if abs(a.seconds - b.seconds) < SLACK_SECONDS and enough([first_is_same, last_is_same]):
            yield Candidate(a, b, -SLACK_SECONDS, SLACK_SECONDS)


def neighbours(clips: Sequence[Footage]) -> Iterator[Candidate]:
    """For each clip, a few whose first seconds are most like its last frame, or sound most like its last seconds."""
    lasts = {clip: _coarse(clip.ends.tail.rows[-1:]) for clip in clips}
    heads = {clip: _coarse(clip.ends.head.rows) for clip in clips}
    tail_sounds = {clip: _spectrum(clip.ends.tail_sound) for clip in clips if clip.ends.tail_sound.any()}
    head_sounds = {clip: _spectrum(clip.ends.head_sound) for clip in clips if clip.ends.head_sound.any()}
    for before, after in dict.fromkeys([*_nearest(lasts, heads), *_nearest(tail_sounds, head_sounds)]):
        last, first = before.ends.tail.rows[-1].astype(np.int16), after.ends.head.rows[0].astype(np.int16)
        distances = (
            np.abs(after.ends.head.rows - last).mean(1).min(),
            np.abs(before.ends.tail.rows - first).mean(1).min(),
        )
        if max(distances) < NEARBY_FRAME:
            yield Candidate(before, after, before.seconds - SECONDS, before.seconds)


def inside(landmarks: Mapping[Footage, Strip], clips: Sequence[Footage]) -> Iterator[Candidate]:
    """For each clip, a few whose landmarks show one of its first or last frames."""
    outers = {clip: _showing(strip) for clip, strip in landmarks.items()}
    coarse = {clip: _coarse(strip.rows) for clip, strip in outers.items()}
    offsets: dict[tuple[Footage, Footage], list[float]] = defaultdict(list)
    for ends in {clip: _showing(clip.ends.head) for clip in clips}, {clip: _showing(clip.ends.tail) for clip in clips}:
        for inner, outer in _nearest({clip: _coarse(end.rows) for clip, end in ends.items()}, coarse):
            theirs, ours = _same_frames(outers[outer].rows, ends[inner].rows).nonzero()
            offsets[outer, inner] += (outers[outer].seconds[theirs] - ends[inner].seconds[ours]).tolist()
    for (outer, inner), found in offsets.items():
        if found:
            yield Candidate(outer, inner, min(found) - SLACK_SECONDS, max(found) + SLACK_SECONDS)


def _nearest(
    queries: Mapping[Footage, np.ndarray], targets: Mapping[Footage, np.ndarray]
) -> Iterator[tuple[Footage, Footage]]:
    """Each query's clip with the few other clips that have a row closest to any of its rows."""
    if not queries or not targets:
        return
    clips, among = list(targets), np.concatenate(list(targets.values()), dtype=np.float32)
    starts = np.cumsum([0, *map(len, targets.values())])[:-1]
    centre = among.mean(0)
    among -= centre
    lengths = (among**2).sum(1)
    asking = list(queries)
    batch = max(1, BLOCK_VALUES // (len(among) * max(map(len, queries.values()))))
    for first in range(0, len(asking), batch):
        some = asking[first : first + batch]
        asked = np.concatenate([queries[clip] for clip in some], dtype=np.float32) - centre
        distances = np.minimum.reduceat(lengths - 2 * asked @ among.T, starts, axis=1) + (asked**2).sum(1)[:, None]
        own_starts = np.cumsum([0, *(len(queries[clip]) for clip in some)])[:-1]
        for clip, row in zip(some, np.minimum.reduceat(distances, own_starts), strict=True):
            closest = [clips[index] for index in np.argsort(row, kind="stable")[: NEAREST + 1]]
            yield from [(clip, other) for other in closest if other is not clip][:NEAREST]


def _same_frames(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each row and each of the others, whether no cell tells them apart."""
    return np.column_stack([np.abs(rows - other).max(1) < SAME_FRAME for other in others.astype(np.int16)])


def _showing(strip: Strip) -> Strip:
    """Without blank frames, which all clips may have, unless there are no others."""
    shows = strip.rows.std(1, dtype=np.float32) > BLANK
    return strip[shows] if shows.any() else strip


def _coarse(rows: np.ndarray) -> np.ndarray:
    side = SIZE // COARSE_SIZE
    cells = rows.reshape(-1, COARSE_SIZE, side, SIZE).sum(2, dtype=np.float32)
    return cells.reshape(len(rows), -1, side) @ np.full(side, 1 / side**2, np.float32)


def _spectrum(sound: np.ndarray) -> np.ndarray:
    """Its fine structure, which two ends have in common if they share some of their sound."""
    power = np.abs(np.fft.rfft(sound.astype(np.float32), round(SECONDS * SOUND_RATE))[1:]) ** 2
    ripples = np.diff(np.log(power.reshape(SPECTRUM_BINS, -1).mean(1) + 1e-9))
    return ripples[None] / (np.linalg.norm(ripples) + 1e-9)
