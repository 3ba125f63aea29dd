"""Data tracks of MP4 and MOV, such as GPS and gyro readings.

FFmpeg can describe only GoPro's kind. So each is written as one of those, and then given its own description back.
"""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer
from av.stream import Discard, Stream

from clipline.joining.boxes import replace_description
from clipline.joining.part import Part, Timed
from clipline.joining.plan import FailedCheck, Plan
from clipline.joining.tracks import DataTrack
from clipline.media.decoding import packets

CLOCK = Fraction(1, 90000)


def tracks_of(parts: Sequence[Part]) -> dict[str, list[tuple[Part, DataTrack]]]:
    """By the name of each joined track. Those of two clips are one if they are described alike."""
    alike: dict[tuple[bytes, int], list[tuple[Part, DataTrack]]] = {}
    for part in parts:
        seen: Counter[bytes] = Counter()
        for track in part.data_tracks:
            seen[track.description] += 1
            alike.setdefault((track.description, seen[track.description]), []).append((part, track))
    named: dict[str, list[tuple[Part, DataTrack]]] = {}
    for having in alike.values():
        part, track = having[0]
        named[f"{track.name} of {part.source.path}" if track.name in named else track.name] = having
    return named


def copied(having: Sequence[tuple[Part, DataTrack]], output: OutputContainer, plan: Plan) -> Iterator[Timed]:
    """Nothing, if the container cannot hold it or a copy has failed."""
    if plan.refusal or output.format.name == "matroska":
        plan.left_out = True
        return
    stream = None
    last = -1
    for part, track in having:
        with part.source.open() as container:
            stored = container.streams[track.index]
            stored.discard = Discard.default
            for packet in packets(part.source, stored):
                seconds = float((packet.pts or 0) * packet.time_base) - part.origin_seconds
                lasts_seconds = float((packet.duration or 0) * packet.time_base)
                if seconds >= part.last_seconds or (packet.is_discard and seconds + lasts_seconds <= 0):
                    continue
                if stream is None:
                    stream = _add_stream(output, track)
                    plan.description = track.description
                last = max(last + 1, round((part.start_seconds + max(0, seconds)) / CLOCK))
                packet.stream = stream
                packet.time_base = CLOCK
                packet.pts = last
                packet.dts = last
                packet.duration = max(1, round(min(lasts_seconds, part.seconds - seconds) / CLOCK))
                packet.is_keyframe = True
                yield float(last * CLOCK), packet


def describe(video: Path, plans: Sequence[Plan]) -> None:
    """Gives each data track of a written video its own description."""
    with video.open("rb+") as file:
        for plan in plans:
            # FFmpeg numbers the tracks from 1.
            if plan.description and not replace_description(file, plan.index + 1, plan.description):
                raise FailedCheck(plan.name, "its description does not fit")


def _add_stream(output: OutputContainer, track: DataTrack) -> Stream:
    # The MOV muxer takes such a stream only as a copy of one that was read from a file.
    blank = io.BytesIO()
    with av.open(blank, "w", format="mp4") as maker:
        packet = av.Packet(b"\0")
        packet.stream = maker.add_data_stream("bin_data")
        packet.stream.time_base = packet.time_base = CLOCK
        packet.pts = packet.dts = 0
        packet.duration = 1
        maker.mux_one(packet)
    blank.seek(0)
    with av.open(blank, "r") as container:
        stream = output.add_stream_from_template(container.streams[0])
    stream.time_base = CLOCK
    stream.metadata["handler_name"] = " " * len(track.description)  # keeps the room for it
    return stream
