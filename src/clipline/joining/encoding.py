"""Pictures that are encoded afresh: a whole video, or a patch in a copied one."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, takewhile
from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorPrimaries, Colorspace, ColorTrc

from clipline.joining.open_groups import leading_frames
from clipline.joining.part import Packet, Part, Timed
from clipline.joining.plan import Plan
from clipline.media.geometry import Orientation
from clipline.media.video import Frame, Video
from clipline.work import ahead, cores

CLOCK = Fraction(1, 120000)  # every usual frame rate is a whole number of these ticks
QUALITY = {"crf": "17", "preset": "veryfast"}
# These codecs can change their headers in mid-stream. So clips from different encoders can share one, and the few
# frames at a cut that lean on frames left out can be encoded on their own.
PATCHERS = {"h264": ("libx264", {}), "hevc": ("libx265", {"x265-params": "log-level=none"})}
SAME_SHAPE = 0.02
UNTAGGED = 2  # FFmpeg's number for a colour space that is not stated
BT_709 = 1


def encoded(parts: Sequence[Part], output: OutputContainer, plan: Plan) -> Iterator[Timed]:
    """Upright H.264 at the size of the largest clip. Clips of another shape get black bars."""
    largest = max(parts, key=lambda part: part.width * part.height)
    width, height = (max(2, side // 2 * 2) for side in (largest.width, largest.height))
    stream = output.add_stream("libx264", largest.rate, options=QUALITY, width=width, height=height, time_base=CLOCK)
    codec = stream.codec_context
    state_bt_709(codec)
    codec.thread_type = "AUTO"
    codec.thread_count = cores()
    plan.seams_seconds += [part.start_seconds for part in parts[1:]]

    pictures = shown_pictures(parts, width, height)
    made = (packet for picture in chain(ahead(pictures, 4), [None]) for packet in stream.encode(picture))
    return ((float((packet.dts or 0) * packet.time_base), packet) for packet in made)


def state_bt_709(codec: Any) -> None:
    """These are the colours of `shown_pictures`."""
    codec.colorspace = Colorspace.ITU709
    codec.color_primaries = ColorPrimaries.BT709
    codec.color_trc = ColorTrc.BT709


def shown_pictures(
    parts: Sequence[Part], width: int, height: int, after_seconds: float = -math.inf
) -> Iterator[av.VideoFrame]:
    """The frames of the joined video from the one on screen at this time, upright and on its clock."""
    for part in parts:
        video = Video(part.source, threads=cores())
        for frame in _between(part, video, after_seconds - part.start_seconds, part.last_seconds):
            yield _stamped(_fitted(video, frame, width, height), frame, part.start_seconds)


def patch(part: Part, after_seconds: float, before_seconds: float, plan: Plan) -> Iterator[Packet]:
    """The frames between two times as a stream of their own, in the part's codec and on its clock."""
    codec = _patcher(part)
    end_seconds = 0.0
    for frame in _between(part, Video(part.source, threads=cores()), after_seconds, before_seconds):
        if frame.start_seconds <= after_seconds:
            continue
        if not codec.is_open:
            for setting in "width height format colorspace color_range color_trc color_primaries".split():
                setattr(codec, setting, getattr(frame.picture, setting))
            plan.seams_seconds.append(part.start_seconds + frame.start_seconds)
        plan.patched_frames += 1
        end_seconds = frame.end_seconds
        yield from codec.encode(_stamped(frame.picture, frame, part.origin_seconds))
    if codec.is_open:
        plan.seams_seconds.append(part.start_seconds + end_seconds)
        yield from codec.encode(None)


def can_refit_to(model: Part) -> bool:
    """Whether any other clip can be encoded so as to share a stream with this one."""
    is_plain = model.form["rotation"] == Orientation() and model.form["colour format"] == ("yuv420p", False)
    return model.codec in PATCHERS and is_plain and model.pixel_aspect == 1


def refitted(part: Part, model: Part) -> Iterator[Packet]:
    """A whole part in the codec, size and colours of another, on its own clock."""
    codec = _patcher(model)
    codec.width = model.width
    codec.height = model.height
    codec.pix_fmt = "yuv420p"
    codec.colorspace = stated = next(Video(model.source).frames()).picture.colorspace
    is_709 = stated == BT_709 or (stated == UNTAGGED and _is_hd(model.width, model.height))
    video = Video(part.source, threads=cores())
    for frame in _between(part, video, -math.inf, part.last_seconds):
        picture = _fitted(video, frame, model.width, model.height)
        if not is_709:
            picture = picture.reformat(src_colorspace="ITU709", dst_colorspace="ITU601")
        yield from codec.encode(_stamped(picture, frame, part.origin_seconds))
    yield from codec.encode(None)


def _patcher(part: Part) -> Any:
    name, options = PATCHERS[part.codec]
    codec: Any = av.CodecContext.create(name, "w")
    codec.sample_aspect_ratio = part.pixel_aspect
    codec.time_base = CLOCK
    codec.framerate = part.rate
    codec.options = QUALITY | options
    codec.max_b_frames = 0
    return codec


def _is_hd(width: int, height: int) -> bool:
    """Players take such a picture for BT.709 unless it says otherwise, and a smaller one for BT.601."""
    return width >= 1280 or height > 576


def _between(part: Part, video: Video, after_seconds: float, before_seconds: float) -> Iterator[Frame]:
    leading = leading_frames(part) if after_seconds < 0 else []
    frames = chain(leading, video.frames(max(0, after_seconds)))
    for frame in takewhile(lambda frame: frame.start_seconds < before_seconds, frames):
        if not part.is_cut_off(frame.start_seconds):
            yield frame


def _stamped(picture: av.VideoFrame, frame: Frame, shift_seconds: float) -> av.VideoFrame:
    picture.time_base = CLOCK
    picture.pict_type = PictureType.NONE
    picture.pts = round((frame.start_seconds + shift_seconds) / CLOCK)
    picture.duration = round((frame.end_seconds - frame.start_seconds) / CLOCK)
    return picture


def _fitted(video: Video, frame: Frame, width: int, height: int) -> av.VideoFrame:
    if frame.picture.colorspace == UNTAGGED and _is_hd(frame.picture.width, frame.picture.height):
        frame.picture.colorspace = BT_709
    stretch = video.aspect * height / width
    if abs(stretch - 1) < SAME_SHAPE:
        return video.upright(frame, width, height)
    inner_width = max(1, round(width * min(1, stretch)))
    inner_height = max(1, round(height / max(1, stretch)))
    top = (height - inner_height) // 2
    left = (width - inner_width) // 2
    canvas = np.zeros((height, width, 3), np.uint8)
    canvas[top : top + inner_height, left : left + inner_width] = video.pixels(frame, inner_width, inner_height)
    return av.VideoFrame.from_ndarray(canvas, "rgb24").reformat(format="yuv420p", dst_colorspace="ITU709")
