"""Which shots share a camera set-up, such as one side of a dialogue.

Tapaswi et al., "StoryGraphs", CVPR 2014, call such shots a thread.
"""

from collections import deque
from typing import Any

import numpy as np

from clipline.datasets.shots import Shot

REACH = 24  # shots
MIN_MATCHES = 20
MAX_KEYPOINTS = 300
# Lowe's test: a match counts if it is this much closer than the next best.
RATIO = 0.75

Keypoints = tuple[np.ndarray, Any]


class CameraSetups:
    """Takes shots in order. `labels` then has one number a shot, shared by the shots of a set-up."""

    def __init__(self) -> None:
        self.labels = np.zeros(0, np.int64)
        self._recent: deque[Keypoints] = deque(maxlen=REACH)

    def add(self, shot: Shot) -> None:
        index = len(self.labels)
        opening = _keypoints(shot.first)
        self.labels = np.append(self.labels, index)
        for earlier, closing in enumerate(self._recent, start=index - len(self._recent)):
            if self.labels[earlier] != self.labels[index] and _same_view(closing, opening, shot.first.shape):
                self.labels[self.labels == self.labels[index]] = self.labels[earlier]
        self._recent.append(_keypoints(shot.last))


def _keypoints(picture: np.ndarray) -> Keypoints:
    import cv2

    grey = cv2.cvtColor(np.ascontiguousarray(picture), cv2.COLOR_RGB2GRAY)
    points, descriptors = cv2.SIFT.create(MAX_KEYPOINTS).detectAndCompute(grey, None)
    return np.array([point.pt for point in points], np.float32), descriptors


def _same_view(one: Keypoints, other: Keypoints, shape: tuple[int, ...]) -> bool:
    import cv2

    if min(len(one[0]), len(other[0])) < MIN_MATCHES:
        return False
    nearest = cv2.BFMatcher().knnMatch(one[1], other[1], k=2)
    matches = np.array(
        [(best.queryIdx, best.trainIdx) for best, second in nearest if best.distance < RATIO * second.distance]
    )
    if len(matches) < MIN_MATCHES:
        return False
    in_one, in_other = matches.T
    homography, agreeing = cv2.findHomography(one[0][in_one], other[0][in_other], cv2.RANSAC, 3)
    if homography is None or agreeing.sum() < MIN_MATCHES:
        return False
    size = np.array(shape[1::-1], np.float32)
    corners = np.array([[(0, 0), (0, 1), (1, 0), (1, 1)]], np.float32) * size
    return bool(np.linalg.norm((cv2.perspectiveTransform(corners, homography) - corners) / size, axis=-1).sum() < 1)
