"""From a decoded picture, however it is stored, to upright standard-range pixels of a given size."""

from collections import defaultdict
from typing import Any

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from clipline.media import hdr
from clipline.media.geometry import Orientation

# Along each side. A thumbnail of a large picture is averaged from so many pixels, and not from all of them.
SAMPLES_PER_PIXEL = 12
# Tones are mapped at no smaller size, since averages of HDR values are not those of the mapped ones.
MIN_HDR_SIDE = 96


class Scaler:
    def __init__(self, orientation: Orientation) -> None:
        self.orientation = orientation
        self._scalers: dict[tuple[int, int, str], VideoReformatter] = defaultdict(VideoReformatter)

    def pixels(self, picture: av.VideoFrame, width: int, height: int, *, smooth: bool = True) -> np.ndarray:
        """Upright RGB bytes, (height, width, 3). Without `smooth`, pixels are picked and not averaged."""
        width, height = (height, width) if self.orientation.transposed else (width, height)
        if (
            smooth
            and min(picture.width / width, picture.height / height) > 2 * SAMPLES_PER_PIXEL
            and not picture.format.has_palette
        ):
            size = SAMPLES_PER_PIXEL * width, SAMPLES_PER_PIXEL * height
            picture = self._scaled(picture, *size, picture.format.name, smooth=False)
        if picture.color_trc in hdr.TRANSFERS:
            size = max(width, MIN_HDR_SIDE), max(height, MIN_HDR_SIDE)
            signal = self._scaled(picture, *size, "gbrp16le", smooth).to_ndarray()
            picture = av.VideoFrame.from_ndarray(hdr.tone_mapped(signal, picture.color_trc), "rgb24")
        fields = 2 if picture.interlaced_frame else 1
        # To planes, which the scaler makes twice as fast as packed RGB. The array is packed all the same.
        pixels = self._scaled(picture, width, fields * height, "gbrp", smooth).to_ndarray()
        if fields == 2:  # the scaler keeps them apart at any size, so they are blended here
            pixels = pixels.reshape(height, 2, width, 3).mean(1).round().astype(np.uint8)
        return self.orientation.applied(pixels)

    def planes(self, picture: av.VideoFrame, width: int, height: int) -> list[np.ndarray]:
        """Upright brightness at an even size, and both colour planes at half of it. Levels are as stored."""
        width, height = (height, width) if self.orientation.transposed else (width, height)
        scaler = self._scalers[width, height, "planes"]
        scaled = scaler.reformat(
            picture, width, height, "yuv420p", interpolation=Interpolation.BICUBIC, dst_color_range="MPEG", threads=1
        )
        stacked = scaled.to_ndarray()
        planes = stacked[:height], *stacked[height:].reshape(2, height // 2, width // 2)
        return [self.orientation.applied(plane) for plane in planes]

    def upright(self, picture: av.VideoFrame, width: int, height: int) -> av.VideoFrame:
        """The picture for an encoder, in limited-range BT.709. Most are spared the trip through RGB."""
        if self.orientation != Orientation() or picture.interlaced_frame or picture.color_trc in hdr.TRANSFERS:
            picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(self.pixels(picture, width, height)), "rgb24")
        return self._scaled(picture, width, height, "yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG")

    def _scaled(
        self, picture: av.VideoFrame, width: int, height: int, form: str, smooth: bool = True, **colours: Any
    ) -> av.VideoFrame:
        how = Interpolation.BILINEAR if smooth else Interpolation.POINT
        scaler = self._scalers[width, height, form]
        return scaler.reformat(picture, width, height, form, interpolation=how, threads=1, **colours)
