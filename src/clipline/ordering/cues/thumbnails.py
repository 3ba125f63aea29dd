"""Ways to describe thumbnails, each picture as one row."""

import numpy as np

from clipline.ordering.ends import SIZE

COLOUR_LEVELS = 8
FLAT_LEVELS = 5  # of 255: the spread of a frame that shows nothing


def is_flat(pictures: np.ndarray) -> np.ndarray:
    """Whether each shows nothing, as in a fade to black."""
    return pictures.reshape(len(pictures), pictures.size // max(1, 3 * len(pictures)), 3).std(1).mean(1) < FLAT_LEVELS


def grey(pictures: np.ndarray) -> np.ndarray:
    return (pictures @ np.array([0.3, 0.5, 0.2], np.float32)).round().astype(np.uint8).reshape(len(pictures), -1)


def unit(rows: np.ndarray, damping: float = 1.0) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + damping)


def shrunk(pictures: np.ndarray, size: int) -> np.ndarray:
    """Each picture at a smaller size, as one row."""
    small = pictures.astype(np.float32)
    while small.shape[1] > size:
        small = small[:, ::2] + small[:, 1::2]
        small = (small[:, :, ::2] + small[:, :, 1::2]) / 4
    return small.reshape(len(pictures), -1)


def gradients(pictures: np.ndarray) -> np.ndarray:
    levels = pictures.mean(-1, dtype=np.float32)
    return unit(np.hstack([np.diff(levels, axis=axis).reshape(len(levels), -1) for axis in (1, 2)]), damping=SIZE)


def histograms(pictures: np.ndarray) -> np.ndarray:
    """Square roots of joint colour histograms. A pixel is shared between neighbouring bins, so noise moves little."""
    channels = np.ascontiguousarray(pictures.reshape(len(pictures), -1, 3).transpose(2, 0, 1), np.float32)
    levels = channels[:, :, None] * ((COLOUR_LEVELS - 1) / 255)
    red, green, blue = (1 - np.abs(levels - np.arange(COLOUR_LEVELS, dtype=np.float32)[:, None])).clip(0)
    red_green = (red[:, :, None] * green[:, None]).reshape(len(pictures), -1, SIZE**2)
    return np.sqrt(red_green @ blue.transpose(0, 2, 1)).reshape(len(pictures), -1) / SIZE
