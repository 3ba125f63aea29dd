"""A picture and its sound as one Matroska file, for WebM chunks, which cannot be spliced as bytes."""

import heapq
import io
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import av

from clipline.errors import ClipError
from clipline.media.matching import opened
from clipline.media.pairing import Piece
from clipline.media.spliced import file_state

MAX_BYTES = 128 << 20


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
    options = {"fflags": "+bitexact", "avoid_negative_ts": "disabled"}
    try:
        with ExitStack() as inputs, av.open(file, "w", format="matroska", container_options=options) as output:
            copies = []
            for track in tracks:
                container = inputs.enter_context(opened(track[0].header, [segment.fragment for segment in track]))
                copies.append(_copied(container.streams[0], output))
            output.mux(list(heapq.merge(*copies, key=lambda packet: packet.pts * packet.time_base)))
    except (av.FFmpegError, ValueError) as error:
        raise ClipError(path, "it or its sound is damaged; copy the stream again, or leave it out") from error
    return file.getvalue()


def _copied(stream: Any, output: Any) -> list[Any]:
    copy = output.add_stream_from_template(stream, opaque=True)
    copy.metadata.update(stream.metadata)
    packets = [packet for packet in stream.container.demux(stream) if packet.size and packet.pts is not None]
    for packet in packets:
        packet.stream = copy
    return packets
