"""What a pile shows of the devices that made it: where they cut, and whether they lose footage there."""

import math
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from clipline.ordering import tuning
from clipline.ordering.ends import Form
from clipline.ordering.solver import probabilities


def devices(forms: Mapping[int, Form]) -> list[list[int]]:
    """The clips of each format."""
    by_format = defaultdict(list)
    for clip, form in forms.items():
        by_format[form.format].append(clip)
    return list(by_format.values())


def format_odds(pairs: np.ndarray, forms: Mapping[int, Form]) -> np.ndarray:
    """For a gap. A size and a frame rate that two clips share count for more the rarer they are in the pile."""
    device_of = {clip: device for device in devices(forms) for clip in device}
    odds = np.full(len(pairs), tuning.OTHER_FORMAT_ODDS)
    for row, (before, after) in enumerate(pairs.tolist()):
        if device_of[before] is device_of[after]:
            odds[row] = min(tuning.RARE_FORMAT_ODDS, math.log(len(forms) / len(device_of[before])))
    return odds


def shortness(forms: Mapping[int, Form], sizes_bytes: Mapping[int, int]) -> dict[int, float]:
    """Devices cut at one length or size. For each clip, how surely it falls short of that, and so ends a recording."""
    found: dict[int, float] = {}
    for clips in devices(forms):
        seconds = np.array([forms[clip].seconds for clip in clips])
        slack = np.maximum(tuning.SAME_LENGTH * seconds, 1.1 * forms[clips[0]].frame_seconds)
        sizes = np.array([sizes_bytes[clip] for clip in clips], float)
        short = _shortness(seconds, slack)
        if short is None:
            short = _shortness(sizes, tuning.SAME_SIZE * sizes)
        found |= dict.fromkeys(clips, 0.0) if short is None else dict(zip(clips, short.tolist(), strict=True))
    return found


def habit_odds(pairs: np.ndarray, odds: np.ndarray, short: Mapping[int, float]) -> np.ndarray:
    """What to add to each link's odds of touching and of a gap, given how this pile's full pieces go on.

    `short` has every clip's `shortness`.
    """
    usual, shift = np.array(tuning.USUAL_SHARES), np.zeros(2)
    ending = np.array([short[clip] for clip in pairs[:, 0].tolist()]).reshape(-1, 1)
    full_pieces = len(short) - sum(short.values())
    # The larger the pile, the more strangers happen to look alike.
    crowding = np.array([0, math.log(max(1, len(short) / tuning.USUAL_CLIPS))])
    for _ in range(tuning.HABIT_ROUNDS):
        kinds = odds + shift + ending * tuning.SHORT_ODDS
        either = np.logaddexp(*kinds.T)
        likely = probabilities(pairs, either)
        links = likely @ ((1 - ending) * np.exp(kinds - either[:, None]))
        # A device either loses footage at its joins or does not, so the kinds' shares follow the pile sooner.
        shares = (links + tuning.KIND_LINKS * usual[:2]) / (links.sum() + tuning.KIND_LINKS * usual[:2].sum())
        going_on = links.sum() + tuning.HABIT_CLIPS * (1 - usual[2])
        ends = max(0, full_pieces - links.sum()) + tuning.HABIT_CLIPS * usual[2]
        shift = np.log(shares * going_on / ends / (usual[:2] / usual[2])) - crowding
    return shift + ending * tuning.SHORT_ODDS


def _shortness(values: np.ndarray, slack: np.ndarray) -> np.ndarray | None:
    """None if these values show no habit."""
    ordered = np.sort(values)
    alike = np.searchsorted(ordered, values + slack, "right") - np.searchsorted(ordered, values - slack)
    longer = len(values) - np.searchsorted(ordered, values + slack, "right")
    usual = alike.argmax()
    if alike[usual] < max(2, tuning.MIN_FULL_SHARE * len(values)) or longer[usual] > alike[usual] / 2:
        return None
    # Two equal pieces may be chance, and five are not. A length that many share is another device's.
    certainty = min(1, (alike[usual] - 1.5) / 3.5)
    is_short = (values < values[usual] - 2 * slack) & (alike <= max(2, alike[usual] / 4))
    return np.where(is_short, certainty, 0)
