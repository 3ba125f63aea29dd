"""A sound track of a joined video. It has no holes, since many players and editors would close them and drift."""

import math
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import OutputContainer

from clipline.joining.bridges import Placed, bridged
from clipline.joining.part import CannotCopy, Packet, Part, Timed
from clipline.joining.tracks import Track
from clipline.media.container import sound_tracks
from clipline.media.decoding import packets

# Copied sound moves by whole packets, so it may stand this far from where it belongs.
MAX_SLIP_SECONDS = 0.033
MAX_LACKING_SECONDS = 0.25
# Encoders whose silence can stand between another encoder's packets.
SILENCERS = {"aac": "aac", "mp3": "libmp3lame", "mp2": "mp2", "ac3": "ac3", "eac3": "eac3", "opus": "libopus"}
AAC_LC = 2  # in the first five bits of its headers
PCM_SAMPLES = 64
PCM_CODEC = re.compile(r"pcm_[sf](\d+)[lb]e")
LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}


class Due(NamedTuple):
    """A stored packet and its place in the joined track. Without a packet, silence is due up to there."""

    part: Part
    sample: float
    samples: int
    packet: Packet | None
    opening: bool  # whether it lies at the start of its part
    beyond: bool = False  # whether it is the first that is cut off its part


def copied(parts: Sequence[Part], number: int, output: OutputContainer) -> Iterator[Timed]:
    """In step with the parts' places."""
    track, stream = add_copy(parts, number, output)
    return stamped(bridged(_placed(parts, number, track), track, number), stream, track.rate)


def add_copy(parts: Sequence[Part], number: int, output: OutputContainer) -> tuple[Track, av.AudioStream]:
    having = [part for part in parts if number in part.tracks]
    track = having[0].tracks[number]
    if any(part.tracks[number] != track for part in having):
        raise CannotCopy("sound", "the clips differ in its codec, rate or channels")
    with having[0].source.open() as container:
        try:
            stream = output.add_stream_from_template(sound_tracks(container)[track.number])
        except ValueError:
            raise CannotCopy("sound", f"the container cannot hold {track.codec}") from None
    stream.time_base = Fraction(1, track.rate)
    return track, stream


def stamped(placed: Iterator[Placed], stream: av.AudioStream, rate: int) -> Iterator[Timed]:
    clock = Fraction(1, rate)
    for item in placed:
        if item.used:
            packet = item.packet
            packet.stream = stream
            packet.time_base = clock
            packet.pts = item.position
            packet.dts = item.position
            packet.duration = item.samples
            yield (item.position + item.samples) / rate, packet


def samples_in(packet: Packet, track: Track) -> int:
    """A clip's last packet states less than it decodes to, and Matroska rounds what any states."""
    if sample_bytes := _pcm_sample_bytes(track):
        return packet.size // sample_bytes
    stream: Any = packet.stream
    return stream.codec_context.frame_size or round((packet.duration or 0) * packet.time_base * track.rate)


def _placed(parts: Sequence[Part], number: int, track: Track) -> Iterator[Placed]:
    rate = track.rate
    position = 0  # in samples
    silence = None
    for part, due, samples, packet, opening, beyond in _stored(parts, number, rate):
        if packet and beyond:
            yield Placed(packet, position, samples, part, due, used=False)
            continue
        slip = min(samples / 2, MAX_SLIP_SECONDS * rate) if opening else MAX_SLIP_SECONDS * rate
        if position == 0 and -samples <= due < 0 and opening and packet:
            position = round(due)  # the encoder's run-up, which the container hides
        while due > position + slip:
            silence = silence or _silence(track)
            yield Placed(av.Packet(silence[0]), position, silence[1])
            position += silence[1]
            if position > due + MAX_SLIP_SECONDS * rate:
                raise CannotCopy("sound", "its packets are too long to keep it in step")
        if packet:
            used = due >= position - slip
            yield Placed(packet, position, samples, part, due, used)
            if used:
                position += samples


