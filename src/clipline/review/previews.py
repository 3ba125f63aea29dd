"""The seconds around a join as a small video. The code that writes joined videos decides what is in it."""

import heapq
import io
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import VideoReformatter

from clipline.cache.store import Entry, Store
from clipline.export.cuts import Cut, seconds_of
from clipline.export.parts import parts_of
from clipline.export.runs import runs_of
from clipline.files.digests import digest
from clipline.joining import Part
from clipline.joining.encoding import CLOCK, shown_pictures
from clipline.joining.sound_encoding import heard_sound
from clipline.media.clip import Clip
from clipline.ordering import Join
from clipline.work import ahead

SIDE_SECONDS = 2.0
LONGER_SIDE_PIXELS = 640
SAMPLE_RATE = 48000
# VP8 and Opus play in every browser, which H.264 does not. The encoder gets one thread, since more wait for each
# other by spinning, which on a busy machine takes ten times as long.
PICTURE_OPTIONS = {"deadline": "realtime", "cpu-used": "-12", "qmin": "12", "qmax": "12", "b": "4M", "threads": "1"}
VERSION = 1


class Previews:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._making: dict[str, threading.Lock] = {}

    def of(self, join: Join) -> bytes:
        """A WebM file. One that is being made ahead is waited for, and not made twice."""
        settings = "preview", VERSION, Clip(join.after).content_key(), join.overlap_seconds
        with self._making.setdefault(digest(join.before, settings), threading.Lock()):
            entry = self._store.fetch_one(Clip(join.before), settings, lambda: _entry(join))
        return entry.arrays["video"].tobytes()


def _entry(join: Join) -> Entry:
    cuts = [Cut(join.before, seconds_of(join.before), None), Cut(join.after, seconds_of(join.after), join)]
    runs = runs_of(cuts)
    parts = parts_of(runs)
    seam_seconds = parts[-1].start_seconds + runs[-1].offsets_seconds[-1]  # the two may be stretches of one stream
    start_seconds = max(0.0, seam_seconds - SIDE_SECONDS)
    return Entry({"video": np.frombuffer(_video(parts, start_seconds, seam_seconds + SIDE_SECONDS), np.uint8)})


def _video(parts: Sequence[Part], start_seconds: float, end_seconds: float) -> bytes:
    file = io.BytesIO()
    with av.open(file, "w", format="webm") as output:
        tracks = [_pictures(parts, output, start_seconds, end_seconds)]
        if any(part.tracks for part in parts):
            tracks.append(_sound(parts, output, start_seconds, end_seconds))
        for packet in heapq.merge(*tracks, key=lambda packet: packet.pts * packet.time_base):
            output.mux_one(packet)
    return file.getvalue()


def _pictures(
    parts: Sequence[Part], output: OutputContainer, start_seconds: float, end_seconds: float
) -> Iterator[Any]:
    largest = max(parts, key=lambda part: part.width * part.height)
    scale = min(1, LONGER_SIDE_PIXELS / max(largest.width, largest.height))
    width, height = (max(2, round(side * scale / 2) * 2) for side in (largest.width, largest.height))
    stream = output.add_stream("libvpx", largest.rate, PICTURE_OPTIONS, width=width, height=height, time_base=CLOCK)
    margin = parts[0].frame_seconds / 4  # for rounded timestamps
    colours = VideoReformatter()  # VP8 knows only those of BT.601

    def pictures() -> Iterator[av.VideoFrame]:
        shown = shown_pictures(parts, width, height, start_seconds - margin)
        for picture in takewhile(lambda picture: picture.time < end_seconds - margin, shown):
            picture.pts = max(0, round((picture.time - start_seconds) / CLOCK))
            yield colours.reformat(picture, src_colorspace="ITU709", dst_colorspace="ITU601", threads=1)

    return _encoded(stream, ahead(pictures(), 8))


def _sound(parts: Sequence[Part], output: OutputContainer, start_seconds: float, end_seconds: float) -> Iterator[Any]:
    stream = output.add_stream("libopus", SAMPLE_RATE, {"compression_level": "0"}, layout="stereo", bit_rate=128_000)
    first_track = min(number for part in parts for number in part.tracks)

    def frames() -> Iterator[av.AudioFrame]:
        heard = heard_sound(parts, first_track, SAMPLE_RATE, stream.layout, start_seconds)
        position = 0
        for frame in heard:
            count = min(frame.samples, round((end_seconds - start_seconds) * SAMPLE_RATE) - position)
            if count <= 0:
                return
            kept = av.AudioFrame.from_ndarray(frame.to_ndarray()[:, : 2 * count], format="flt", layout="stereo")
            kept.sample_rate = SAMPLE_RATE
            kept.pts = position
            position += count
            yield kept

    return _encoded(stream, frames())


def _encoded(stream: Any, frames: Iterable[Any]) -> Iterator[Any]:
    return (packet for frame in chain(frames, [None]) for packet in stream.encode(frame))
