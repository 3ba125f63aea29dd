"""A file's pictures: upright, and timed from the first one."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import Any, Protocol

import av
import numpy as np
from av.container import InputContainer

from clipline.errors import ClipError
from clipline.media import blank
from clipline.media.container import ONLY_SOUND, Source, sound_tracks
from clipline.media.decoding import CUT_OFF_SECONDS, decode
from clipline.media.geometry import Bars, Orientation
from clipline.media.grid import FRAME_RATE
from clipline.media.scaling import Scaler

MAX_SECONDS = 48 * 3600
# Where a clip that starts with black edges is looked at again, as shares of its length.
BAR_PROBES = 0.5, 0.95, 0.25, 0.75
UNTIMED_PROBE_SECONDS = 4.0
# A container's length is that of its longest stream, which is often the sound.
HEADER_SLACK_SECONDS = 0.25


@dataclass(frozen=True)
class Frame:
    """A decoded picture, on screen over [start_seconds, end_seconds)."""

    picture: av.VideoFrame
    start_seconds: float
    end_seconds: float


class Timed(Protocol):
    @property
    def start_seconds(self) -> float: ...

    @property
    def end_seconds(self) -> float: ...


class Video:
    """The main picture stream of a source. That of sound alone is blank.

    `rough` skips deblocking: faster, and good enough to find cuts. `cropped` takes black bars away. `hurried` leaves
    out what a seek does not need, and so may start on an earlier frame if the rate varies.
    """

    def __init__(
        self, source: Source, *, threads: int = 1, rough: bool = False, cropped: bool = False, hurried: bool = False
    ) -> None:
        self._hurried = hurried
        self.source = source
        # Not a method: a waiting generator that held this object would keep its file open until a garbage collection.
        self._pictures = partial(_pictures, source, threads, {"skip_loop_filter": "all"} if rough else {})
        container = source.open()
        stream: Any = source.main_stream(container)
        self.has_picture = stream.type == "video"
        rate = (stream.guessed_rate if self.has_picture else blank.RATE) or Fraction(FRAME_RATE)
        self.rate = Fraction(rate.numerator, rate.denominator)
        self.frame_seconds = float(1 / self.rate)
        self.has_sound = bool(sound_tracks(container))
        self.pixel_aspect = (self.has_picture and stream.sample_aspect_ratio) or Fraction(1)
        stated_end = _stated_end_seconds(source, container, stream)
        counted = bool(stream.frames and stream.duration)
        # Most clips are read once from the start, so the decoder that finds the first picture is kept for that.
        pictures = self._pictures(container)
        first = next(pictures, None)
        if first is None:
            content = "pictures" if self.has_picture else "sound"
            raise ClipError(source.path, f"none of its {content} can be decoded; copy it again or leave it out")
        self.origin_seconds = first.time or 0.0
        # None where seeking cannot be trusted. The header may also be wrong: only decoding tells the true end.
        self.stated_seconds = None if stated_end is None or first.time is None else stated_end - self.origin_seconds
        # A length that an index vouches for, frame by frame. A file that ends sooner is cut off.
        self.counted_seconds = self.stated_seconds if counted else None

        self._from_start: Iterator[av.VideoFrame] | None = None
        self._bars = Bars()
        if cropped:
            self._bars = Bars.of(chain([first], self._probes()))
        self._from_start = chain([first], pictures)
        self.orientation = Orientation.of(first)
        self.pixel_format = first.format.name
        self.transfer = first.color_trc
        self._scaler = Scaler(self.orientation)
        size = (
            first.width * (1 - 2 * self._bars.beside) * float(self.pixel_aspect),
            first.height * (1 - 2 * self._bars.above),
        )
        # As shown, in square pixels.
        if self.orientation.transposed:
            size = size[1], size[0]
        self.width, self.height = (max(1, round(side)) for side in size)
        self.aspect = self.width / self.height

    def check_picture(self) -> None:
        """For what makes no sense of sound alone."""
        if not self.has_picture:
            raise ClipError(self.source.path, ONLY_SOUND)

    def frames(self, from_seconds: float = 0.0) -> Iterator[Frame]:
        """Every frame that is on screen at or after this time."""
        target = self.origin_seconds + from_seconds
        can_seek = self.stated_seconds is not None
        unwanted_until = target - 2 * self.frame_seconds if self._hurried and can_seek and from_seconds > 0 else None
        lead = 0.0
        while can_seek and from_seconds - lead > 0:
            frames = self._timed(self._pictures(self.source.open(), target - lead, unwanted_until))
            first = next(frames, None)
            if first and first.start_seconds <= from_seconds:
                frames = chain([first], frames)
                break
            lead = 4 * lead or 1.0  # formats without an index land late
        else:
            frames = self._timed(self._from_start or self._pictures(self.source.open(), None, unwanted_until))
            self._from_start = None
        return (frame for frame in frames if frame.end_seconds > from_seconds)

    def seek_tail[Part: Timed](
        self, seconds: float, read: Callable[[float], list[Part]], *, limit_seconds: float
    ) -> list[Part]:
        """The parts of the last so many seconds, also where the header promises more than the file holds.

        `read` decodes from so many seconds before the stated end, and gives the last parts that it finds.
        The result is empty if that would take going back by `limit_seconds` or more.
        """
        back = seconds
        while back < limit_seconds:
            if parts := read(back):
                overstated = (self.stated_seconds or 0) - parts[-1].end_seconds
                covered = parts[-1].end_seconds - parts[0].start_seconds
                if back - overstated > seconds - self.frame_seconds / 2 or covered > seconds - 1e-3:
                    return parts
            back *= 2
        return []

    def ending(self, seconds: float) -> Iterator[Frame]:
        """The frames from about so many seconds before the stated end, if the file holds any."""
        slack = 0 if self.counted_seconds else HEADER_SLACK_SECONDS
        return self.frames(max(0, (self.stated_seconds or 0) - (seconds + slack) + 1e-3))

    def last_frame(self) -> Frame:
        return self.last_frames(1)[0]

    def last_frames(self, count: int) -> list[Frame]:
        """So many, or fewer if they last longer than the file's rate says."""

        def read(back_seconds: float) -> list[Frame]:
            return list(deque(self.ending(back_seconds), maxlen=count))

        if not (frames := self.seek_tail(count * self.frame_seconds, read, limit_seconds=4 * MAX_SECONDS)):
            raise ClipError(self.source.path, "it changed while it was read; try again")
        return frames

    def keyframes(self) -> Iterator[Frame]:
        """A quick look: only the frames that decode on their own."""
        for picture in _pictures(self.source, 1, {"skip_frame": "nokey"}, self.source.open()):
            seconds = (picture.time or 0) - self.origin_seconds
            yield Frame(self._bars.cut_from(picture), seconds, seconds + self.frame_seconds)

    def size_at(self, longer_side: int) -> tuple[int, int]:
        """A width and a height in the picture's own proportions."""
        return max(1, round(longer_side * min(1, self.aspect))), max(1, round(longer_side / max(1, self.aspect)))

    def pixels(self, frame: Frame, width: int, height: int, *, smooth: bool = True) -> np.ndarray:
        return self._scaler.pixels(frame.picture, width, height, smooth=smooth)

    def planes(self, frame: Frame, width: int, height: int) -> list[np.ndarray]:
        return self._scaler.planes(frame.picture, width, height)

    def upright(self, frame: Frame, width: int, height: int) -> av.VideoFrame:
        return self._scaler.upright(frame.picture, width, height)

    def _probes(self) -> Iterator[av.VideoFrame]:
        for share in BAR_PROBES:
            if frame := next(self.frames(share * (self.stated_seconds or UNTIMED_PROBE_SECONDS)), None):
                yield frame.picture

    def _timed(self, pictures: Iterator[av.VideoFrame]) -> Iterator[Frame]:
        """Each picture lasts until the next. One with no timestamp, or one that runs backwards, simply follows."""
        held = None
        start = 0.0
        for picture in map(self._bars.cut_from, pictures):
            stamp = None if picture.time is None else picture.time - self.origin_seconds
            if held is None:
                held = picture
                start = stamp or 0.0
                continue
            end = stamp if stamp is not None and stamp > start else start + self.frame_seconds
            if end > MAX_SECONDS:
                raise ClipError(self.source.path, "its timestamps run past the limit of 48 hours; split or remux it")
            yield Frame(held, start, end)
            held = picture
            start = end
        if held is not None:
            stated = float(held.duration * held.time_base) if held.duration and held.time_base else 0.0
            end = start + (stated if 0 < stated < MAX_SECONDS else self.frame_seconds)
            if self.counted_seconds and end < self.counted_seconds - CUT_OFF_SECONDS:
                self.source.damage = f"it is cut off at {end:.1f} s of {self.counted_seconds:.1f} s"
            yield Frame(held, start, end)


def _pictures(
    source: Source,
    threads: int,
    options: dict[str, str],
    container: InputContainer,
    from_seconds: float | None = None,
    unwanted_until: float | None = None,
) -> Iterator[av.VideoFrame]:
    with container:
        stream = source.main_stream(container)
        if isinstance(stream, av.AudioStream):
            yield from blank.blank_pictures(source, stream, from_seconds)
            return
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.thread_count = threads
        stream.codec_context.options = dict(options)
        yield from decode(source, stream, from_seconds=from_seconds, unwanted_until=unwanted_until)


def _stated_end_seconds(source: Source, container: InputContainer, stream: av.VideoStream) -> float | None:
    if stream.duration and stream.time_base:
        is_fragment = source.chunks and container.format.name.startswith("mov")
        if is_fragment and stream.duration > (stream.start_time or 0):  # its length counts from the stream's start
            return float(stream.duration * stream.time_base)
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    if container.duration:
        return ((container.start_time or 0) + container.duration) / av.time_base
    return None
