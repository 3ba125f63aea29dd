"""Reading a clock that a camera burnt into the picture."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from clipline.media.clock_text import completes_a_time, stamps_in
from clipline.media.clock_vote import agreed_readings
from clipline.media.clocks import Reading
from clipline.media.container import Source
from clipline.media.ocr import Box, find_lines, read_line
from clipline.media.video import Frame, Video

# The first frames span a second, so they catch a tick and date it to within a step.
STEP_SECONDS = 0.24
FIRST_FRAMES = 6
LAST_SECONDS = 0.4
MAX_LAST_FRAMES = 100
# Seeking to the end of a shorter clip would decode most of it again.
SHORT_CLIP_SECONDS = 5.0

MAX_READ_SIDE = 1920
# Which frame is searched for text, and at what length of its longer side. The second try has another background.
SEARCHES = (0, 640), (-1, 960)
MAX_LINES_READ = 8
MAX_NEIGHBOURS_READ = 3
MIN_LINE_ASPECT = 2
MIN_CHANGE_LEVELS = 48  # a digit that changes does so by more than this, and noise by less
MAX_REMEMBERED_PLACES = 8


@dataclass(frozen=True)
class _Place:
    """Where a camera writes its clock: the line with the time, and any that hold its date or its AM or PM."""

    lines: tuple[Box, ...]

    def text(self, pixels: np.ndarray) -> str:
        # The margin leaves room for wider digits. The mark keeps the numbers of two lines apart.
        return " # ".join(read_line(line.grown(line.height // 2, 0).cut_from(pixels)) for line in self.lines)


@dataclass(frozen=True)
class _Layout:
    """What stays the same in one camera's text from clip to clip."""

    digits: int
    has_time: bool
    has_date: bool
    has_half_of_day: bool

    @classmethod
    def of(cls, text: str) -> _Layout:
        stamps = stamps_in(text)
        return cls(
            digits=sum(map(str.isdigit, text)),
            has_time=bool(stamps),
            has_date=any(stamp.midnights for stamp in stamps),
            has_half_of_day=any(stamp.has_half_of_day for stamp in stamps),
        )


class ClockReader:
    """One for a pile, used from several threads.

    It remembers where earlier clips had their clock, so that text is searched for about once per camera.
    """

    def __init__(self) -> None:
        # By picture size, newest first. Threads replace a tuple whole, and a lost update only costs another search.
        self._known: dict[tuple[int, int], tuple[tuple[_Place, _Layout], ...]] = {}

    def read(self, path: Path) -> dict[str, Reading]:
        """Readings by interpretation, or none if no clock in the picture keeps pace with the clip.

        "picture, time of day" is always among them. With a date come those of "picture, day first", "picture, month
        first" and "picture, year first" that give a real one, in seconds since 1970.
        """
        return self._read(path, SEARCHES)

    def has_clock(self, path: Path) -> bool:
        """A quicker look, for giving up on a pile after a few clips. It may miss a faint or tiny clock."""
        return bool(self._read(path, SEARCHES[:1]))

    def _read(self, path: Path, searches: Iterable[tuple[int, int]]) -> dict[str, Reading]:
        video = Video(Source(path))
        size = video.size_at(min(MAX_READ_SIDE, max(video.width, video.height)))
        pictures = {frame.start_seconds: video.pixels(frame, *size) for frame in _frames_to_read(video)}
        if len(pictures) < 2:
            return {}
        first = next(iter(pictures.values()))
        for place, layout in self._known.get(size, ()):
            # Another camera's place may cut this one's text short, which would give a plausible but wrong time.
            if _Layout.of(place.text(first)) == layout and (readings := _readings(place, pictures)):
                return readings
        for index, side in searches:
            pixels = list(pictures.values())[index]
            for place in _places(pixels, side, pictures):
                if readings := _readings(place, pictures):
                    known = (place, _Layout.of(place.text(pixels))), *self._known.get(size, ())
                    self._known[size] = known[:MAX_REMEMBERED_PLACES]
                    return readings
        return {}


def _frames_to_read(video: Video) -> list[Frame]:
    """A few from the start, a step apart, and one or two from the end."""
    is_long = (video.stated_seconds or 0) > SHORT_CLIP_SECONDS
    first: list[Frame] = []
    last = deque[Frame](maxlen=1)
    for frame in video.frames():
        if len(first) < FIRST_FRAMES and frame.start_seconds >= len(first) * STEP_SECONDS:
            first.append(frame)
        elif len(first) == FIRST_FRAMES and (is_long or frame.start_seconds > SHORT_CLIP_SECONDS):
            break
        last.append(frame)
    if not is_long:
        return [*first, *last]
    # The header may promise too little, so the number of frames is bounded.
    ending = video.ending(LAST_SECONDS)
    return [*first, next(ending), *deque(islice(ending, MAX_LAST_FRAMES), maxlen=1)]


def _readings(place: _Place, pictures: dict[float, np.ndarray]) -> dict[str, Reading]:
    return agreed_readings({seconds: stamps_in(place.text(pixels)) for seconds, pixels in pictures.items()})


def _places(pixels: np.ndarray, side: int, pictures: dict[float, np.ndarray]) -> Iterator[_Place]:
    """Where this picture shows a time. On a screen full of text, only a few likely lines are read."""
    lines = find_lines(pixels, longer_side=side)
    likely = [line for line in lines if line.width >= MIN_LINE_ASPECT * line.height and _may_tick(line, pictures)]
    likely.sort(key=lambda line: _distance_to_edge(line, pixels))
    for line in likely[:MAX_LINES_READ]:
        layout = _Layout.of(_Place((line,)).text(pixels))
        if layout.has_time:
            others = [] if layout.has_date else [other for other in lines if other != line]
            yield _Place((line, *_completing_lines(line, others, pixels)))


def _completing_lines(time: Box, others: list[Box], pixels: np.ndarray) -> list[Box]:
    """The nearest line with a date or with AM or PM, if there is one."""
    for line in sorted(others, key=time.distance)[:MAX_NEIGHBOURS_READ]:
        if completes_a_time(_Place((line,)).text(pixels)):
            return [line]
    return []


def _may_tick(line: Box, pictures: dict[float, np.ndarray]) -> bool:
    if max(pictures) < 1:
        return True
    crops = np.stack([line.cut_from(pixels) for pixels in pictures.values()])
    return bool(np.ptp(crops, axis=0).max(initial=0) >= MIN_CHANGE_LEVELS)


def _distance_to_edge(line: Box, pixels: np.ndarray) -> int:
    """To the top or the bottom, where cameras write."""
    return min(line.top, len(pixels) - line.bottom)
