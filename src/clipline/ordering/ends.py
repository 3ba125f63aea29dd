"""The first and last two seconds of a clip, which are all that the seam term looks at."""

import math
from dataclasses import dataclass

import numpy as np

from clipline.features.store import Entry, Store
from clipline.files import array_digest
from clipline.media.grid import SEGMENT_SECONDS
from clipline.media.segments import Reader, Request

SECONDS = 2.0
SIZE = 32
SAMPLE_RATE = 16000
SAMPLES = round(SECONDS * SAMPLE_RATE)
MAX_PICTURES = 125  # slow-motion footage is thinned to about 60 frames a second
# How far the sound may start or end from the picture and still be taken from its own edge.
SOUND_SLACK_SECONDS = 1.0
VERSION = 2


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

    @property
    def format(self) -> tuple[float, ...]:
        """What the clips of a recording have in common, coarse enough for bars and rates that are measured."""
        return round(math.log(self.width) * 8), round(math.log(self.height) * 8), round(1 / self.frame_seconds)


@dataclass(frozen=True, eq=False)
class Ends:
    head: End
    tail: End
    form: Form
    digest: str  # of the decoded ends alone
    content_key: str  # of the whole file


def read_ends(reader: Reader, store: Store) -> Ends:
    arrays = store.fetch_one(reader.clip, ("ends", VERSION), lambda: _decode(reader)).arrays
    head, tail = (End(*(arrays[f"{end}.{part}"] for part in ("pictures", "lags", "sound"))) for end in ("head", "tail"))
    digest = array_digest(*(arrays[name] for name in sorted(arrays)))
    return Ends(head, tail, Form(*arrays["form"].tolist()), digest, reader.clip.content_key())


def _decode(reader: Reader) -> Entry:
    count = math.ceil(SECONDS / SEGMENT_SECONDS)
    segments = reader.ends(Request(thumbnail_size=SIZE), count, count + 1)  # the last one may be short
    thumbnails = {start: picture for segment in segments for start, picture in segment.thumbnails.items()}
    starts, seconds = np.array(sorted(thumbnails)), segments[-1].end_seconds
    video = reader.video
    arrays = {"form": np.array([seconds, video.frame_seconds, video.width, video.height]).round(6)}
    for end, times, sound in zip(("head", "tail"), (starts, starts[::-1]), _sounds(reader, seconds), strict=True):
        near = times[np.abs(times - times[0]) < SECONDS - 1e-3]
        near = near[:: math.ceil(len(near) / MAX_PICTURES)]
        arrays[f"{end}.pictures"] = np.stack([thumbnails[start] for start in near])
        arrays[f"{end}.lags"] = np.abs(near - near[0]).round(4).astype(np.float32)
        arrays[f"{end}.sound"] = sound[:SAMPLES].clip(-8, 8).astype(np.float16)
    return Entry(arrays, reader.source.damage)


def _sounds(reader: Reader, seconds: float) -> tuple[np.ndarray, np.ndarray]:
    def between(start: float, end: float) -> np.ndarray:
        stretch = reader.sound(SAMPLE_RATE, max(0, start)).take(start, end)
        return stretch.samples if stretch else np.zeros(0, np.float32)

    reach = SECONDS + SOUND_SLACK_SECONDS
    if seconds <= 2 * reach:
        whole = between(-SOUND_SLACK_SECONDS, seconds + SOUND_SLACK_SECONDS)
        return whole, whole[::-1]
    return between(-SOUND_SLACK_SECONDS, reach), between(seconds - reach, seconds + SOUND_SLACK_SECONDS)[::-1]