def ends_of(parts: Sequence[Part], number: int) -> list[float]:
    """Until when each part is heard. A splitter may leave the sound around a cut in either of the two files."""
    ends = []
    for before, part in pairwise(parts):
        opening = part.start_seconds + (part.sounds[number].start_seconds if number in part.sounds else 0.0)
        ending = before.start_seconds + (before.sounds[number].end_seconds if number in before.sounds else 0.0)
        ends.append(max(opening, min(ending, part.start_seconds)))
    last = parts[-1]
    return [*ends, last.start_seconds + last.seconds]


def _stored(parts: Sequence[Part], number: int, rate: int) -> Iterator[Due]:
    heard_to = math.inf  # the sample at which the sound of the part before ends
    for part, end_seconds in zip(parts, ends_of(parts, number), strict=True):
        if number not in part.tracks:
            yield Due(part, end_seconds * rate, 0, None, opening=False)
            heard_to = math.inf
            continue
        span = part.sounds[number]
        # Where the next part's sound starts after this one's has ended, there is nothing to cut.
        is_cut = part is not parts[-1] and part.start_seconds + span.end_seconds > end_seconds
        with part.source.open(for_packets=True) as container:
            stream = sound_tracks(container)[part.tracks[number].number]
            scale = float(stream.time_base * rate)
            shift = (part.start_seconds - part.origin_seconds) * rate
            opened = (part.start_seconds + max(0, span.start_seconds)) * rate
            for packet in packets(part.source, stream):
                samples = samples_in(packet, part.tracks[number])
                if packet.pts is None or not samples:
                    raise CannotCopy("sound", f"{part.source.path} has no timestamps")
                due = packet.pts * scale + shift
                if is_cut and due + samples / 2 > end_seconds * rate:
                    yield Due(part, due, samples, packet, opening=False, beyond=True)
                    break
                # An edit list may hide much. Only the run-up that the decoder needs is kept of that.
                is_hidden = packet.is_discard and abs(due + samples - opened) > samples
                # A splitter may also hide the sound that the clip before lacks.
                is_lacking = due + samples / 2 > max(heard_to, opened - MAX_LACKING_SECONDS * rate) and due < opened
                if (is_lacking or not is_hidden) and packet.pts != span.cut_off_stamp:
                    yield Due(part, due, samples, packet, opening=due < opened + 2 * samples)
        heard_to = math.inf if part.waiting_seconds else (part.start_seconds + span.end_seconds) * rate


def _pcm_sample_bytes(track: Track) -> int | None:
    pcm = PCM_CODEC.fullmatch(track.codec)
    return track.channels * int(pcm[1]) // 8 if pcm else None


def _silence(track: Track) -> tuple[bytes, int]:
    if sample_bytes := _pcm_sample_bytes(track):
        return bytes(PCM_SAMPLES * sample_bytes), PCM_SAMPLES
    if track.codec not in SILENCERS or (track.codec == "aac" and (track.headers or b"\0")[0] >> 3 != AAC_LC):
        raise CannotCopy("sound", f"its holes cannot be filled in {track.codec}")
    codec: Any = av.CodecContext.create(SILENCERS[track.codec], "w")
    codec.sample_rate = track.rate
    codec.format = codec.codec.audio_formats[0]
    codec.layout = LAYOUTS.get(track.channels, track.layout) if track.channels <= 2 else track.layout
    if track.codec == "mp3":
        codec.options = {"reservoir": "0"}  # or a packet would lean on those before it
    codec.open()
    frame = av.AudioFrame.from_ndarray(np.zeros((1, track.rate * track.channels), np.float32), "flt", codec.layout.name)
    frame.sample_rate = track.rate
    made = [*codec.encode(frame), *codec.encode(None)]
    return bytes(made[3]), codec.frame_size  # the first few hold the encoder's run-up
