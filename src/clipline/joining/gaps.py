"""Signs that footage is missing between two clips, for when a decoder notices nothing."""

from itertools import pairwise

import numpy as np

from clipline.joining.part import Part

MPEG_GROUP_START = b"\0\0\1\xb8"
TIME_CODE_SLACK_SECONDS = 0.25
# A change between frames is a leap if it is this many times the usual one, and this many grey levels more.
LEAP_FACTOR = 2.0
LEAP_LEVELS = 0.5
# A cut in the film is one change that is this many times any other around it.
CUT_FACTOR = 8.0
USUAL_FRAMES = 5


def clock_skips(before: Part, part: Part) -> bool:
    """Whether the timestamps of `part` start later than those of `before` end."""
    end_seconds = before.origin_seconds + before.clip_seconds
    return part.origin_seconds - part.lead_seconds > end_seconds + 2 * part.frame_seconds


def time_code_skips(part: Part, earlier_key: bytes, key: bytes, seconds_between: float) -> bool:
    """Whether the time codes of two MPEG-1 or MPEG-2 groups are another distance apart."""
    if part.codec not in ("mpeg1video", "mpeg2video"):
        return False
    earlier, later = (_time_code_seconds(content, round(part.rate)) for content in (earlier_key, key))
    if earlier is None or later is None or earlier == later:  # some encoders leave them all at zero
        return False
    return abs(later - earlier - seconds_between) > TIME_CODE_SLACK_SECONDS


def picture_skips(earlier: list[np.ndarray], leading: list[np.ndarray], later: list[np.ndarray]) -> bool:
    """Whether the thumbnails before a keyframe look like a mix of two moments, as frames do that lean on the wrong one.

    `leading` are those frames, `earlier` the ones before them, and `later` the keyframe and the ones after it.
    """
    if not earlier or not later:
        return True
    if not leading:
        return False
    *_, second, largest = sorted(_changes([earlier[-1], *leading, later[0]]))
    usual = max(_changes(earlier[-USUAL_FRAMES:]) + _changes(later[:USUAL_FRAMES]), default=0.0)
    if _is_leap(second, usual):
        return True
    if largest > CUT_FACTOR * second:
        return False
    steps = len(leading) + 1
    usual_across = max(_change(earlier[-steps - 1 :][0], earlier[-1]), _change(later[0], later[: steps + 1][-1]))
    return _is_leap(_change(earlier[-1], later[0]), usual_across)


def _time_code_seconds(key: bytes, rate: int) -> float | None:
    header = key.partition(MPEG_GROUP_START)[2][:4]
    if len(header) < 4:
        return None
    bits = int.from_bytes(header)
    hours = bits >> 26 & 31
    minutes = bits >> 20 & 63
    seconds = bits >> 13 & 63
    frames = bits >> 7 & 63
    return 3600 * hours + 60 * minutes + seconds + frames / max(1, rate)


def _is_leap(change: float, usual: float) -> bool:
    return change > LEAP_FACTOR * usual + LEAP_LEVELS


def _change(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.abs(one - other).mean())


def _changes(thumbnails: list[np.ndarray]) -> list[float]:
    return [_change(one, other) for one, other in pairwise(thumbnails)]
