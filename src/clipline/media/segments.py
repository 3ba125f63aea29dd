"""One decode of a clip into 16-frame segments, each holding just what was asked for."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from clipline.errors import SettingError
from clipline.media.clip import Clip
from clipline.media.container import Source
from clipline.media.grid import SEGMENT_FRAMES, SEGMENT_SECONDS, sampled_slots, slots_before
from clipline.media.recode import recode
from clipline.media.sound import Sound
from clipline.media.subtitles import Caption, read_captions, words_between
from clipline.media.video import Frame, Video

# A seek decodes from the keyframe before its target, so it does not pay for a shorter jump than this.
MIN_SKIPPED_SEGMENTS = 3


@dataclass(frozen=True)
class View:
    """A way to look at a segment: `frames` of its 16, each squashed (or cropped) to `size` × `size`."""

    size: int
    frames: int
    crop: bool = False


@dataclass(frozen=True)
class Request:
    views: frozenset[View] = frozenset()
    sample_rate: int | None = None
    words: bool = False

    def __or__(self, other: Request) -> Request:
        """What serves both."""
        if self.sample_rate and other.sample_rate and self.sample_rate != other.sample_rate:
            raise SettingError("two backbones want the sound at different rates; extract them one after the other")
        return Request(self.views | other.views, self.sample_rate or other.sample_rate, self.words or other.words)


@dataclass
class Segment:
    index: int
    pictures: dict[View, list[np.ndarray]] = field(repr=False)  # RGB bytes, (size, size, 3) each
    sound: np.ndarray | None = field(default=None, repr=False)  # a whole segment's length, or None for no sound
    words: str = ""  # on screen during the segment
    clip_words: str = ""  # of the whole clip

    @property
    def start_seconds(self) -> float:
        return self.index * SEGMENT_SECONDS

    @property
    def end_seconds(self) -> float:
        return self.start_seconds + SEGMENT_SECONDS


class Reader:
    """Reads one clip, and opens it only then. Afterwards `source.damage` tells of anything that was passed over."""

    def __init__(self, clip: Clip, *, threads: int = 1) -> None:
        self.clip = clip
        self.source = Source(clip.path)
        self.threads = threads
        self._video: Video | None = None

    @property
    def video(self) -> Video:
        if self._video is None:
            if self.clip.span_seconds:
                self.source.content = recode(self.source, *self.clip.span_seconds)
            self._video = Video(self.source, threads=self.threads, cropped=True)
        return self._video

    def frames(self, from_seconds: float) -> Iterator[Frame]:
        return self.video.frames(from_seconds)

    def sound(self, rate: int, from_seconds: float = 0.0) -> Sound:
        return Sound(self.source, rate, origin_seconds=self.video.origin_seconds, from_seconds=from_seconds)

    def segments(self, request: Request, first: int = 0) -> Iterator[Segment]:
        """The segments from index `first` on. A short last one uses the frames that it has."""
        self.video.check_picture()
        sound = self.sound(request.sample_rate, first * SEGMENT_SECONDS) if request.sample_rate else None
        captions = self._captions() if request.words else []
        clip_words = words_between(captions, 0, math.inf)
        for segment in self._pictured_segments(request, first):
            start = segment.start_seconds
            segment.sound = sound.padded(start, SEGMENT_SECONDS) if sound else None
            segment.words = words_between(captions, start, segment.end_seconds)
            segment.clip_words = clip_words
            yield segment

    def ends(self, request: Request, first: int, last: int) -> list[Segment]:
        """So many of the first segments and of the last, each once. What lies between is not decoded."""
        from_start = self.segments(request)
        head = list(islice(from_start, first))
        if not last:
            return head
        stated = int((self.video.stated_seconds or 0) / SEGMENT_SECONDS)

        def read(back_seconds: float) -> list[Segment]:
            return list(deque(self.segments(request, stated - round(back_seconds / SEGMENT_SECONDS)), maxlen=last))

        furthest = stated - first - MIN_SKIPPED_SEGMENTS
        tail = self.video.seek_tail(last * SEGMENT_SECONDS, read, limit_seconds=(furthest + 0.5) * SEGMENT_SECONDS)
        return [*head, *(tail or deque(from_start, maxlen=last))]

    def _captions(self) -> list[Caption]:
        whole = Video(Source(self.clip.path)) if self.clip.span_seconds else self.video
        return read_captions(self.clip, whole.origin_seconds)

    def _pictured_segments(self, request: Request, first: int) -> Iterator[Segment]:
        wanted = {view: sampled_slots(view.frames) for view in request.views}
        segment = Segment(first, {view: [] for view in wanted})
        slot = first * SEGMENT_FRAMES
        frame = None
        for frame in self.frames(first * SEGMENT_SECONDS):
            seen: dict[View, np.ndarray] = {}
            while slot < slots_before(frame.end_seconds):
                index, place = divmod(slot, SEGMENT_FRAMES)
                if index > segment.index:
                    yield segment
                    segment = Segment(index, {view: [] for view in wanted})
                for view, places in wanted.items():
                    if place in places:
                        if view not in seen:
                            seen[view] = self._look(frame, view)
                        segment.pictures[view].append(seen[view])
                slot += 1
        if frame is None:
            return
        for view, pictures in segment.pictures.items():
            if not pictures:
                pictures.append(self._look(frame, view))
        yield segment

    def _look(self, frame: Frame, view: View) -> np.ndarray:
        aspect = self.video.aspect if view.crop else 1.0
        width = round(view.size * max(1, aspect))
        height = round(view.size * max(1, 1 / aspect))
        top = (height - view.size) // 2
        left = (width - view.size) // 2
        return self.video.pixels(frame, width, height)[top : top + view.size, left : left + view.size]
