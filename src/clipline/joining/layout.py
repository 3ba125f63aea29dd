"""Where each part starts, and how long its last frame is held."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

from clipline.errors import ClipError
from clipline.joining.languages import match_tracks
from clipline.joining.open_groups import runs_on
from clipline.joining.part import CannotCopy, Part
from clipline.joining.sound_alone import exact_cut_seconds
from clipline.joining.tracks import SoundSpan


def lay_out(parts: Sequence[Part]) -> None:
    """Start each part where the one before ends: in its picture, or in its sound if that comes later."""
    for before, part in pairwise(parts):
        if before.has_picture != part.has_picture:
            raise ClipError(
                part.source.path, "sound alone and video cannot be joined; give each a recording of its own"
            )
        if before.trimmed and not part.has_picture:
            before.picture_seconds = exact_cut_seconds(before, part)
    match_tracks(parts)
    first = parts[0]
    last = parts[-1]
    early = (-sound.start_seconds for sound in first.sounds.values() if -sound.start_seconds > sound.slack_seconds)
    first.start_seconds = max(early, default=0.0)
    for before, part in pairwise(parts):
        with suppress(CannotCopy):  # without timestamps, each clip is decoded on its own
            if part.has_picture and part.starts_in_open_group and runs_on(before, part):
                part.continues = before
        lead_seconds = part.lead_seconds if part.continues else 0.0
        # What is trimmed off a part, sound included, is in the next one.
        if not before.trimmed:
            before.held_seconds = _hold_seconds(before, part.sounds, lead_seconds)
        if part.gap_seconds > before.held_seconds and not part.continues:
            before.waiting_seconds = part.gap_seconds - before.held_seconds
            before.held_seconds = part.gap_seconds
        part.start_seconds = before.start_seconds + before.seconds + lead_seconds
    last.held_seconds = _hold_seconds(last, {}, 0.0)


def _hold_seconds(part: Part, following: Mapping[int, SoundSpan], lead_seconds: float) -> float:
    """The time that is lacking for each track to end before its next stretch begins.

    A lossless split lacks none: its next clip's sound starts as late as this one's ends.
    """
    holds = [0.0]
    for number in {*part.sounds, *following}:
        ending = part.sounds.get(number)
        opening = following.get(number)
        overhang = ending.end_seconds - part.picture_seconds if ending else 0.0
        delay = opening.start_seconds if opening else 0.0
        lacking = overhang - lead_seconds - delay
        if lacking > max(sound.slack_seconds for sound in (ending, opening) if sound):
            holds.append(lacking)
    return max(holds)
