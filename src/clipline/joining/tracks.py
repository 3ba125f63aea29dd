"""A clip's sound and data tracks: what each is like, and when it is heard."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import av
from av.container import InputContainer
from av.stream import Discard, Stream

from clipline.joining.boxes import count_sample_entries, read_description
from clipline.joining.tags import Label
from clipline.media.container import Source, sound_tracks
from clipline.media.decoding import packets, seek
from clipline.media.encoding import is_lossless, sample_bits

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
    number: int = field(compare=False)  # among the sound tracks of its file
    label: Label = field(compare=False)
    is_lossless: bool = field(compare=False)
    is_16_bit: bool = field(compare=False)  # or fewer

    @property
    def is_deep(self) -> bool:
        """Whether it has more than 24 bits."""
        return self.codec.startswith(("pcm_f", "pcm_s32", "pcm_s64"))


@dataclass(frozen=True)
class DataTrack:
    index: int
    name: str
    description: bytes


@dataclass(frozen=True)
class SoundSpan:
    """When a track is heard, counted from the clip's first picture."""

    start_seconds: float
    end_seconds: float
    slack_seconds: float = MIN_SLACK_SECONDS
    cut_off_stamp: int | None = None  # of the last packet, if the file ends in the middle of it


def track_of(stream: av.AudioStream, number: int) -> Track:
    codec = stream.codec_context
    layout = codec.layout
    return Track(
        codec=codec.codec.canonical_name,
        rate=codec.sample_rate,
        layout=layout.name,
        channels=layout.nb_channels,
        headers=codec.extradata,
        number=number,
        label=Label.of(stream),
        is_lossless=is_lossless(stream),
        is_16_bit=sample_bits(stream) <= 16,
    )


def data_tracks_of(source: Source, container: InputContainer) -> list[DataTrack]:
    """Those that can be copied, which are the ones that an MP4 or MOV describes."""
    streams = [stream for stream in container.streams.data if not is_written_anew(stream)]
    if not streams or not container.format.name.startswith("mov"):
        return []
    with source.open_bytes() as file:
        described = [(stream, read_description(file, stream.id)) for stream in streams]
    return [DataTrack(stream.index, name_of(stream), description) for stream, description in described if description]


def changes_headers(source: Source, stream: Stream) -> bool:
    """Whether an MP4 or MOV lists several sets of them, as a joined video does."""
    if not stream.container.format.name.startswith("mov"):
        return False
    with source.open_bytes() as file:
        return count_sample_entries(file, stream.id) > 1


def is_written_anew(stream: Stream) -> bool:
    """Whether it only holds the timecode or the titles of chapters. FFmpeg marks the latter as not to be read."""
    is_timecode = "timecode" in stream.metadata and stream.frames <= 1  # Sony's readings state one too
    return stream.type == "data" and (is_timecode or stream.discard == Discard.all)


def name_of(stream: Stream) -> str:
    name = f"{stream.type} stream {stream.index}"
    codec = stream.codec_context.name if stream.codec_context else stream.metadata.get("handler_name", "").strip()
    return f"{name} ({codec})" if codec else name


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
