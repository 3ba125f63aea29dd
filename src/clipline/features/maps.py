"""The feature maps of three segments of a video, which is what action recognition reads."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from clipline.cache.store import Entry, Store
from clipline.errors import SettingError
from clipline.features.inputs import Frames, FrameSequence
from clipline.features.loaded import LoadedBackbone
from clipline.features.registry import get_backbone, list_backbones
from clipline.media.clip import Clip
from clipline.media.grid import SEGMENT_FRAMES, SEGMENT_SECONDS
from clipline.media.segments import Reader

if TYPE_CHECKING:
    from torch.nn import Module

SEGMENTS = 3
FRAME_AXIS = -4  # before height, width and colour


class MapReader:
    """`frames` is how many of each segment are seen, if the backbone lets one choose. For `tuned`, see `for_maps`."""

    def __init__(
        self,
        name: str,
        frames: int,
        weights: Path | None,
        device: str,
        tuned: tuple[str, Callable[[], Module]] | None = None,
    ) -> None:
        self.backbone = get_backbone(name)
        self.frames = frames
        self.store = Store()
        if self.backbone.maps is None:
            known = ", ".join(backbone.name for backbone in list_backbones() if backbone.maps)
            raise SettingError(f"{name} gives no feature maps; choose from {known}, or a convolutional timm/NAME")
        if not 1 <= frames <= SEGMENT_FRAMES:
            raise SettingError(f"frames must be from 1 to {SEGMENT_FRAMES}, got {frames}")
        self.loaded = LoadedBackbone(self.backbone.for_maps(tuned), weights, "fp32", device)

    def rows(self, path: Path) -> np.ndarray:
        """The network's input for the middle segment of each third, one after another."""
        return self._rows(Reader(Clip(path)))

    def __call__(self, path: Path) -> np.ndarray:
        """(3, channels, t, height, width)"""
        reader = Reader(Clip(path))

        def compute() -> Entry:
            maps = self.loaded.each(self._rows(reader))
            return Entry({"maps": by_segment(maps).clip(-6e4, 6e4).astype(np.float16)}, reader.source.damage)

        return self.store.fetch_one(reader.clip, ("maps", self.loaded.identity, self.frames), compute).arrays["maps"]

    def _rows(self, reader: Reader) -> np.ndarray:
        reads = self.loaded.backbone.reads
        rows = []
        last = reader.video.last_frame()
        count = max(1, math.floor(last.end_seconds / SEGMENT_SECONDS + 0.01))  # whole segments
        for third in range(SEGMENTS):
            segments = reader.segments(reads.request(self.frames), int((third + 0.5) * count / SEGMENTS))
            some = reads.rows(next(segments), self.frames)
            assert some is not None
            if isinstance(reads, Frames | FrameSequence):  # a short segment repeats its last frame
                some = some.take(range(self.frames), axis=FRAME_AXIS, mode="clip")
            rows.append(some)
        return np.concatenate(rows)


def by_segment(maps: Any) -> Any:
    """A backbone's output, as an array or a tensor, to (segments, channels, t, height, width)."""
    return maps if maps.ndim == 5 else maps.reshape(SEGMENTS, -1, *maps.shape[1:]).swapaxes(1, 2)
