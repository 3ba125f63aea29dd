"""Finding and reading lines of text in a picture, with RapidOCR. Any number of threads may do so at once."""

import threading
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import av
import numpy as np

# Models that are in RapidOCR's wheel. Given no path, it would download any that it misses.
MODELS = {"Det": "PP-OCRv6_det_small.onnx", "Rec": "PP-OCRv6_rec_small.onnx"}
MIN_CONFIDENCE = 0.7
MIN_SIDE = 32

_loading = threading.Lock()


@dataclass(frozen=True)
class Box:
    """A part of a picture, in pixels. `right` and `bottom` lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    def cut_from(self, pixels: np.ndarray) -> np.ndarray:
        return pixels[max(0, self.top) : self.bottom, max(0, self.left) : self.right]

    def grown(self, sideways: int, upwards: int) -> Box:
        return Box(self.left - sideways, self.top - upwards, self.right + sideways, self.bottom + upwards)

    def joined(self, other: Box) -> Box:
        left, top = min(self.left, other.left), min(self.top, other.top)
        right, bottom = max(self.right, other.right), max(self.bottom, other.bottom)
        return Box(left, top, right, bottom)

    def distance(self, other: Box) -> int:
        """Between their nearest edges; 0 if they touch."""
        across = max(0, self.left - other.right, other.left - self.right)
        down = max(0, self.top - other.bottom, other.top - self.bottom)
        return across + down


def find_lines(pixels: np.ndarray, *, longer_side: int) -> list[Box]:
    """The lines of text in RGB pixels. The cost grows with the square of the size at which they are searched."""
    from rapidocr.main import RapidOCRError

    height, width = pixels.shape[:2]
    scale = max(height, width) / longer_side
    if min(height, width) / scale < MIN_SIDE:
        return []
    picture = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
    scaled = picture.reformat(round(width / scale), round(height / scale), "bgr24", threads=1).to_ndarray()
    try:
        _, found = _engine().detect_and_crop(scaled, {})
    except RapidOCRError:  # its way to say that there is no text
        return []
    words = [Box(*map(round, (*corners.min(0), *corners.max(0)))) for corners in found.boxes * scale]
    lines: list[Box] = []
    for word in sorted(words, key=lambda box: box.left):
        if line := next((line for line in lines if _runs_on(line, word)), None):
            lines[lines.index(line)] = line.joined(word)
        else:
            lines.append(word)
    return lines


def read_line(pixels: np.ndarray) -> str:
    """The text of one line in RGB pixels, or "" if it cannot be made out."""
    if not pixels.size:
        return ""
    blue_first = np.ascontiguousarray(pixels[..., ::-1])
    result = _engine().recognize_txt([blue_first])
    return result.txts[0] if result.scores[0] >= MIN_CONFIDENCE else ""


def _runs_on(line: Box, word: Box) -> bool:
    height = min(line.height, word.height)
    is_level = line.joined(word).height < 1.5 * height
    return is_level and line.distance(word) < height


def _engine() -> Any:
    with _loading:
        return _load()


@cache
def _load() -> Any:
    from rapidocr import RapidOCR  # most piles never need it

    settings: dict[str, Any] = {
        "Global.log_level": "critical",
        "Global.use_vertical_padding": False,
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        "Det.limit_side_len": MIN_SIDE,  # pictures are searched at the size that they are given in
    }
    for stage, name in MODELS.items():
        settings[f"{stage}.model_path"] = str(files("rapidocr") / "models" / name)
    return RapidOCR(params=settings)
