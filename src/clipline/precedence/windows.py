"""Which of a clip's segments the encoder sees (the paper's section 3.4)."""

import numpy as np

from clipline.files.digests import array_digest
from clipline.ordering.model import Sampling


def window(
    features: np.ndarray, segments: int, sampling: Sampling, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Consecutive segments, (segments, channels) to (channels, t). A clip that is too short repeats its last one.

    Without `rng`, a random window is drawn from the features themselves, so that a clip always gets the same.
    """
    latest = max(0, len(features) - segments)
    if sampling == "random":
        start = int((rng or np.random.default_rng(int(array_digest(features), 16))).integers(latest + 1))
    else:
        start = latest if sampling == "last" else 0
    return window_at(features, segments, start)


def window_at(features: np.ndarray, segments: int, start: int) -> np.ndarray:
    return features[np.minimum(start + np.arange(segments), len(features) - 1)].T
