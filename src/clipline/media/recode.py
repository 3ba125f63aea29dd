"""Cutting a span out of a video as an exporting program would: encoded afresh, in memory.

Spans of one file share its compression noise, and their sound fits together bit for bit. A model trained on them as
they are would lean on that, and users' clips do not have it.
"""

import io
import random
from fractions import Fraction
from itertools import takewhile

import av
from av.video.reformatter import Colorspace

from clipline.errors import ClipError
from clipline.media.container import Source
from clipline.media.sound import Sound
from clipline.media.video import Video

MAX_HEIGHT = 360
QUALITY_RANGE = (19, 30)  # x264's constant rate factor
SAMPLE_RATES = (32000, 44100, 48000)
# Programs take a cut point as text with a few decimals, so the sound of two parts rarely meets to the sample.
SLIP_SECONDS = 1e-4
CLOCK = Fraction(1, 90000)


def recode(source: Source, start_seconds: float, end_seconds: float) -> bytes:
    """An MP4 of the frames that start in [start, end), with their sound. The same span gives the same bytes."""
    video = Video(source)
    video.check_picture()
    luck = random.Random(f"{start_seconds:.4f} {end_seconds:.4f}")
    height = max(2, min(MAX_HEIGHT, video.height) // 2 * 2)
    width = max(2, round(height * video.aspect / 2) * 2)
    rate = luck.choice(SAMPLE_RATES)
    sound = Sound(source, rate, origin_seconds=video.origin_seconds, from_seconds=start_seconds)
    heard = sound.padded(start_seconds + luck.uniform(0, SLIP_SECONDS), end_seconds - start_seconds)

    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp4") as output:
        options = {"preset": "superfast", "crf": str(luck.randint(*QUALITY_RANGE)), "threads": "1"}
        picture = output.add_stream("libx264", options=options, width=width, height=height, time_base=CLOCK)
        picture.codec_context.colorspace = Colorspace.ITU709
        picture.codec_context.framerate = video.rate
        track = None if heard is None else output.add_stream("aac", rate, {"aac_coder": "fast"}, layout="mono")
        origin = None
        for frame in takewhile(lambda frame: frame.start_seconds < end_seconds, video.frames(start_seconds)):
            if frame.start_seconds < start_seconds and frame.end_seconds < end_seconds:
                continue  # it belongs to the span before
            origin = frame.start_seconds if origin is None else origin
            upright = video.upright(frame, width, height)
            upright.pts = round((frame.start_seconds - origin) / CLOCK)
            upright.time_base = CLOCK
            upright.pict_type = av.video.frame.PictureType.NONE
            output.mux(picture.encode(upright))
        if origin is None:
            raise ClipError(source.path, f"it has no picture from {start_seconds:g} s on; check the scene list's times")
        output.mux(picture.encode(None))
        if track is not None and heard is not None:
            samples = av.AudioFrame.from_ndarray(heard[None], format="fltp", layout="mono")
            samples.sample_rate = rate
            samples.pts = 0
            output.mux([*track.encode(samples), *track.encode(None)])
    return buffer.getvalue()
