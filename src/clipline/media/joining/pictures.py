"""The picture stream of a joined video: copied from its parts, or encoded afresh."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain, islice, takewhile
from typing import Any

import av
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc

from clipline.media.decoding import packets
from clipline.media.joining.part import MAX_REORDERED, SNAP_SECONDS, CannotCopy, Packet, Part, Timed
from clipline.media.video import Frame, Video
from clipline.work import ahead, cores

CLOCK = Fraction(1, 120000)  # every usual frame rate is a whole number of these ticks
MIN_TICKS_PER_SECOND = 10_000
QUALITY = {"crf": "17", "preset": "veryfast"}
# These codecs can change their headers in mid-stream. So clips from different encoders can share one, and the few
# frames at a cut that lean on frames left out can be encoded on their own.
PATCHERS = {"h264": ("libx264", {}), "hevc": ("libx265", {"x265-params": "log-level=none"})}
SAME_SHAPE = 0.02


def copied(parts: Sequence[Part], output: OutputContainer, patched: list[int]) -> Iterator[Timed]:
    """Adds the stream at once. The number of frames in each patch is appended to `patched`."""
    first = parts[0]
    for name, value in first.form.items():
        if any(part.form[name] != value for part in parts):
            raise CannotCopy("pictures", f"the clips differ in {name}")
    alike = all(part.headers == first.headers for part in parts)
    if not alike and first.codec not in PATCHERS:
        raise CannotCopy("pictures", "the clips were encoded with different settings")
    with first.source.open() as container:
        template = first.source.main_picture(container)
        try:
            stream = output.add_stream_from_template(template, opaque=True)
        except ValueError:
            raise CannotCopy("pictures", f"the container cannot hold {first.codec}") from None
        in_band = first.codec in PATCHERS and (not alike or not all(map(_is_whole, parts)))
        if in_band:
            BitStreamFilterContext(f"{first.codec}_mp4toannexb", template, stream)
        if first.codec == "hevc" and output.format.name == "mp4":
            # Apple's players know only hvc1, but under that tag the muxer drops headers that come in mid-stream.
            stream.codec_context.codec_tag = "hev1" if in_band else "hvc1"
    bases = {part.time_base for part in parts}
    base = Fraction(first.time_base.numerator, first.time_base.denominator) if len(bases) == 1 else CLOCK
    stream.time_base = clock = base / math.ceil(base * MIN_TICKS_PER_SECOND)
    return _in_one_stream(((part, _stored(part, in_band, patched)) for part in parts), stream, clock)


def encoded(parts: Sequence[Part], output: OutputContainer) -> Iterator[Timed]:
    """Upright H.264 at the size of the largest clip. Clips of another shape get black bars."""
    largest = max(parts, key=lambda part: part.width * part.height)
    width, height = (max(2, side // 2 * 2) for side in (largest.width, largest.height))
    stream = output.add_stream("libx264", options=QUALITY, width=width, height=height, time_base=CLOCK)
    codec = stream.codec_context
    codec.framerate = largest.rate
    codec.colorspace, codec.color_primaries, codec.color_trc = Colorspace.ITU709, ColorPrimaries.BT709, ColorTrc.BT709
    codec.thread_type, codec.thread_count = "AUTO", cores()

    def pictures() -> Iterator[av.VideoFrame]:
        for part in parts:
            video = Video(part.source, threads=cores())
            for frame in _between(video, -math.inf, part.last_seconds):
                yield _stamped(_fitted(video, frame, width, height), frame, part.start_seconds)

    made = (packet for picture in chain(ahead(pictures(), 4), [None]) for packet in stream.encode(picture))
    return ((float((packet.dts or 0) * packet.time_base), packet) for packet in made)


def _is_whole(part: Part) -> bool:
    """Whether its packets hold just the frames that are wanted."""
    if part.trimmed:
        return False
    with part.source.open(for_packets=True) as container:
        stream = part.source.main_picture(container)
        first = next(packets(part.source, stream))
        index = stream.index_entries
        hidden_tail = len(index) > 0 and any(entry.is_discard for entry in index[-MAX_REORDERED:])
        return not hidden_tail and first.is_keyframe and abs(_seconds(first, part)) < SNAP_SECONDS


def _seconds(packet: Packet, part: Part) -> float:
    if packet.pts is None:
        raise CannotCopy("pictures", f"{part.source.path} has no timestamps")
    return packet.pts * float(packet.time_base) - part.origin_seconds


def _stored(part: Part, in_band: bool, patched: list[int]) -> Iterator[Packet]:
    """The packets that make up a part, on its own clock."""

    def patch(after_seconds: float, before_seconds: float) -> Iterator[Packet]:
        if not in_band:
            raise CannotCopy("pictures", f"{part.source.path} cannot be cut at the frame where it must be")
        return _patch(part, after_seconds, before_seconds, patched)

    with part.source.open(for_packets=True) as container:
        stream = part.source.main_picture(container)
        rest: Iterator[Packet] = packets(part.source, stream)
        if in_band:
            rest = chain.from_iterable(map(BitStreamFilterContext(f"{part.codec}_mp4toannexb", stream).filter, rest))
        key = next((p for p in rest if p.is_keyframe and _seconds(p, part) > -SNAP_SECONDS), None)
        reached = opening = math.inf if key is None else _seconds(key, part)
        if late := opening > SNAP_SECONDS:  # its first frames lean on a keyframe that an edit list hides
            yield from patch(-math.inf, min(opening - SNAP_SECONDS, part.last_seconds))
        for packet in chain([key], rest) if key and opening < part.last_seconds else ():
            seconds = _seconds(packet, part)
            if seconds >= part.last_seconds:
                if any(_seconds(later, part) < part.last_seconds for later in islice(rest, MAX_REORDERED)):
                    yield from patch(reached + SNAP_SECONDS, part.last_seconds)
                return
            if seconds < reached - MAX_REORDERED * part.frame_seconds - 1 or (late and seconds < opening):
                raise CannotCopy("pictures", f"the frames of {part.source.path} are not in an order that can be cut")
            if seconds >= opening or part.lead_seconds:
                reached = max(reached, seconds)
                yield packet


def _patch(part: Part, after_seconds: float, before_seconds: float, patched: list[int]) -> Iterator[Packet]:
    name, options = PATCHERS[part.codec]
    codec: Any = av.CodecContext.create(name, "w")
    patched.append(0)
    for frame in _between(Video(part.source, threads=cores()), after_seconds, before_seconds):
        if not codec.is_open:
            for setting in "width height format colorspace color_range color_trc color_primaries".split():
                setattr(codec, setting, getattr(frame.picture, setting))
            codec.sample_aspect_ratio = part.pixel_aspect
            codec.time_base, codec.framerate = CLOCK, part.rate
            codec.options, codec.max_b_frames = QUALITY | options, 0
        patched[-1] += 1
        yield from codec.encode(_stamped(frame.picture, frame, part.origin_seconds))
    if codec.is_open:
        yield from codec.encode(None)


def _in_one_stream(
    parts: Iterable[tuple[Part, Iterator[Packet]]], stream: av.VideoStream, clock: Fraction
) -> Iterator[Timed]:
    tick, last = float(clock), None
    for part, stored in parts:
        shift = (part.start_seconds - part.origin_seconds) / tick
        for packet in stored:
            scale = float(packet.time_base) / tick
            shown = round((packet.pts or 0) * scale + shift)
            # Clips differ in how far ahead they decode, but the times for that must always rise.
            due = shown - round(4 * part.frame_seconds / tick) if packet.dts is None else packet.dts * scale + shift
            last = round(due) if last is None else max(last + 1, round(due))
            if last > shown:
                raise CannotCopy("pictures", f"the timestamps of {part.source.path} repeat or run backwards")
            duration = round((packet.duration or 0) * scale)
            packet.stream, packet.time_base = stream, clock
            packet.pts, packet.dts, packet.duration = shown, last, duration
            yield last * tick, packet


def _between(video: Video, after_seconds: float, before_seconds: float) -> Iterator[Frame]:
    frames = takewhile(lambda frame: frame.start_seconds < before_seconds, video.frames(max(0, after_seconds)))
    return (frame for frame in frames if frame.start_seconds > after_seconds)


def _stamped(picture: av.VideoFrame, frame: Frame, shift_seconds: float) -> av.VideoFrame:
    picture.time_base, picture.pict_type = CLOCK, PictureType.NONE
    picture.pts = round((frame.start_seconds + shift_seconds) / CLOCK)
    picture.duration = round((frame.end_seconds - frame.start_seconds) / CLOCK)
    return picture


def _fitted(video: Video, frame: Frame, width: int, height: int) -> av.VideoFrame:
    stretch = video.aspect * height / width
    if abs(stretch - 1) < SAME_SHAPE:
        return video.upright(frame, width, height)
    inner_width, inner_height = max(1, round(width * min(1, stretch))), max(1, round(height / max(1, stretch)))
    top, left, canvas = (height - inner_height) // 2, (width - inner_width) // 2, np.zeros((height, width, 3), np.uint8)
    canvas[top : top + inner_height, left : left + inner_width] = video.pixels(frame, inner_width, inner_height)
    return av.VideoFrame.from_ndarray(canvas, "rgb24").reformat(format="yuv420p", dst_colorspace="ITU709")
