"""Joining clips that hold only sound. No picture sets the pace, so nothing need be dropped or added to keep in step."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from av.container import OutputContainer

from clipline.joining import sounds
from clipline.joining.bridges import Placed
from clipline.joining.part import CannotCopy, Packet, Part, Timed
from clipline.joining.tracks import TAIL_SECONDS, Track
from clipline.media.container import sound_tracks
from clipline.media.decoding import packets, seek
from clipline.media.sound import Sound

# An order gives an overlap to about a blank frame. So far around that, the very sample is sought.
SEARCH_SECONDS = 0.03
COMPARED_SECONDS = 0.5
MIN_COSINE = 0.8


def copied(parts: Sequence[Part], number: int, output: OutputContainer) -> Iterator[Timed]:
    """All packets end to end, if nothing lies between them that should not be heard."""
    if output.format.name == "flac":
        raise CannotCopy("sound", "a FLAC file numbers its own frames; nothing was lost")
    if obstacle := _obstacle(parts, number):
        if all(track.codec == "aac" for part in parts for track in part.tracks.values()):
            return sounds.copied(parts, number, output)  # which mends each join with a few new packets
        raise CannotCopy("sound", obstacle)
    track, stream = sounds.add_copy(parts, number, output)
    return sounds.stamped(_end_to_end(parts, number, track), stream, track.rate)


def exact_cut_seconds(before: Part, part: Part) -> float:
    """Where in `before` the sound of `part` starts. The stated place stays unless the waveforms show a better one."""
    rate = before.tracks[0].rate
    seconds = min(COMPARED_SECONDS, before.clip_seconds - before.picture_seconds - SEARCH_SECONDS)
    if seconds < SEARCH_SECONDS:
        return before.picture_seconds
    start = round(max(0, before.picture_seconds - SEARCH_SECONDS) * rate) / rate
    around = _samples(before, rate, start, seconds + 2 * SEARCH_SECONDS)
    opening = _samples(part, rate, 0, seconds)
    products = np.correlate(around, opening)
    powers = np.convolve(around**2, np.ones(len(opening)), "valid")
    cosines = products / np.sqrt(powers * (opening @ opening) + 1e-20)
    return start + int(cosines.argmax()) / rate if cosines.max() > MIN_COSINE else before.picture_seconds


def _samples(part: Part, rate: int, start_seconds: float, seconds: float) -> np.ndarray:
    sound = Sound(part.source, rate, origin_seconds=part.origin_seconds, from_seconds=start_seconds)
    return sound.filled(start_seconds, seconds).astype(float)


def _obstacle(parts: Sequence[Part], number: int) -> str | None:
    if any(number not in part.tracks for part in parts):
        return "some clips lack it"
    if any(part.trimmed or part.waiting_seconds for part in parts):
        return "it is cut or held open at a join"
    if any(_is_padded(before, number) or _starts_hidden(part, number) for before, part in pairwise(parts)):
        return "the clips were encoded one by one, and a copy would drop out at each join"
    return None


def _is_padded(part: Part, number: int) -> bool:
    """Whether an encoder filled up its last packet."""
    end_seconds = part.origin_seconds + part.sounds[number].end_seconds
    for last in deque(_packets(part, number, end_seconds - TAIL_SECONDS), maxlen=1):
        skipped = bytes(last.get_sidedata("skip_samples")) if last.has_sidedata("skip_samples") else b""
        if any(skipped[4:8]):  # the samples to skip at its end
            return True
    return False


def _starts_hidden(part: Part, number: int) -> bool:
    first = next(_packets(part, number), None)
    return first is not None and first.is_discard


def _packets(part: Part, number: int, from_seconds: float = 0.0) -> Iterator[Packet]:
    with part.source.open(for_packets=True) as container:
        stream = sound_tracks(container)[part.tracks[number].number]
        if from_seconds > max(0, part.origin_seconds):
            seek(stream, from_seconds)
        yield from packets(part.source, stream)


def _end_to_end(parts: Sequence[Part], number: int, track: Track) -> Iterator[Placed]:
    position = None
    for part in parts:
        for packet in _packets(part, number):
            if position is None:  # below 0 for the encoder's run-up, which the container hides
                position = min(
                    0, round((float((packet.pts or 0) * packet.time_base) - part.origin_seconds) * track.rate)
                )
            samples = sounds.samples_in(packet, track)
            if packet.pts is None or packet.pts != part.sounds[number].cut_off_stamp:
                yield Placed(packet, position, samples)
                position += samples
