"""The first and last two seconds of a clip, which are all that the seam term looks at."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from clipline.cache.store import Entry, Store
from clipline.files.digests import array_digest
from clipline.media.segments import Reader
from clipline.media.video import Frame, Video

SECONDS = 2.0
SIZE = 32
SAMPLE_RATE = 16000
SAMPLES = round(SECONDS * SAMPLE_RATE)
MAX_PICTURES = 125  # slow-motion footage is thinned to about 60 frames a second
# How far the sound may start or end from the picture and still be taken from its own edge.
SOUND_SLACK_SECONDS = 1.0
# A seek decodes from the keyframe before its target, so it does not pay for a shorter jump than this.
MIN_SKIPPED_SECONDS = 2.0
VERSION = 3


@dataclass(frozen=True, eq=False)
class End:
    """Everything runs from the edge inward, so a clip's tail is held backwards."""

    pictures: np.ndarray  # (frames, 32, 32, 3) RGB bytes
    lag_seconds: np.ndarray  # of each picture from the one at the edge
    sound: np.ndarray  # empty for none


@dataclass(frozen=True)
class Form:
    """A clip as it is shown."""

    seconds: float
    frame_seconds: float
    width: float
    height: float

    @staticmethod
    def of(video: Video, seconds: float) -> np.ndarray:
        """As it is stored."""
        return np.array([seconds, video.frame_seconds, video.width, video.height]).round(6)

    @property
    def format(self) -> tuple[float, ...]:
        """What the clips of a recording have in common, coarse enough for bars and rates that are measured."""
        return round(math.log(self.width) * 8), round(math.log(self.height) * 8), round(1 / self.frame_seconds)


@dataclass(frozen=True, eq=False)
class Ends:
    head: End
    tail: End
    form: Form
    last_frame_seconds: float  # when it starts
    damaged: bool
    digest: str  # of the decoded ends alone
    content_key: str  # of the whole file


@dataclass(frozen=True, eq=False)
class _Thumbnail:
    pixels: np.ndarray
    start_seconds: float
    end_seconds: float


def read_ends(reader: Reader, store: Store) -> Ends:
    entry = store.fetch_one(reader.clip, ("ends", VERSION), lambda: _decode(reader))
    arrays = entry.arrays
    head, tail = (End(*(arrays[f"{end}.{part}"] for part in ("pictures", "lags", "sound"))) for end in ("head", "tail"))
    digest = array_digest(*(arrays[name] for name in sorted(arrays) if name != "last"))
    form, last_start = Form(*arrays["form"].tolist()), float(arrays["last"][0])
    return Ends(head, tail, form, last_start, bool(entry.damage), digest, reader.clip.content_key())


def _decode(reader: Reader) -> Entry:
    video = reader.video
    head, tail = _thumbnails(video)
    arrays = {"form": Form.of(video, tail[-1].end_seconds)}
    arrays["last"] = np.array([tail[-1].start_seconds])
    for end, frames, sound in zip(
        ("head", "tail"), (head, tail[::-1]), _sounds(reader, tail[-1].end_seconds), strict=True
    ):
        lags = np.abs([frame.start_seconds - frames[0].start_seconds for frame in frames])
        near = np.flatnonzero(lags < SECONDS - 1e-3)
        near = near[:: math.ceil(len(near) / MAX_PICTURES)]
        arrays[f"{end}.pictures"] = np.stack([frames[index].pixels for index in near])
        arrays[f"{end}.lags"] = lags[near].round(4).astype(np.float32)
        arrays[f"{end}.sound"] = sound[:SAMPLES].clip(-8, 8).astype(np.float16)
    return Entry(arrays, reader.source.damage)


def _thumbnails(video: Video) -> tuple[list[_Thumbnail], list[_Thumbnail]]:
    """Those of at least the first two seconds, and of at least the last."""

    def thumbnails(frames: Iterable[Frame]) -> Iterator[_Thumbnail]:
        return (_Thumbnail(video.pixels(frame, SIZE, SIZE), frame.start_seconds, frame.end_seconds) for frame in frames)

    def last(some: Iterable[_Thumbnail]) -> list[_Thumbnail]:
        kept: deque[_Thumbnail] = deque()
        for thumbnail in some:
            kept.append(thumbnail)
            while kept[0].start_seconds < thumbnail.start_seconds - SECONDS:
                kept.popleft()
        return list(kept)

    from_start, head = thumbnails(video.frames()), []
    for thumbnail in from_start:
        head.append(thumbnail)
        if thumbnail.end_seconds > SECONDS - 1e-3:
            break
    limit = (video.stated_seconds or 0) - SECONDS - MIN_SKIPPED_SECONDS
    tail = video.seek_tail(SECONDS, lambda back: last(thumbnails(video.ending(back))), limit_seconds=limit)
    return head, tail or last(chain(head, from_start))


def _sounds(reader: Reader, seconds: float) -> tuple[np.ndarray, np.ndarray]:
    def between(start: float, end: float) -> np.ndarray:
        stretch = reader.sound(SAMPLE_RATE, max(0, start)).take(start, end)
        return stretch.samples if stretch else np.zeros(0, np.float32)

    reach = SECONDS + SOUND_SLACK_SECONDS
    if seconds <= 2 * reach:
        whole = between(-SOUND_SLACK_SECONDS, seconds + SOUND_SLACK_SECONDS)
        return whole, whole[::-1]
    return between(-SOUND_SLACK_SECONDS, reach), between(seconds - reach, seconds + SOUND_SLACK_SECONDS)[::-1]
