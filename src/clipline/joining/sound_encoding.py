"""A sound track that is encoded afresh: without loss if any clip's is lossless, and otherwise mostly as AAC."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import av
import numpy as np
from av.container import OutputContainer

from clipline.joining.part import Part, Timed
from clipline.joining.sounds import LAYOUTS, ends_of
from clipline.joining.tracks import Track
from clipline.media.sound import Sound

RATE = 48000
BITS_PER_CHANNEL = 96_000
# For the files that hold only one codec, by their muxer.
OWN_ENCODERS = {"mp3": "libmp3lame", "opus": "libopus"}
MP3_RATES = 32000, 44100, 48000


def encoded(parts: Sequence[Part], number: int, output: OutputContainer) -> Iterator[Timed]:
    stream = _add_stream([part.tracks[number] for part in parts if number in part.tracks], output)
    heard = heard_sound(parts, number, stream.codec_context.sample_rate, stream.codec_context.layout)
    made = (packet for frame in chain(heard, [None]) for packet in stream.encode(frame))
    return ((float((packet.dts or 0) * packet.time_base), packet) for packet in made)


def heard_sound(
    parts: Sequence[Part], number: int, rate: int, layout: av.AudioLayout, from_seconds: float = 0.0
) -> Iterator[av.AudioFrame]:
    """A track of the joined video from this time on, with silence in its holes."""
    position = round(from_seconds * rate)
    for part, end_seconds in zip(parts, ends_of(parts, number), strict=True):
        sound = None
        if track := part.tracks.get(number):
            sound = Sound(
                part.source,
                rate,
                origin_seconds=part.origin_seconds,
                from_seconds=max(0.0, from_seconds - part.start_seconds),
                layout=layout.name,
                track=track.number,
            )
            if part is parts[-1] and part.has_picture:  # the length of sound alone is exact already
                end_seconds = max(end_seconds, part.start_seconds + part.sounds[number].end_seconds)
        while (count := min(rate, round(end_seconds * rate) - position)) > 0:
            samples = sound.padded(position / rate - part.start_seconds, count / rate) if sound else None
            packed = np.zeros(count * layout.nb_channels, np.float32) if samples is None else samples.ravel()
            frame = av.AudioFrame.from_ndarray(packed[None], format="flt", layout=layout.name)
            frame.sample_rate = rate
            frame.pts = position
            position += count
            yield frame


def _add_stream(tracks: Sequence[Track], output: OutputContainer) -> Any:
    widest = max(tracks, key=lambda track: track.channels)
    muxer = output.format.name
    if (lossless := [track for track in tracks if track.is_lossless]) or muxer == "wav":
        rate = max(track.rate for track in lossless or tracks)
        layout = LAYOUTS[widest.channels] if widest.channels <= 2 else widest.layout
        if muxer == "flac":
            is_16_bit = all(track.is_16_bit for track in lossless)
            return output.add_stream("flac", rate, layout=layout, format="s16" if is_16_bit else "s32")
        return output.add_stream(_pcm_codec(tracks, muxer), rate, layout=layout)
    channels = min((count for count in LAYOUTS if count >= widest.channels), default=2)
    bit_rate = BITS_PER_CHANNEL * channels
    rate = widest.rate if muxer == "mp3" and widest.rate in MP3_RATES else RATE
    options = {} if muxer in OWN_ENCODERS else {"aac_coder": "fast"}
    return output.add_stream(OWN_ENCODERS.get(muxer, "aac"), rate, options, layout=LAYOUTS[channels], bit_rate=bit_rate)


def _pcm_codec(tracks: Sequence[Track], muxer: str) -> str:
    if any(track.is_deep for track in tracks):
        return "pcm_f32le"
    return "pcm_s16le" if muxer == "wav" and all(track.is_16_bit for track in tracks) else "pcm_s24le"
