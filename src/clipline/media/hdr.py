"""HDR pictures as an ordinary screen would show them. FFmpeg's scaler can do this too, but takes seconds to set up."""

from functools import cache

import numpy as np
from av.video.reformatter import ColorTrc

TRANSFERS = ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67  # PQ and HLG
WHITE_NITS = 203  # ITU-R BT.2408
HLG_PEAK_NITS = 1000
HLG_GAMMA = 1.2
SCREEN_GAMMA = 2.4
KNEE = 0.8  # of white; brighter light is squeezed into what is left
LUMA_2020 = np.array([0.2627, 0.678, 0.0593], np.float32)
TO_709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32)


def tone_mapped(signal: np.ndarray, transfer: int) -> np.ndarray:
    """16-bit BT.2020 RGB to BT.709 bytes."""
    light = _light(transfer)[signal >> 4]
    if transfer == ColorTrc.ARIB_STD_B67:
        light *= HLG_PEAK_NITS * (light @ LUMA_2020)[..., None] ** (HLG_GAMMA - 1)
    light = (light @ TO_709.T / WHITE_NITS).clip(0)
    light = np.minimum(light, KNEE) + (1 - KNEE) * np.tanh((light - KNEE).clip(0) / (1 - KNEE))
    return (255 * light ** (1 / SCREEN_GAMMA) + 0.5).astype(np.uint8)


@cache
def _light(transfer: int) -> np.ndarray:
    """For each 12-bit level, by ITU-R BT.2100: nits for PQ, and scene light from 0 to 1 for HLG."""
    level = np.linspace(0, 1, 4096, dtype=np.float32)
    if transfer == ColorTrc.ARIB_STD_B67:
        return np.where(level < 0.5, level**2 / 3, (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    root = level ** (1 / 78.84375)
    return 10000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
