"""What a file holds, told without decoding it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import av

from clipline.files.digests import content_digest, digest
from clipline.media.companions import with_companions
from clipline.media.container import Source, moving_pictures, sound_tracks


@dataclass(frozen=True)
class Encoding:
    pictures: int  # how many streams of them
    channels: int  # of all sound tracks
    streams: int  # of any kind
    bit_rate: float  # of the main picture if the file states it, or else of all


def encoding_of(path: Path) -> Encoding:
    with (source := Source(path)).open() as container:
        channels = sum(track.codec_context.layout.nb_channels for track in sound_tracks(container))
        main = source.main_stream(container)
        bit_rate = main.codec_context.bit_rate or container.bit_rate or 0
        if isinstance(main, av.AudioStream) and is_lossless(main):  # it is worth as much as if it were not packed
            bit_rate = main.codec_context.sample_rate * sample_bits(main) * channels
        return Encoding(len(moving_pictures(container)), channels, len(container.streams), bit_rate)


def is_lossless(sound: av.AudioStream) -> bool:
    codec = sound.codec_context
    return (codec.codec.lossless and not codec.codec.lossy) or codec.profile == "DTS-HD MA"


def sample_bits(sound: av.AudioStream) -> int:
    """As they are decoded. The most that is usual, if the file does not say."""
    form = sound.codec_context.format
    return form.bits if form else 32


def packets_digest(path: Path) -> str:
    """Equal for files with the same pictures and sound at the same times, whatever their tags."""
    with Source(path).open() as container:
        streams = [*moving_pictures(container), *sound_tracks(container)]
        hashes = {stream.index: hashlib.sha256() for stream in streams}
        try:
            for packet in container.demux(*streams):
                milliseconds = None if packet.pts is None else round(1000 * packet.pts * packet.time_base)
                hashes[packet.stream_index].update(f"{milliseconds} ".encode() + bytes(packet))
        except av.FFmpegError:
            return digest([content_digest(file) for file in with_companions([path])])
    return digest([hashed.digest() for hashed in hashes.values()])
