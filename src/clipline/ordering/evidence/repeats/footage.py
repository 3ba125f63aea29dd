"""A clip's thumbnails and sound over any stretch of time: from its ends if they reach that far, or else decoded."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from clipline.cache.store import Entry, Store
from clipline.media.clip import Clip
from clipline.media.container import Source
from clipline.media.segments import Reader
from clipline.media.sound import Sound
from clipline.media.video import Frame, Video
from clipline.ordering.cues.thumbnails import grey
from clipline.ordering.ends import SAMPLE_RATE, SECONDS, SIZE, Ends, Form, read_ends

SOUND_RATE = 4000
# A clip of up to this length is decoded once and whole, whatever part of it is wanted.
SHORT_SECONDS = 15
# Damage is noticed up to this many frames from where it shows, since frames are stored out of order.
REORDERED_FRAMES = 8


@dataclass(frozen=True, eq=False)
class Strip:
    """Frames in the order of time, as grey thumbnails."""

    seconds: np.ndarray  # when each starts
    rows: np.ndarray  # (frames, 32 × 32) bytes
    spoilt: np.ndarray  # whether damage may show in it

    def __getitem__(self, chosen: np.ndarray | slice) -> Strip:
        return Strip(self.seconds[chosen], self.rows[chosen], self.spoilt[chosen])

    def on_screen(self, seconds: np.ndarray) -> Strip:
        """The frame that is shown at each of these times."""
        return self[(np.searchsorted(self.seconds, seconds, "right") - 1).clip(0)]


@dataclass(frozen=True, eq=False)
class GreyEnds:
    """What the search for repeats keeps of a clip's ends."""

    form: Form
    digest: str
    damaged: bool
    head: Strip
    tail: Strip
    head_sound: np.ndarray
    tail_sound: np.ndarray
    frame_seconds: float

    @classmethod
    def of(cls, ends: Ends) -> GreyEnds:
        head = _undamaged(ends.head.lag_seconds, ends.head.pictures)
        tail = _undamaged((ends.last_frame_seconds - ends.tail.lag_seconds[::-1]).clip(0), ends.tail.pictures[::-1])
        sounds = _thinned(ends.head.sound), _thinned(ends.tail.sound[::-1])
        frame_seconds = _usual_step(head.seconds, ends.form.frame_seconds)
        return cls(ends.form, ends.digest, ends.damaged, head, tail, *sounds, frame_seconds)

    @property
    def has_sound(self) -> bool:
        return bool(len(self.head_sound) or len(self.tail_sound))


class Footage:
    def __init__(self, number: int, clip: Clip, seconds: float, store: Store) -> None:
        self.number, self.clip, self.seconds, self._store = number, clip, seconds, store
        self._ends: GreyEnds | None = None
        self._decoded_whole = seconds <= SHORT_SECONDS

    @property
    def ends(self) -> GreyEnds:
        """Read when first needed, which for most clips inside a run is never."""
        if self._ends is None:
            ends = GreyEnds.of(read_ends(Reader(self.clip), self._store))
            self.seconds = ends.form.seconds  # it differs from a glance's only in a damaged clip
            self._ends = ends
        return self._ends

    def strip(self, start_seconds: float, end_seconds: float) -> Strip:
        """At least the frames of this stretch."""
        ends = self.ends
        if not ends.damaged and min(end_seconds, self.seconds - SECONDS) <= max(start_seconds, SECONDS) + 1e-3:
            return _joined(ends.head[ends.head.seconds < ends.tail.seconds[0] - 1e-3], ends.tail)
        if self._decoded_whole:
            start_seconds, end_seconds = 0, self.seconds
        span = max(0, int(start_seconds)), int(min(end_seconds, self.seconds)) + 1
        return Strip(**self._store.fetch_one(self.clip, ("thumbnails", span), lambda: self._decode(*span)).arrays)

    def edges(self) -> Strip:
        return _joined(self.ends.head[:1], self.ends.tail[-1:])

    def landmarks(self, spacing_seconds: float) -> Strip:
        """Frames from all over the clip, less than this far apart. Keyframes spare decoding, if there are enough."""
        if self.seconds > 2 * SECONDS or self._ends is None:
            keys = Strip(**self._store.fetch_one(self.clip, ("keyframes",), self._decode_keyframes).arrays)
            if len(keys.seconds) and np.diff([0, *keys.seconds, self.seconds]).max() <= spacing_seconds + 1e-3:
                keys = keys[np.diff(keys.seconds // (spacing_seconds / 4), prepend=-1) > 0]
                return _joined(keys, self._ends.tail[-1:]) if self._ends else keys
            self._decoded_whole = True
        times = np.append(np.arange(0, self.seconds, spacing_seconds / 2), self.seconds)
        return self.strip(0, self.seconds).on_screen(times)

    def sound(self, start_seconds: float, end_seconds: float) -> np.ndarray:
        """The first track in mono, with silence where there is none."""
        source = Source(self.clip.path)
        sound = Sound(source, SOUND_RATE, origin_seconds=Video(source).origin_seconds, from_seconds=start_seconds)
        return sound.filled(start_seconds, end_seconds - start_seconds)

    def _decode(self, start_seconds: float, end_seconds: float) -> Entry:
        video = Reader(self.clip).video
        return _entry(video, takewhile(lambda frame: frame.start_seconds < end_seconds, video.frames(start_seconds)))

    def _decode_keyframes(self) -> Entry:
        video = Reader(self.clip).video
        # A decoder that skips frames complains of those that it misses. That is no damage.
        return Entry(_entry(video, video.keyframes()).arrays)


def _entry(video: Video, frames: Iterable[Frame]) -> Entry:
    seconds, rows, keyframes, damaged, damage = [], bytearray(), [], [], None
    for index, frame in enumerate(frames):
        seconds.append(frame.start_seconds)
        rows += grey(video.pixels(frame, SIZE, SIZE)[None]).tobytes()
        if frame.picture.key_frame:
            keyframes.append(index)
        if video.source.damage:
            damaged.append(index)
            damage, video.source.damage = video.source.damage, None  # so that the next is noticed too
    spoilt = np.zeros(len(seconds), bool)
    keyframes.append(len(seconds))
    for index in damaged:
        mended = keyframes[bisect_left(keyframes, min(index + REORDERED_FRAMES, len(seconds)))]
        spoilt[max(0, index - REORDERED_FRAMES) : mended] = True
    return Entry(vars(Strip(np.array(seconds), np.frombuffer(rows, np.uint8).reshape(-1, SIZE**2), spoilt)), damage)


def _usual_step(seconds: np.ndarray, stated: float) -> float:
    """The stated rate is exact where it is right, but a file with a variable rate may state any."""
    measured = float(np.median(np.diff(seconds))) if len(seconds) > 1 else stated
    return max(1e-3, stated if abs(measured - stated) < 1e-3 else measured)


def _undamaged(seconds: np.ndarray, pictures: np.ndarray) -> Strip:
    return Strip(seconds.astype(float), grey(pictures), np.zeros(len(seconds), bool))


def _joined(early: Strip, late: Strip) -> Strip:
    return Strip(*(np.concatenate([vars(early)[name], vars(late)[name]]) for name in vars(early)))


def _thinned(sound: np.ndarray) -> np.ndarray:
    """At `SOUND_RATE`."""
    count = len(sound) * SOUND_RATE // SAMPLE_RATE
    return np.fft.irfft(np.fft.rfft(sound), count).astype(np.float16) if count > 1 else np.zeros(0, np.float16)
