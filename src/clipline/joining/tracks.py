"""A clip's sound tracks: what each is like, and when it is heard."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import av

from clipline.media.container import Source, sound_tracks
from clipline.media.decoding import packets, seek

# How far before the picture's end the search for the sound's end begins.
TAIL_SECONDS = 2.0
# Sound that runs over by less than this is rounding, or what an encoder pads a clip's two ends with.
MIN_SLACK_SECONDS = 0.05
PADDING_PACKETS = 2.5
SIZED_CODECS = frozenset({"mp2", "mp3", "ac3"})


@dataclass(frozen=True)
class Track:
    codec: str
    rate: int
    layout: str
    channels: int
    headers: bytes | None


@dataclass(frozen=True)
class SoundSpan:
    """When a track is heard, counted from the clip's first picture."""

    start_seconds: float
    end_seconds: float
    slack_seconds: float = MIN_SLACK_SECONDS
    cut_off_stamp: int | None = None  # of the last packet, if the file ends in the middle of it


def track_of(stream: av.AudioStream) -> Track:
    codec = stream.codec_context
    layout = codec.layout
    return Track(codec.codec.canonical_name, codec.sample_rate, layout.name, layout.nb_channels, codec.extradata)


def read_sound_span(source: Source, number: int, origin_seconds: float, picture_end_seconds: float) -> SoundSpan:
    """Reads only the two ends of the track. Both times are on the file's own clock."""
    with source.open(for_packets=True) as container:
        stream = sound_tracks(container)[number]
        codec = stream.codec_context
        first = next(filter(_is_heard, packets(source, stream)), None)
        if first is None:
            return SoundSpan(0.0, 0.0)
        start = float(first.pts * first.time_base)
        end = _end_seconds(first)
        if picture_end_seconds - TAIL_SECONDS > end:
            end = picture_end_seconds - TAIL_SECONDS
            seek(stream, end)
        tail = deque(filter(_is_heard, packets(source, stream)), maxlen=2)
        cut_off_stamp = tail.pop().pts if tail and _ends_cut_off(list(tail), codec) else None
        if tail:
            end = _end_seconds(tail[-1])
        slack = max(MIN_SLACK_SECONDS, PADDING_PACKETS * codec.frame_size / codec.sample_rate)
    return SoundSpan(start - origin_seconds, end - origin_seconds, slack, cut_off_stamp)


def _is_heard(packet: Any) -> bool:
    return packet.pts is not None and not packet.is_discard


def _end_seconds(packet: Any) -> float:
    return float((packet.pts + (packet.duration or 0)) * packet.time_base)


def _ends_cut_off(tail: list[Any], codec: av.AudioCodecContext) -> bool:
    # In a transport stream, the mark is on the whole packets that came in one piece with the last.
    if any(packet.is_corrupt for packet in tail):
        return True
    content = bytes(tail[-1])
    try:
        # These decoders make up what is missing. Their parsers know a frame's size, and so take more than is there.
        if codec.codec.canonical_name in SIZED_CODECS:
            frames = av.CodecContext.create(codec.name, "r").parse(content * 3)
            return not frames or frames[0].size > len(content)
        codec.decode(tail[-1])
    except av.FFmpegError:
        return True
    return False
