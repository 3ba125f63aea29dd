"""A file's pictures: upright, and timed from the first one."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Interpolation, VideoReformatter

from clipline.errors import ClipError
from clipline.media.container import Source
from clipline.media.decoding import decode
from clipline.media.grid import FRAME_RATE

MAX_SECONDS = 48 * 3600
# Without the second flag, neighbouring columns share their colour, and a turned copy of a picture would differ.
SMOOTH = Interpolation.BILINEAR | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True)
class Frame:
    """A decoded picture, on screen over [start_seconds, end_seconds)."""

    picture: av.VideoFrame
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class Orientation:
    """What a player does to the stored picture before it shows it."""

    transposed: bool = False
    flip_rows: bool = False
    flip_columns: bool = False
    aspect: float = 1.0  # width over height, as shown

    @classmethod
    def of(cls, picture: av.VideoFrame, pixel_aspect: float) -> "Orientation":
        aspect = picture.width * pixel_aspect / picture.height
        matrix = picture.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls(aspect=aspect)
        # The stored point (x, y) is shown at (a·x + c·y, b·x + d·y).
        a, b, _, c, d, *_ = struct.unpack("9i", bytes(matrix))
        if abs(b) > abs(a):
            return cls(True, b < 0, c < 0, 1 / aspect)
        return cls(False, d < 0, a < 0, aspect)


class Video:
    """The main picture stream of a source. `rough` skips deblocking: faster, and good enough to find cuts."""

    def __init__(self, source: Source, *, threads: int = 1, rough: bool = False) -> None:
        self.source = source
        # Not a method: a waiting generator that held this object would keep its file open until a garbage collection.
        self._pictures = partial(_pictures, source, threads, rough)
        self._scalers: dict[tuple[int, int, str], VideoReformatter] = defaultdict(VideoReformatter)
        container = source.open()
        stream = source.main_picture(container)
        self.frame_seconds = float(1 / (stream.guessed_rate or FRAME_RATE))
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        stated_end = _stated_end_seconds(container, stream)
        counted = bool(stream.frames and stream.duration)
        # Most clips are read once from the start, so the decoder that finds the first picture is kept for that.
        pictures = self._pictures(container)
        first = next(pictures, None)
        if first is None:
            raise ClipError(source.path, "none of its pictures can be decoded; copy it again or leave it out")
        self._from_start: Iterator[av.VideoFrame] | None = chain([first], pictures)
        self.orientation = Orientation.of(first, pixel_aspect)
        self.height = first.width if self.orientation.transposed else first.height
        self.origin_seconds = first.time or 0.0
        # None where seeking cannot be trusted. The header may also be wrong: only decoding tells the true end.
        self.stated_seconds = None if stated_end is None or first.time is None else stated_end - self.origin_seconds
        # A length that an index vouches for, frame by frame. A file that ends sooner is cut off.
        self.counted_seconds = self.stated_seconds if counted else None

    def frames(self, from_seconds: float = 0.0) -> Iterator[Frame]:
        """Every frame that is on screen at or after this time."""
        lead = 0.0
        while self.stated_seconds is not None and from_seconds - lead > 0:
            frames = self._timed(self._pictures(self.source.open(), self.origin_seconds + from_seconds - lead))
            first = next(frames, None)
            if first and first.start_seconds <= from_seconds:
                frames = chain([first], frames)
                break
            lead = 4 * lead or 1.0  # formats without an index land late
        else:
            frames = self._timed(self._from_start or self._pictures(self.source.open()))
            self._from_start = None
        return (frame for frame in frames if frame.end_seconds > from_seconds)

    def size_at(self, longer_side: int) -> tuple[int, int]:
        """A width and a height in the picture's own proportions."""
        aspect = self.orientation.aspect
        return max(1, round(longer_side * min(1, aspect))), max(1, round(longer_side / max(1, aspect)))

    def pixels(self, frame: Frame, width: int, height: int, *, smooth: bool = True) -> np.ndarray:
        """The frame as upright RGB bytes, (height, width, 3). Without `smooth`, pixels are picked and not averaged."""
        turn = self.orientation
        if turn.transposed:
            pixels = self._scaled(frame, height, width, "rgb24", smooth).to_ndarray().swapaxes(0, 1)
        else:
            pixels = self._scaled(frame, width, height, "rgb24", smooth).to_ndarray()
        return pixels[:: -1 if turn.flip_rows else 1, :: -1 if turn.flip_columns else 1]

    def upright(self, frame: Frame, width: int, height: int) -> av.VideoFrame:
        """The frame for an encoder. One that needs no turning is spared the trip through RGB."""
        turn = self.orientation
        if turn.transposed or turn.flip_rows or turn.flip_columns:
            return av.VideoFrame.from_ndarray(np.ascontiguousarray(self.pixels(frame, width, height)), format="rgb24")
        return self._scaled(frame, width, height, "yuv420p")

    def _scaled(self, frame: Frame, width: int, height: int, pixel_format: str, smooth: bool = True) -> av.VideoFrame:
        scaler = self._scalers[width, height, pixel_format]
        return scaler.reformat(
            frame.picture,
            width,
            height,
            pixel_format,
            interpolation=SMOOTH if smooth else Interpolation.POINT,
            threads=1,
        )

    def _timed(self, pictures: Iterator[av.VideoFrame]) -> Iterator[Frame]:
        """Each picture lasts until the next. One with no timestamp, or one that runs backwards, simply follows."""
        held, start = None, 0.0
        for picture in pictures:
            stamp = None if picture.time is None else picture.time - self.origin_seconds
            if held is None:
                held, start = picture, stamp or 0.0
                continue
            end = stamp if stamp is not None and stamp > start else start + self.frame_seconds
            if end > MAX_SECONDS:
                raise ClipError(self.source.path, "its timestamps run past the limit of 48 hours; split or remux it")
            yield Frame(held, start, end)
            held, start = picture, end
        if held is not None:
            stated = float(held.duration * held.time_base) if held.duration and held.time_base else 0.0
            yield Frame(held, start, start + (stated if 0 < stated < MAX_SECONDS else self.frame_seconds))


def _pictures(
    source: Source, threads: int, rough: bool, container: InputContainer, from_seconds: float | None = None
) -> Iterator[av.VideoFrame]:
    with container:
        stream = source.main_picture(container)
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.thread_count = threads
        if rough:
            stream.codec_context.options = {"skip_loop_filter": "all"}
        yield from decode(source, stream, from_seconds=from_seconds)


def _stated_end_seconds(container: InputContainer, stream: av.VideoStream) -> float | None:
    if stream.duration and stream.time_base:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    if container.duration:
        return ((container.start_time or 0) + container.duration) / av.time_base
    return None
