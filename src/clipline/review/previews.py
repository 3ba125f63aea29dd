"""The seconds around a join, from the store or as they are made. The code that joins videos decides what is in them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import av
import numpy as np

from clipline.cache.store import Entry, Store
from clipline.errors import CliplineError, explained, warn
from clipline.export.cuts import Cut, seconds_of
from clipline.export.parts import parts_of
from clipline.export.runs import runs_of
from clipline.files.digests import digest
from clipline.media.clip import Clip
from clipline.ordering import Join
from clipline.review.streaming import stream_of

SIDE_SECONDS = 2.0
VERSION = 3


@dataclass(frozen=True)
class Preview:
    seam_seconds: float
    seconds: float
    has_sound: bool
    chunks: Iterable[bytes]  # of an MP4 file


def preview_of(join: Join, store: Store) -> Preview:
    if entry := store.get(_key(join)):
        seam_seconds, seconds, has_sound = entry.arrays["facts"].tolist()
        return Preview(seam_seconds, seconds, bool(has_sound), [entry.arrays["video"].tobytes()])
    made = _made(join)
    return Preview(made.seam_seconds, made.seconds, made.has_sound, _storing(made, join, store))


def _key(join: Join) -> str:
    contents = Clip(join.before).content_key(), Clip(join.after).content_key()
    return digest("preview", VERSION, contents, join.overlap_seconds)


def _made(join: Join) -> Preview:
    runs = runs_of([Cut(join.before, seconds_of(join.before), None), Cut(join.after, seconds_of(join.after), join)])
    parts = parts_of(runs)
    seam = parts[-1].start_seconds + runs[-1].offsets_seconds[-1]  # the two may be stretches of one stream
    start = max(0.0, seam - SIDE_SECONDS)
    end = min(seam + SIDE_SECONDS, parts[-1].start_seconds + parts[-1].seconds)
    has_sound = any(part.tracks for part in parts)
    return Preview(seam - start, end - start, has_sound, stream_of(parts, start, end))


def _storing(preview: Preview, join: Join, store: Store) -> Iterator[bytes]:
    """A preview that the page gives up on is neither finished nor stored."""
    video = bytearray()
    try:
        key = _key(join)
        for chunk in preview.chunks:
            video += chunk
            yield chunk
        if key == _key(join):  # not if a clip changed while it was read
            facts = np.array([preview.seam_seconds, preview.seconds, preview.has_sound])
            store.put(key, Entry({"video": np.frombuffer(video, np.uint8), "facts": facts}))
    except (CliplineError, OSError, av.FFmpegError) as error:
        warn(explained(error))  # it is too late to refuse the request, and the page sees that the video stops short
