"""A sound track that is encoded afresh: without loss if any clip's is lossless, and otherwise as AAC."""

from collections.abc import Iterator, Sequence
from itertools import chain

import av
import numpy as np
from av.container import OutputContainer

from clipline.joining.part import Part, Timed
from clipline.joining.sounds import LAYOUTS, ends_of
from clipline.joining.tracks import Track
from clipline.media.sound import Sound

AAC_RATE = 48000
BITS_PER_CHANNEL = 96_000
DEEPER_THAN_24_BITS = "pcm_f", "pcm_s32", "pcm_s64"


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
            if part is parts[-1]:
                end_seconds = max(end_seconds, part.start_seconds + part.sounds[number].end_seconds)
        while (count := min(rate, round(end_seconds * rate) - position)) > 0:
            samples = sound.padded(position / rate - part.start_seconds, count / rate) if sound else None
            packed = np.zeros(count * layout.nb_channels, np.float32) if samples is None else samples.ravel()
            frame = av.AudioFrame.from_ndarray(packed[None], format="flt", layout=layout.name)
            frame.sample_rate = rate
            frame.pts = position
            position += count
            yield frame


def _add_stream(tracks: Sequence[Track], output: OutputContainer) -> av.AudioStream:
    widest = max(tracks, key=lambda track: track.channels)
    if lossless := [track for track in tracks if track.is_lossless]:
        is_deep = any(track.codec.startswith(DEEPER_THAN_24_BITS) for track in lossless)
        rate = max(track.rate for track in lossless)
        layout = LAYOUTS[widest.channels] if widest.channels <= 2 else widest.layout
        return output.add_stream("pcm_f32le" if is_deep else "pcm_s24le", rate, layout=layout)
    channels = min((count for count in LAYOUTS if count >= widest.channels), default=2)
    bit_rate = BITS_PER_CHANNEL * channels
    return output.add_stream("aac", AAC_RATE, {"aac_coder": "fast"}, layout=LAYOUTS[channels], bit_rate=bit_rate)
