"""The time grid that all modalities share, so that a 60 fps phone clip means the same to a model as film does."""

import math

FRAME_RATE = 24
SEGMENT_FRAMES = 16
SEGMENT_SECONDS = SEGMENT_FRAMES / FRAME_RATE


def slots_before(seconds: float) -> int:
    """How many grid frames lie before this time. Each shows the picture that is on screen at its middle."""
    # The small lead keeps rounding in a file's timestamps from deciding which side an exact middle falls on.
    return math.ceil(seconds * FRAME_RATE - 0.53)


def sampled_slots(frames_per_segment: int) -> frozenset[int]:
    """Which of a segment's frames are looked at: the middle one of each equal part."""
    return frozenset(int((part + 0.5) * SEGMENT_FRAMES / frames_per_segment) for part in range(frames_per_segment))
