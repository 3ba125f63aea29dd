"""Scenes cut from unbroken footage, with the gaps and overlaps that real fragments have."""

import math
import random
from bisect import bisect_left
from collections.abc import Callable

Span = tuple[float, float]

CLIP_SECONDS = (2.0, 4.5)
MIN_SECONDS = 2 * CLIP_SECONDS[0] + 0.5
SIZES = {2: 958, 3: 472, 4: 203, 5: 100, 6: 51}  # as in the paper's validation list

# For each kind of scene: its share, and the least and the most seconds missing at a join.
KINDS: dict[str, tuple[float, Callable[[random.Random], Span]]] = {
    "touching": (1, lambda rng: (0, 0)),
    "gaps": (3.5, lambda rng: rng.choice([(0, 0), (0, 0), (0.3, 1.9), (1.9, 12)])),  # like the paper's lists
    "apart": (3, lambda rng: (0.5, 2)),
    "overlap": (1, lambda rng: (-1.5, -0.3)),
}
# Scenes draw on a few tracks of touching clips. Many then share each clip, and clips are what costs time.
TRACKS = (4, 16)
CLIPS_PER_SCENE = 0.35
ATTEMPTS = 30


def slice_scenes(span: Span, count: int, rng: random.Random) -> list[tuple[str, list[Span]]]:
    """Up to `count` different scenes within the span, each with its kind."""
    per_track = (span[1] - span[0]) / (sum(CLIP_SECONDS) / 2)
    tracks = min(max(math.ceil(count * CLIPS_PER_SCENE / per_track), TRACKS[0]), TRACKS[1])
    clips = sorted(clip for _ in range(tracks) for clip in _track(span, rng))
    scenes: dict[tuple[Span, ...], str] = {}
    for _ in range(count if clips else 0):
        kind = rng.choices(list(KINDS), [share for share, _ in KINDS.values()])[0]
        size = rng.choices(list(SIZES), list(SIZES.values()))[0]
        for attempt in range(2 * ATTEMPTS):
            # Footage too short for this size may still hold a pair.
            scene = _draw(clips, size if attempt < ATTEMPTS else 2, KINDS[kind][1], rng)
            if scene and scene not in scenes:
                scenes[scene] = kind
                break
    return [(kind, list(scene)) for scene, kind in sorted(scenes.items())]


def _track(span: Span, rng: random.Random) -> list[Span]:
    start, end = span
    start += rng.uniform(0, max(0, min(CLIP_SECONDS[1], (end - start - MIN_SECONDS) / 2)))
    clips: list[Span] = []
    while end - start >= CLIP_SECONDS[0]:
        room = end - start - (0 if clips else CLIP_SECONDS[0])  # the first leaves room for a second
        following = start + rng.uniform(CLIP_SECONDS[0], max(CLIP_SECONDS[0], min(CLIP_SECONDS[1], room)))
        clips.append((round(start, 4), round(following, 4)))
        start = following
    return clips


def _draw(clips: list[Span], size: int, gap: Callable[[random.Random], Span], rng: random.Random) -> tuple[Span, ...]:
    scene = [rng.choice(clips)]
    while len(scene) < size:
        least, most = gap(rng)
        fitting = clips[
            bisect_left(clips, (scene[-1][1] + least, 0)) : bisect_left(clips, (scene[-1][1] + most, math.inf))
        ]
        if not fitting:
            return ()
        scene.append(rng.choice(fitting))
    return tuple(scene)
