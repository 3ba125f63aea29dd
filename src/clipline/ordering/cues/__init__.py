"""The measurements at a seam that the seam network weighs. A model lists the ones that it was trained on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from clipline.ordering.cues import picture, sound
from clipline.ordering.cues.picture import PictureEnd
from clipline.ordering.cues.sound import SoundEnd
from clipline.ordering.ends import SIZE, End, Ends

# Stored models depend on what each of these returns. A changed cue needs a new name.
PICTURE_CUES: dict[str, Callable[[PictureEnd, PictureEnd], np.ndarray]] = {
    "pixels": picture.pixels,
    "edges": picture.edges,
    "colours": picture.colours,
    "repeats": picture.repeats,
    "drift": picture.drift,
}
SOUND_CUES: dict[str, Callable[[SoundEnd, SoundEnd], np.ndarray]] = {
    "timbre": sound.timbre,
    "tones": sound.tones,
    "echo": sound.echo,
    "click": sound.click,
}
CUES = (*PICTURE_CUES, *SOUND_CUES)
# Those that can show that two ends touch or overlap, and not only that they are alike.
PROVING = ("pixels", "repeats", "echo")


class EndCues:
    """One side of a seam, with the work done that does not depend on the other."""

    def __init__(self, end: End) -> None:
        self.picture = PictureEnd(end)
        self.sound = SoundEnd(end) if len(end.sound) else None
        self.audible = bool(self.sound and self.sound.audible)


@dataclass(frozen=True)
class ClipCues:
    """What the cues compare, at both ends of a clip."""

    head: EndCues
    tail: EndCues

    @classmethod
    def of(cls, ends: Ends) -> ClipCues:
        return cls(EndCues(ends.head), EndCues(ends.tail))


def measure(tail: EndCues, head: EndCues, names: Sequence[str]) -> np.ndarray:
    """The named cues in one row, those of the picture first. Those of the sound are NaN unless both sides have any."""
    cues = [cue(tail.picture, head.picture) for name, cue in PICTURE_CUES.items() if name in names]
    for name, cue in SOUND_CUES.items():
        if name in names:
            cues.append(cue(tail.sound, head.sound) if tail.sound and head.sound else np.full(size(name), np.nan))
    return np.concatenate(cues, dtype=np.float32)


@cache
def size(name: str) -> int:
    blank = EndCues(End(np.zeros((1, SIZE, SIZE, 3), np.uint8), np.zeros(1, np.float32), np.zeros(1, np.float16)))
    return len(measure(blank, blank, [name]))


def columns(names: Sequence[str], among: Sequence[str] = CUES) -> np.ndarray:
    """Where the named cues stand in a row that was measured for `among`."""
    return np.flatnonzero([name in names for name in CUES if name in among for _ in range(size(name))])


def sizes(names: Sequence[str]) -> tuple[int, int]:
    """How many of a row's values come from the picture, and how many from the sound."""
    seen, heard = (sum(size(name) for name in kind if name in names) for kind in (PICTURE_CUES, SOUND_CUES))
    return seen, heard
