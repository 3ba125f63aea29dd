"""Sorting segments of sound into streams: one for each language, each in its best quality."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise, product

import av
import numpy as np

from clipline.files.digests import content_digest
from clipline.media.boxes import without_language
from clipline.media.matching import SLACK_SECONDS, Segment, first_frames, opened
from clipline.media.samples import channels_of

COMPARED_PACKETS = 1000
BLOCK_SAMPLES = 8192
# In every block, two qualities of one sound differ by no more than this share of its power.
MAX_NOISE_SHARE = 0.25
# A block counts as having at least this share of the segment's power, since encoders spend little on quiet ones.
QUIET_SHARE = 0.02
SILENT_POWER = 1e-8
EDGE_SAMPLES = 4096


@dataclass(frozen=True, eq=False)
class SoundStream:
    segments: list[Segment]  # in order of time
    is_guessed: bool = False  # whether only their sound told its segments from those of another stream

    @property
    def overlaps_itself(self) -> bool:
        steps = pairwise(self.segments)
        return any(after.start_seconds < before.end_seconds - SLACK_SECONDS for before, after in steps)


def by_stream(segments: Sequence[Segment]) -> list[list[Segment]]:
    """Those of each folder and header, in order of time."""
    streams = defaultdict(list)
    for segment in sorted(segments, key=lambda segment: segment.start_seconds):
        streams[segment.fragment.path.parent, segment.header].append(segment)
    return list(streams.values())


def sound_streams(sounds: Sequence[Segment]) -> list[SoundStream]:
    """The one with the highest bit rate comes first."""
    found = [stream for segments in by_stream(sounds) for stream in _untangled(segments)]
    kept: list[SoundStream] = []
    for stream in sorted(found, key=lambda stream: _richest_first(stream.segments)):
        if rest := _not_in(kept, stream.segments):
            kept.append(replace(stream, segments=rest))
    _waveform.cache_clear()
    return kept


def _richest_first(segments: Sequence[Segment]) -> tuple[float, str]:
    size_bytes = sum(segment.size_bytes for segment in segments)
    seconds = sum(segment.end_seconds - segment.start_seconds for segment in segments)
    return -size_bytes / max(seconds, SLACK_SECONDS), content_digest(segments[0].fragment.path)


def _not_in(better: Sequence[SoundStream], segments: list[Segment]) -> list[Segment]:
    """Without what another quality of the same stream holds. Two languages may be alike in places, but not in all."""
    for stream in better:
        theirs = {segment.start_seconds: segment for segment in stream.segments}
        common = [segment for segment in segments if segment.start_seconds in theirs]
        if all(_sound_alike(segment, theirs[segment.start_seconds]) for segment in common):
            segments = [segment for segment in segments if segment.start_seconds not in theirs]
    return segments


def _untangled(segments: list[Segment]) -> list[SoundStream]:
    """Streams that were encoded alike fit the same header. Then each goes on with what sounds most like its end."""
    by_start = defaultdict(list)
    for segment in segments:
        by_start[segment.start_seconds].append(segment)
    choices = [_best_copies(rivals) for rivals in by_start.values()]
    count = max(map(len, choices))
    if count == 1:
        return [SoundStream([only for (only,) in choices])]
    threads = [[choices[0][number % len(choices[0])]] for number in range(count)]
    for rivals in choices[1:]:
        _carry_on(threads, rivals)
    # Nothing shows which of the headers, and so which language, is whose.
    header = replace(segments[0].header, moov=without_language(segments[0].header.moov))
    return [SoundStream([segment._replace(header=header) for segment in thread], True) for thread in threads]


def _carry_on(threads: list[list[Segment]], rivals: list[Segment]) -> None:
    """Every rival is taken. If there are too few, as where all languages sound the same, some are taken twice."""
    ends = [_spectrum(_waveform(thread[-1])[-EDGE_SAMPLES:]) for thread in threads]
    starts = [_spectrum(_waveform(rival)[:EDGE_SAMPLES]) for rival in rivals]
    distances = np.array([[np.abs(end - start).mean() for start in starts] for end in ends])
    chosen: dict[int, int] = {}
    for thread, rival in sorted(product(range(len(threads)), range(len(rivals))), key=distances.__getitem__):
        if thread not in chosen and rival not in chosen.values():
            chosen[thread] = rival
    for number, segments in enumerate(threads):
        segments.append(rivals[chosen.get(number, int(distances[number].argmin()))])


def _spectrum(samples: np.ndarray) -> np.ndarray:
    power = np.abs(np.fft.rfft(samples * np.hanning(len(samples)), EDGE_SAMPLES)) ** 2
    return power**0.15  # about as loudness is heard


def _best_copies(rivals: list[Segment]) -> list[Segment]:
    """Of segments with the same sound, only the largest."""
    kept: list[Segment] = []
    for sound in sorted(rivals, key=lambda rival: _richest_first([rival])):
        if not any(_sound_alike(sound, other) for other in kept):
            kept.append(sound)
    return kept


def _sound_alike(one: Segment, other: Segment) -> bool:
    ours = _waveform(one)
    theirs = _waveform(other)
    if ours.shape != theirs.shape or not ours.size:
        return False
    blocks = np.arange(0, len(ours), BLOCK_SAMPLES)
    noise = np.add.reduceat(np.square(ours - theirs), blocks) / BLOCK_SAMPLES
    power = np.add.reduceat(np.square(theirs), blocks) / BLOCK_SAMPLES
    return bool((noise <= MAX_NOISE_SHARE * (power + QUIET_SHARE * power.mean()) + SILENT_POWER).all())


@lru_cache(maxsize=16)
def _waveform(sound: Segment) -> np.ndarray:
    """In mono. Empty if it cannot be decoded."""
    frames = []
    with suppress(av.FFmpegError), opened(sound.header, [sound.fragment]) as container:
        frames = first_frames(container, COMPARED_PACKETS)
    return np.concatenate([np.zeros(0), *(channels_of(frame).mean(0) for frame in frames)])
