"""A clip's pictures over any stretch of time, as tiny frames: from its ends if they reach that far, or else decoded."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from clipline.features.store import Entry, Store
from clipline.media.clip import Clip
from clipline.media.segments import Reader
from clipline.media.video import Frame, Video
from clipline.ordering.cues.picture import STRIP_SIZE, strip_of
from clipline.ordering.ends import SAMPLE_RATE, SECONDS, SIZE
from clipline.ordering.terms import Sides


@dataclass(frozen=True, eq=False)
class Strip:
    seconds: np.ndarray  # when each frame starts
    rows: np.ndarray  # (frames, 16 × 16 × 3) bytes

    def between(self, start_seconds: float, end_seconds: float) -> "Strip":
        chosen = (start_seconds <= self.seconds) & (self.seconds < end_seconds)
        return Strip(self.seconds[chosen], self.rows[chosen])


@dataclass(frozen=True)
class Footage:
    clip: Clip
    sides: Sides
    store: Store

    @property
    def seconds(self) -> float:
        return self.sides.form.seconds

    @property
    def frame_seconds(self) -> float:
        return max(self.sides.head.sight.frame_seconds, 1e-3)

    def ends(self) -> Strip:
        """What is at hand. A long clip's has a hole in the middle."""
        head, tail = self.sides.head.sight, self.sides.tail.sight
        late = self.seconds - self.sides.form.frame_seconds - tail.lag_seconds[::-1]
        early = head.lag_seconds < late[0] - self.frame_seconds / 2
        return Strip(np.r_[head.lag_seconds[early], late.clip(0)], np.r_[head.strip[early], tail.strip[::-1]])

    def between(self, start_seconds: float, end_seconds: float) -> Strip:
        start, end = max(0, round(start_seconds, 2)), min(self.seconds, round(end_seconds, 2))
        if min(end, self.seconds - SECONDS) <= max(start, SECONDS):
            return self.ends().between(start, end)
        arrays = self.store.fetch_one(self.clip, ("strip", start, end), lambda: self._decode(start, end)).arrays
        return Strip(arrays["seconds"], arrays["rows"])

    def keyframes(self, start_seconds: float) -> Strip | None:
        """Those from this time on, if they are so close that every clip's head would show one of them."""
        video = Reader(self.clip).video
        strip = _strip(video, video.keyframes(start_seconds))
        return strip if np.diff([start_seconds, *strip.seconds, self.seconds]).max() < SECONDS else None

    def sound(self, start_seconds: float, seconds: float) -> np.ndarray:
        """Silence where there is none."""
        heard = Reader(self.clip).sound(SAMPLE_RATE, start_seconds).padded(start_seconds, seconds)
        return np.zeros(round(seconds * SAMPLE_RATE), np.float32) if heard is None else heard

    def _decode(self, start_seconds: float, end_seconds: float) -> Entry:
        video = Reader(self.clip).video
        strip = _strip(video, takewhile(lambda frame: frame.start_seconds < end_seconds, video.frames(start_seconds)))
        return Entry(vars(strip), video.source.damage)


def _strip(video: Video, frames: Iterable[Frame]) -> Strip:
    seconds, rows = [], [np.zeros((0, 3 * STRIP_SIZE**2), np.uint8)]
    for frame in frames:
        seconds.append(frame.start_seconds)
        rows.append(strip_of(video.pixels(frame, SIZE, SIZE)[None]))
    return Strip(np.array(seconds), np.concatenate(rows))
