"""Motion features that need no weights: how much moves which way, by region and by half of the segment."""

import numpy as np

from clipline.media.grid import SEGMENT_FRAMES

SIZE = 64
WINDOW = 8  # pixels that share one flow vector
REGIONS = 4  # along each side
CHANNELS = 2 * REGIONS * REGIONS * 5  # halves × regions × (right, left, down, up, change)
# Keeps flat windows, where no motion can be seen, at zero.
DAMPING = 1e-4


def motion_features(stacks: np.ndarray) -> np.ndarray:
    """(rows, 16, 64, 64, 3) RGB bytes to (rows, 160), by Lucas–Kanade flow between neighbouring frames."""
    grey = stacks @ np.array([0.299, 0.587, 0.114], np.float32) / 255
    dt = np.diff(grey, axis=1)
    dy, dx = np.gradient((grey[:, 1:] + grey[:, :-1]) / 2, axis=(2, 3))
    xx, yy, xy, xt, yt = (_pooled(a * b, WINDOW) for a, b in [(dx, dx), (dy, dy), (dx, dy), (dx, dt), (dy, dt)])
    xx = xx + DAMPING
    yy = yy + DAMPING
    right = (xy * yt - yy * xt) / (xx * yy - xy**2)
    down = (xy * xt - xx * yt) / (xx * yy - xy**2)
    kinds = np.stack([right, -right, down, -down, 10 * _pooled(np.abs(dt), WINDOW)], axis=2).clip(0, WINDOW)
    regions = _pooled(kinds, SIZE // WINDOW // REGIONS)
    halves = [half.mean(1) for half in np.split(regions, [SEGMENT_FRAMES // 2], axis=1)]
    return np.sqrt(np.stack(halves, axis=1)).reshape(len(stacks), CHANNELS)


def _pooled(x: np.ndarray, side: int) -> np.ndarray:
    """The mean of each square of the last two axes."""
    averaging = np.eye(x.shape[-1] // side, dtype=np.float32).repeat(side, axis=0) / side
    return averaging.T @ (x @ averaging)
