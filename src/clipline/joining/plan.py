"""What goes into a video as it is written, and the check that it all came out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from clipline.errors import ClipError
from clipline.joining.keyframes import MAX_REORDERED
from clipline.joining.part import Part
from clipline.media.container import Source
from clipline.media.decoding import packets, seek

# How much is decoded on each side of a seam.
SEAM_SECONDS = 0.75
# Between seams that are closer than this, decoding on costs less than starting again from a keyframe.
NEAR_SECONDS = 5.0


@dataclass
class Plan:
    """Of one track. It is filled in as the track's packets are taken."""

    name: str
    refusal: str | None = None  # why it is not copied
    left_out: bool = False
    index: int = 0  # of its stream
    packets: int = 0
    ticks: int = 0  # how long they last together, which for sound is in samples
    seams_seconds: list[float] = field(default_factory=list)  # where a picture is more than a plain copy
    patched_frames: int = 0
    refitted: dict[Part, str] = field(default_factory=dict)  # parts encoded to suit the others, and how they differed
    description: bytes | None = None  # of a data track


class FailedCheck(Exception):
    """A track of a video, such as its "pictures" or its "sound", is not as planned."""

    def __init__(self, kind: str, fault: str) -> None:
        super().__init__(kind, fault)
        self.kind = kind
        self.fault = fault


def check(path: Path, plans: Sequence[Plan]) -> None:
    """Counts the packets of every stream, and decodes across the seams."""
    source = Source(path)
    try:
        with source.open() as container:
            found = _count_packets(container)
            # These do not keep the packets of uncompressed sound apart, and count its samples.
            is_plain = container.format.name.startswith(("mov", "wav"))
            in_samples = {stream.index for stream in container.streams.audio if is_plain and stream.name[:4] == "pcm_"}
        for plan in plans:
            if plan.index in in_samples:
                if found[plan.index] != plan.ticks:
                    raise FailedCheck(plan.name, f"it has {found[plan.index]} of {plan.ticks} samples")
            elif plan.packets and found[plan.index] != plan.packets:
                raise FailedCheck(plan.name, f"it has {found[plan.index]} of {plan.packets} packets")
            if plan.seams_seconds:
                _check_seams(source, plan)
    except ClipError as error:
        raise FailedCheck(plans[0].name, "it cannot be opened") from error


def _check_seams(source: Source, plan: Plan) -> None:
    with source.open() as container:
        for start_seconds, end_seconds in _stretches(plan.seams_seconds):
            if not _decodes(source, container.streams[plan.index], start_seconds, end_seconds):
                raise FailedCheck(plan.name, f"not all frames decode after {max(0, start_seconds):.1f} s")


def _count_packets(container: InputContainer) -> Counter[int]:
    if container.format.name == "wav":
        return Counter({0: sum(packet.duration or 0 for packet in container.demux())})
    if not container.format.name.startswith("mov"):
        return Counter(packet.stream_index for packet in container.demux() if packet.size)
    # An MP4's index spares reading it again. A frame that its edit list hides is as good as lost.
    counts = Counter({stream.index: stream.frames for stream in container.streams})
    for stream in container.streams.video:
        counts[stream.index] = sum(not entry.is_discard for entry in stream.index_entries)
    return counts


def _stretches(seams_seconds: Sequence[float]) -> Iterator[tuple[float, float]]:
    first, *others = sorted(seams_seconds)
    last = first
    for seam in others:
        if seam > last + NEAR_SECONDS:
            yield first - SEAM_SECONDS, last + SEAM_SECONDS
            first = seam
        last = seam
    yield first - SEAM_SECONDS, last + SEAM_SECONDS


def _decodes(source: Source, stream: Any, start_seconds: float, end_seconds: float) -> bool:
    """Whether each packet of this stretch gives a sound frame, in order."""
    # From a little earlier, since the frames just before an open group's keyframe need the group before.
    seek(stream, max(0, start_seconds - SEAM_SECONDS))
    start = start_seconds / stream.time_base
    end = end_seconds / stream.time_base
    stored: list[int] = []
    shown: list[int] = []
    beyond = 0

    def decode(packet: Any) -> None:
        frames = stream.codec_context.decode(packet)
        shown.extend(frame.pts for frame in frames if not frame.is_corrupt)

    for packet in packets(source, stream):
        stored.append(packet.pts)
        try:
            decode(packet)
        except av.FFmpegError:
            if packet.pts >= start:
                return False
        if packet.pts > end:
            beyond += 1
        if beyond > MAX_REORDERED:
            break
    try:
        decode(None)
    except av.FFmpegError:
        return False
    start = max(start, stored[0]) if stored and start_seconds > SEAM_SECONDS else start
    return [stamp for stamp in shown if stamp >= start] == sorted(stamp for stamp in stored if stamp >= start)
