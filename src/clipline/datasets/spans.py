"""The spans of a video from one decode, for features that look at each clip alone.

A plain `Reader` encodes a span afresh, which matters only where two clips are compared pixel by pixel.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from clipline.errors import ClipError
from clipline.files.digests import digest
from clipline.media.clip import Clip
from clipline.media.container import Source
from clipline.media.segments import Reader, Request, Segment
from clipline.media.sound import Sound
from clipline.media.video import Frame, Video

# The latest frames are kept for spans that overlap: about 100 MB of them.
HELD_PIXELS = 1 << 26
# To reach a span that lies further on than this, seeking is cheaper than decoding.
SEEK_SECONDS = 5
# A film's spans are read in batches of this many, so that all cores have work.
BATCH_SPANS = 32


def in_batches(clips: Iterable[Clip]) -> list[list[Clip]]:
    """Clips of one file that follow each other in time."""
    by_file = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: clip.span_seconds or (0, 0)):
        by_file[clip.path].append(clip)
    return [
        some[start : start + BATCH_SPANS] for some in by_file.values() for start in range(0, len(some), BATCH_SPANS)
    ]


def readers(batch: Sequence[Clip]) -> list[Reader]:
    """A reader for each clip of a batch. They share a decoder, so they must be read in turn."""
    decoder = _SharedDecoder(batch[0].path)
    return [_SpanReader(clip, clip.span_seconds, decoder) if clip.span_seconds else Reader(clip) for clip in batch]


class _SharedDecoder:
    def __init__(self, path: Path) -> None:
        self.source = Source(path)
        self._held = deque[Frame]()
        self._coming: Iterator[Frame] = iter([])

    @cached_property
    def video(self) -> Video:
        return Video(self.source, cropped=True)

    def frames(self, from_seconds: float) -> Iterator[Frame]:
        """Every frame that is on screen at or after this time."""
        if (
            not self._held
            or not self._held[0].start_seconds <= from_seconds <= self._held[-1].end_seconds + SEEK_SECONDS
        ):
            self._held = deque(maxlen=max(1, HELD_PIXELS // (self.video.width * self.video.height)))
            self._coming = self.video.frames(from_seconds)
        yield from [frame for frame in self._held if frame.end_seconds > from_seconds]
        for frame in self._coming:
            self._held.append(frame)
            if frame.end_seconds > from_seconds:
                yield frame


class _UnencodedSpan(Clip):
    """Its features differ a little from those of the span encoded afresh, so the store keeps the two apart."""

    def content_key(self) -> str:
        return digest(super().content_key(), "unencoded")


class _SpanReader(Reader):
    """Gives a span's frames and sound as a file of its own would: timed from its start, with nothing from outside."""

    def __init__(self, clip: Clip, span_seconds: tuple[float, float], decoder: _SharedDecoder) -> None:
        super().__init__(_UnencodedSpan(**vars(clip)))
        self.source = decoder.source
        self._decoder = decoder
        self._start, self._end = span_seconds

    @property
    def video(self) -> Video:
        return self._decoder.video

    def frames(self, from_seconds: float) -> Iterator[Frame]:
        origin = None
        for frame in self._decoder.frames(self._start):
            if frame.start_seconds >= self._end:
                break
            if frame.start_seconds < self._start and frame.end_seconds < self._end:
                continue  # it belongs to the span before
            origin = frame.start_seconds if origin is None else origin
            if frame.end_seconds - origin > from_seconds:
                yield Frame(frame.picture, frame.start_seconds - origin, frame.end_seconds - origin)
        if origin is None:
            raise ClipError(
                self.clip.path, f"it has no picture from {self._start:g} s on; check the scene list's times"
            )

    def sound(self, rate: int, from_seconds: float = 0.0) -> Sound:
        origin = self.video.origin_seconds + self._start
        return Sound(self.source, rate, origin_seconds=origin, from_seconds=from_seconds)

    def segments(self, request: Request, first: int = 0) -> Iterator[Segment]:
        for segment in super().segments(request, first):
            if segment.sound is not None and request.sample_rate:
                seconds_left = max(0, self._end - self._start - segment.start_seconds)
                segment.sound[round(seconds_left * request.sample_rate) :] = 0
            yield segment
