"""A stretch of a joined video as a small MP4 stream, which a browser can play while the rest is being made."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import av
from av.container import OutputContainer

from clipline.joining import Part
from clipline.joining.encoding import CLOCK, shown_pictures, state_bt_709
from clipline.joining.sound_encoding import heard_sound

LONGER_SIDE_PIXELS = 720
SAMPLE_RATE = 48000
MUXER_OPTIONS = {
    "movflags": "empty_moov+default_base_moof+skip_trailer",
    "frag_duration": "100000",
    "flush_packets": "1",
}
# VP9 and FLAC need no licence, so browsers without H.264 play them. The encoder gets one thread, since more wait for
# each other by spinning, which on a busy machine takes ten times as long.
PICTURE_OPTIONS = {
    "deadline": "realtime",
    "cpu-used": "8",
    "lag-in-frames": "0",
    "qmin": "16",
    "qmax": "16",
    "b": "4M",
    "g": "30",
    "threads": "1",
}


class _Pipe:
    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def write(self, chunk: bytes) -> int:
        self.chunks.append(chunk)
        return len(chunk)

    def drained(self) -> list[bytes]:
        chunks, self.chunks = self.chunks, []
        return chunks


def media_type(*, has_sound: bool) -> str:
    return f'video/mp4; codecs="vp09.00.31.08{",flac" if has_sound else ""}"'


def stream_of(parts: Sequence[Part], start_seconds: float, end_seconds: float) -> Iterator[bytes]:
    pipe = _Pipe()
    with av.open(pipe, "w", format="mp4", container_options=MUXER_OPTIONS) as output:
        tracks = [_pictures(parts, output, start_seconds, end_seconds)]
        if any(part.tracks for part in parts):
            tracks.append(_sound(parts, output, start_seconds, end_seconds))
        for packet in heapq.merge(*tracks, key=lambda packet: packet.pts * packet.time_base):
            output.mux_one(packet)
            yield from pipe.drained()
    yield from pipe.drained()


def _pictures(
    parts: Sequence[Part], output: OutputContainer, start_seconds: float, end_seconds: float
) -> Iterator[Any]:
    largest = max(parts, key=lambda part: part.width * part.height)
    scale = min(1, LONGER_SIDE_PIXELS / max(largest.width, largest.height))
    width, height = (max(2, round(side * scale / 2) * 2) for side in (largest.width, largest.height))
    stream = output.add_stream("libvpx-vp9", largest.rate, PICTURE_OPTIONS, width=width, height=height, time_base=CLOCK)
    state_bt_709(stream.codec_context)
    margin_seconds = parts[0].frame_seconds / 4  # for rounded timestamps

    def packets() -> Iterator[Any]:
        for index, picture in enumerate(shown_pictures(parts, width, height, start_seconds + margin_seconds)):
            seconds = picture.time or 0.0
            if seconds >= end_seconds - margin_seconds:
                return
            # In a screen recording, the first and the last frame may reach far beyond the stretch.
            until_seconds = min(seconds + float(picture.duration * CLOCK), end_seconds)
            picture.pts = ticks = round((seconds - start_seconds) / CLOCK) if index else 0
            for packet in stream.encode(picture):  # the encoder holds none back
                packet.duration = max(1, round((until_seconds - start_seconds) / CLOCK) - ticks)
                yield packet

    return packets()


def _sound(parts: Sequence[Part], output: OutputContainer, start_seconds: float, end_seconds: float) -> Iterator[Any]:
    stream = output.add_stream("flac", SAMPLE_RATE, layout="stereo", format="s16")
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

    return (packet for frame in chain(frames(), [None]) for packet in stream.encode(frame))
