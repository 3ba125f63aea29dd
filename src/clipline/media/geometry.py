"""Which part of a stored picture is shown, and which way up."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass

import av
import numpy as np

BLACK = 6  # of 255
# Shares of a row that are lit: at most in a bar, at least just inside the picture, and at most in a bar with subtitles.
DARK_ROW = 0.02
PICTURE_ROW = 0.3
SUBTITLED_BAR = 0.2
RINGING_ROWS = 0.008  # of the height; compression smears a bar's edge this far
MIN_BAR, MAX_BAR = 0.015, 0.4  # of the height


@dataclass(frozen=True)
class Orientation:
    """What a player does to the stored picture before it shows it."""

    transposed: bool = False
    flip_rows: bool = False
    flip_columns: bool = False

    @classmethod
    def of(cls, picture: av.VideoFrame) -> Orientation:
        matrix = picture.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # The stored point (x, y) is shown at (a·x + c·y, b·x + d·y).
        a, b, _, c, d, *_ = struct.unpack("9i", bytes(matrix))
        return cls(True, b < 0, c < 0) if abs(b) > abs(a) else cls(False, d < 0, a < 0)

    def applied(self, pixels: np.ndarray) -> np.ndarray:
        turned = pixels.swapaxes(0, 1) if self.transposed else pixels
        return turned[:: -1 if self.flip_rows else 1, :: -1 if self.flip_columns else 1]

    def undone(self, pixels: np.ndarray) -> np.ndarray:
        flipped = pixels[:: -1 if self.flip_rows else 1, :: -1 if self.flip_columns else 1]
        return flipped.swapaxes(0, 1) if self.transposed else flipped


@dataclass(frozen=True)
class Bars:
    """The thickness of each black bar, as a share of the stored picture's height or width."""

    above: float = 0.0
    beside: float = 0.0

    @classmethod
    def of(cls, pictures: Iterable[av.VideoFrame]) -> Bars:
        """Bars that all of these pictures have. No more of them are taken once one is lit up to its edges."""
        lit = None
        for picture in pictures:
            height, width = (picture.height, picture.width) if lit is None else lit.shape
            grey = picture.reformat(width, height, "gray", dst_color_range="JPEG", threads=1).to_ndarray()
            lit = grey > BLACK if lit is None else lit | (grey > BLACK)
            if all(edge.mean() > SUBTITLED_BAR for edge in (lit[[0, -1]], lit[:, [0, -1]])):
                return cls()
        return cls() if lit is None else cls(_thickness(lit.mean(1)), _thickness(lit.mean(0)))

    def cut_from(self, picture: av.VideoFrame) -> av.VideoFrame:
        if self.above or self.beside:
            # Even, since neighbouring rows and columns share their colour.
            picture.crop_top = picture.crop_bottom = 2 * round(self.above * picture.height / 2)
            picture.crop_left = picture.crop_right = 2 * round(self.beside * picture.width / 2)
            picture.apply_cropping(unaligned=True)
        return picture


def _thickness(lit: np.ndarray) -> float:
    """From the lit share of each row. A bar ends on a straight edge, which tells it from a title or a night sky."""
    found = []
    ringing = max(2, round(RINGING_ROWS * len(lit)))
    for rows in lit, lit[::-1]:
        dark = int((rows > DARK_ROW).argmax())
        edge = int((rows > PICTURE_ROW).argmax())
        sharp = MIN_BAR < edge / len(lit) < MAX_BAR and edge - dark <= ringing
        if sharp and rows[-edge:].mean() < SUBTITLED_BAR:
            found.append(edge / len(lit))
    return min(found, default=0.0)
