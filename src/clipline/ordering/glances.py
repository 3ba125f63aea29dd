"""A clip's first and last few frames. They settle most touching joins, for a fraction of what its ends cost."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from clipline.cache.store import Entry, Store
from clipline.files.digests import array_digest, digest
from clipline.media.clip import Clip
from clipline.media.container import Source
from clipline.media.video import Frame, Video
from clipline.ordering.cues.thumbnails import grey
from clipline.ordering.ends import SIZE, Form

FRAMES = 5
VERSION = 2


@dataclass(frozen=True, eq=False)
class Glance:
    """Rows of grey thumbnails, from the edge inward. A damaged clip has none."""

    head: np.ndarray
    tail: np.ndarray
    form: Form  # with any black bars, since finding them takes frames from all over the clip
    has_picture: bool
    digest: str

    @classmethod
    def unseen(cls, form: Form, known_by: object) -> Glance:
        """Of a clip whose edges need no look."""
        nothing = np.zeros((0, SIZE**2), np.uint8)
        return cls(nothing, nothing, form, has_picture=True, digest=digest(known_by))

    @property
    def is_whole(self) -> bool:
        return len(self.head) == len(self.tail) == FRAMES


def read_glance(clip: Clip, store: Store) -> Glance:
    arrays = store.fetch_one(clip, ("glance", VERSION), lambda: _decode(clip)).arrays
    head, tail, form = arrays["head"], arrays["tail"], arrays["form"]
    return Glance(head, tail, Form(*form.tolist()), bool(arrays["has_picture"]), array_digest(head, tail, form))


def _decode(clip: Clip) -> Entry:
    video = Video(Source(clip.path), hurried=True)

    def row(frame: Frame) -> np.ndarray:
        return grey(video.pixels(frame, SIZE, SIZE)[None])[0]

    head = np.stack([row(frame) for frame in islice(video.frames(), FRAMES)])
    last = video.last_frames(FRAMES)
    tail = np.stack([row(frame) for frame in reversed(last)])
    if video.source.damage:  # it is reported when the clip's ends are read
        head = tail = head[:0]
    form = Form.of(video, last[-1].end_seconds)
    return Entry({"head": head, "tail": tail, "form": form, "has_picture": np.array(video.has_picture)})
