"""Where a segment of a stream lies on that stream's clock. Nothing is decoded to learn it."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import av

from clipline.errors import ClipError
from clipline.media.clocks import MPEG_WRAP_SECONDS, TS_SYNC_BYTE
from clipline.media.companions import piece_of
from clipline.media.spliced import Extent, file_state

MAX_SEGMENT_BYTES = 64 << 20
MAX_STEP_SECONDS = 1.0  # from one picture to the next; a longer one may be a leap of the clock
TOUCHING_SECONDS = 0.002
QUICK_OPENING = {"analyzeduration": "700000", "fpsprobesize": "0", "skip_estimate_duration_from_pts": "1"}

Span = tuple[float, float]


@dataclass(frozen=True)
class Timing:
    headers: Hashable  # equal for segments that are encoded alike
    shown: Span
    stored: tuple[Span, ...] = ()  # when each track of a transport stream is decoded

    @property
    def seconds(self) -> float:
        return round(self.shown[1] - self.shown[0], 6)

    def runs_into(self, after: Timing) -> bool:
        """Whether every track goes on without a break, so that the two files can be read as one."""
        spans = zip((self.shown, *self.stored), (after.shown, *after.stored), strict=False)
        return self.headers == after.headers and all(_touch(ending[1], opening[0]) for ending, opening in spans)


def timing_of(path: Path) -> Timing | None:
    """For a fragment of an MP4, or a whole and regular segment of a transport stream. Other files have none."""
    with suppress(ClipError, OSError, av.FFmpegError):
        if piece := piece_of(path):
            segment = piece.segment
            is_timed = segment.has_picture and segment.end_seconds > segment.start_seconds and not piece.fault
            return Timing(segment.header, (segment.start_seconds, segment.end_seconds)) if is_timed else None
        if path.is_file():
            return _of_transport_stream(path, file_state(path))
    return None


def is_steady(paths: Sequence[Path]) -> bool:
    """Whether these are segments that each run into the next."""
    timings = map(timing_of, paths)
    return all(before and after and before.runs_into(after) for before, after in pairwise(timings))


@lru_cache(maxsize=1 << 14)
def _of_transport_stream(path: Path, _state: object) -> Timing | None:
    file = Extent.whole(path)
    if len(file) > MAX_SEGMENT_BYTES or len(file) % 188 or file[:1] != TS_SYNC_BYTE:
        return None
    with av.open(path, format="mpegts", options={"skip_frame": "all"}, container_options=dict(QUICK_OPENING)) as ts:
        if len(ts.streams.video) != 1 or ts.streams.subtitles:
            return None
        streams = [*ts.streams.video, *ts.streams.audio]
        headers = tuple(map(_headers_of, streams))
        tracks: dict[int, list[Any]] = {stream.index: [] for stream in streams}
        for packet in ts.demux(*streams):
            if packet.size:
                tracks[packet.stream_index].append(packet)
        if not all(map(_is_regular, tracks.values())):
            return None
        pictures = tracks[streams[0].index]
        stored = tuple(map(_stored_span, tracks.values()))
    first = min(picture.pts for picture in pictures)
    if not pictures[0].is_keyframe or pictures[0].pts != first:
        return None
    start, end = stored[0]
    return Timing(headers, (first / 90000, first / 90000 + end - start), stored)


def _headers_of(stream: Any) -> Hashable:
    if not (codec := stream.codec_context):
        return stream.id
    form = (codec.width, codec.height) if stream.type == "video" else (codec.sample_rate, codec.layout.name)
    return stream.id, codec.name, codec.extradata, form, stream.language


def _is_regular(packets: list[Any]) -> bool:
    if len(packets) < 2 or any(packet.is_corrupt or packet.dts is None or packet.pts is None for packet in packets):
        return False
    return all(0 < after.dts - before.dts <= 90000 * MAX_STEP_SECONDS for before, after in pairwise(packets))


def _stored_span(packets: list[Any]) -> Span:
    last_step = packets[-1].dts - packets[-2].dts
    return packets[0].dts / 90000, (packets[-1].dts + last_step) / 90000


def _touch(end_seconds: float, start_seconds: float) -> bool:
    return (start_seconds - end_seconds + TOUCHING_SECONDS) % MPEG_WRAP_SECONDS < 2 * TOUCHING_SECONDS
