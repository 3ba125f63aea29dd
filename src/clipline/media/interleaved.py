"""A picture and its sound as one file, for WebM chunks and transport streams, which cannot be spliced as bytes."""

import heapq
import io
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import av

from clipline.errors import ClipError
from clipline.media.matching import first_stream, opened
from clipline.media.pairing import Piece
from clipline.media.spliced import file_state

MAX_BYTES = 128 << 20
# With these, every packet keeps its time.
OPTIONS = {"fflags": "+bitexact", "avoid_negative_ts": "disabled"}
MUXER_OPTIONS = {"matroska": OPTIONS, "mpegts": OPTIONS | {"mpegts_copyts": "1", "pes_payload_size": "0"}}


@dataclass(frozen=True)
class Interleaved:
    """It reads like bytes. Only the last few are kept in memory, since a video may have thousands."""

    piece: Piece

    def __len__(self) -> int:
        return len(self[:])

    def __getitem__(self, part: slice) -> bytes:
        return _content(self.piece, self._states)[part]

    @cached_property
    def _states(self) -> object:
        return tuple(map(file_state, [self.piece.segment.fragment.path, *self.piece.companions]))


@lru_cache(maxsize=8)
def _content(piece: Piece, _states: object) -> bytes:
    path = piece.segment.fragment.path
    tracks = [(piece.segment,), *piece.tracks]
    if sum(segment.size_bytes for track in tracks for segment in track) > MAX_BYTES:
        raise ClipError(path, "with its sound it is past the limit of 128 MB for a chunk; merge the two with ffmpeg")
    file = io.BytesIO()
    muxer = "matroska" if piece.segment.fragment.needs_header else "mpegts"
    options = dict(MUXER_OPTIONS[muxer])
    try:
        with ExitStack() as inputs, av.open(file, "w", format=muxer, container_options=options) as output:
            copies = []
            for track in tracks:
                container = inputs.enter_context(opened(track[0].header, [segment.fragment for segment in track]))
                packets = _copied(first_stream(container), output, track[0].fragment.shift_seconds)
                copies.append(packets if track[0].has_picture else _within(packets, *piece.heard_seconds))
            output.mux(list(heapq.merge(*copies, key=_seconds)))
    except (av.FFmpegError, ValueError) as error:
        raise ClipError(path, "it or its sound is damaged; copy the stream again, or leave it out") from error
    return file.getvalue()


def _copied(stream: Any, output: Any, shift_seconds: float) -> list[Any]:
    copy = output.add_stream_from_template(stream, opaque=True)
    copy.metadata.update(stream.metadata)
    packets = [packet for packet in stream.container.demux(stream) if packet.size and packet.pts is not None]
    for packet in packets:
        packet.stream = copy
        if shift_seconds:
            packet.pts = packet.dts = packet.pts + round(shift_seconds / packet.time_base)
    return packets


def _within(packets: list[Any], start_seconds: float, end_seconds: float) -> list[Any]:
    # By their middles, since a start may lie right on the border, and be rounded to either side.
    middles = (_seconds(packet) + float((packet.duration or 0) * packet.time_base) / 2 for packet in packets)
    return [packet for packet, middle in zip(packets, middles, strict=True) if start_seconds <= middle < end_seconds]


def _seconds(packet: Any) -> float:
    return float((packet.pts if packet.dts is None else packet.dts) * packet.time_base)
