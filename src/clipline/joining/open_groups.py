"""Clips that start in an open group of pictures, whose first frames lean on the footage before them.

Those frames are kept if the clip before is that footage, and left out if some is missing between the two.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import av
import numpy as np

from clipline.joining.gaps import clock_skips, picture_skips, time_code_skips
from clipline.joining.keyframes import MAX_REORDERED
from clipline.joining.part import SNAP_SECONDS, Packet, Part
from clipline.media.decoding import last_group, packets
from clipline.media.video import Frame

MICROSECONDS = 1_000_000
PROBED_PACKETS = 2 * MAX_REORDERED


def runs_on(before: Part, part: Part) -> bool:
    """Whether the two decode as one stream."""
    if before.trimmed or before.hides_last_frames or (before.form, before.headers) != (part.form, part.headers):
        return False
    if clock_skips(before, part):
        return False
    ending = _ending(before, part)
    opening = _opening(part)
    if not ending or _is_refused(part, ending, opening):
        return False
    first = min(map(_stamp, opening))
    group_seconds = (first - min(map(_stamp, ending))) / MICROSECONDS
    if time_code_skips(part, bytes(ending[0]), bytes(opening[0]), group_seconds):
        return False
    together = _thumbnails(part, ending + opening)
    alone = _thumbnails(part, opening)
    wanted = sorted(_stamp(packet) for packet in ending + opening if _stamp(packet) >= _stamp(ending[0]))
    if [stamp for stamp in together if stamp >= wanted[0]] != wanted:
        return False
    if not all(np.array_equal(together[stamp], alone[stamp]) for stamp in alone if stamp >= 0):
        return False
    earlier = [together[stamp] for stamp in wanted if stamp < first]
    leading = [together[stamp] for stamp in wanted if first <= stamp < 0]
    later = [together[stamp] for stamp in wanted if stamp >= 0]
    return not picture_skips(earlier, leading, later)


def starts_cleanly(part: Part) -> bool:
    """Whether a stream may begin with this part. In H.264, later frames may still name the ones that are missing."""
    return not _is_refused(part, [], [packet for packet in _opening(part) if _stamp(packet) >= 0])


def leading_frames(part: Part) -> list[Frame]:
    """The frames before its first keyframe, which decode only after the part that it continues."""
    if not part.continues or not part.lead_seconds:
        return []
    pictures = _decoded(part, _ending(part.continues, part) + _opening(part))
    timed = ((picture, _stamp(picture) / MICROSECONDS) for picture in pictures)
    return [
        Frame(picture, seconds, seconds + part.frame_seconds)
        for picture, seconds in timed
        if -part.lead_seconds - SNAP_SECONDS < seconds < 0
    ]


def _ending(before: Part, part: Part) -> list[Packet]:
    """The last group of `before`, timed from the first picture of `part`."""
    with before.source.open(for_packets=True) as container:
        stream = before.source.main_picture(container)
        group = last_group(before.source, stream, before.origin_seconds + before.clip_seconds)
        return _retimed(group, before, -before.picture_seconds - part.lead_seconds)


def _opening(part: Part) -> list[Packet]:
    with part.source.open(for_packets=True) as container:
        first = islice(packets(part.source, part.source.main_picture(container)), PROBED_PACKETS)
        return _retimed(list(first), part, 0.0)


def _retimed(stored: Sequence[Packet], part: Part, shift_seconds: float) -> list[Packet]:
    """Fresh packets, since the decoder would withhold the frames that an edit list hides."""
    fresh = []
    for packet in stored:
        fresh.append(av.Packet(bytes(packet)))
        fresh[-1].pts = round((part.seconds_of(packet) + shift_seconds) * MICROSECONDS)
    return fresh


def _stamp(item: Packet | av.VideoFrame) -> int:
    return item.pts or 0


def _decoder(part: Part, options: dict[str, str]) -> Any:
    codec: Any = av.CodecContext.create(part.codec, "r")
    codec.extradata = part.headers
    codec.options = options
    codec.thread_count = 1
    return codec


def _decoded(part: Part, stored: Sequence[Packet]) -> Iterator[av.VideoFrame]:
    codec = _decoder(part, {})
    for packet in [*stored, None]:
        try:
            yield from (picture for picture in codec.decode(packet) if not picture.is_corrupt)
        except av.FFmpegError:
            continue  # its frame is then missed


def _thumbnails(part: Part, stored: Sequence[Packet]) -> dict[int, np.ndarray]:
    """By timestamp, in the order in which the decoder gives them."""
    return {
        _stamp(picture): picture.to_ndarray(width=64, height=36, format="gray").astype(np.int16)
        for picture in _decoded(part, stored)
    }


def _is_refused(part: Part, run_up: Sequence[Packet], stored: Sequence[Packet]) -> bool:
    """Whether a strict decoder finds fault with a packet after the run-up."""
    codec = _decoder(part, {"err_detect": "explode"})
    for index, packet in enumerate([*run_up, *stored]):
        try:
            codec.decode(packet)
        except av.FFmpegError:
            if index >= len(run_up):
                return True
    return False
