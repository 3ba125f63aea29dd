"""Finding the shots of a video with PySceneDetect, in one decode and in memory that does not grow."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from clipline.media.video import Frame, Video
from clipline.work import ahead

DETECTION_WIDTH = 64
PICTURE_WIDTH = 320
COLOUR_LEVELS = 6
COLOUR_EVERY = 8  # frames
MIN_SHOT_SECONDS = 0.6  # the `scenedetect` command's default
# The detector weighs a frame against this many on each side, and so reports a cut this many frames late.
DETECTOR_DELAY = 2
# Decoding runs beside detection, by about so many lines of picture: 32 frames of 360p, 5 of 4K.
AHEAD_LINES = 32 * 360
MAX_AHEAD = 32


@dataclass(frozen=True)
class Shot:
    start_seconds: float
    end_seconds: float
    colours: np.ndarray = field(repr=False)  # the mean joint RGB histogram, which sums to 1
    first: np.ndarray = field(repr=False)
    last: np.ndarray = field(repr=False)


def find_shots(video: Video, *, detect: bool = True) -> Iterator[Shot]:
    """Without `detect`, the whole video is one shot."""
    import cv2

    video.check_picture()

    def histogram(frame: Frame) -> np.ndarray:
        small = np.ascontiguousarray(video.pixels(frame, *video.size_at(DETECTION_WIDTH), smooth=False))
        return cv2.calcHist([small], [0, 1, 2], None, [COLOUR_LEVELS] * 3, [0, 256] * 3).ravel()

    def shot() -> Shot:
        pictures = (video.pixels(frame, *video.size_at(PICTURE_WIDTH)) for frame in (first, last))
        return Shot(first.start_seconds, last.end_seconds, (counts / counts.sum()).astype(np.float32), *pictures)

    frames = _marked_frames(video, detect)
    first, _ = next(frames)
    last = first
    counts = histogram(first).astype(np.float64)
    for number, (frame, opens_shot) in enumerate(frames):
        if opens_shot:
            yield shot()
            first = frame
            counts = histogram(frame).astype(np.float64)
        elif number % COLOUR_EVERY == 0:
            counts += histogram(frame)
        last = frame
    yield shot()


def _marked_frames(video: Video, detect: bool) -> Iterator[tuple[Frame, bool]]:
    """Each frame, and whether a cut lies just before it."""
    from scenedetect import AdaptiveDetector, FrameTimecode

    rate = 1 / video.frame_seconds
    size = video.size_at(DETECTION_WIDTH)
    detector = AdaptiveDetector(min_scene_len=round(MIN_SHOT_SECONDS * rate), window_width=DETECTOR_DELAY)
    waiting: deque[tuple[Frame, bool]] = deque()
    frames = ahead(video.frames(), max(1, min(MAX_AHEAD, AHEAD_LINES // video.height)))
    for number, frame in enumerate(frames):
        waiting.append((frame, False))
        if detect:
            small = np.ascontiguousarray(video.pixels(frame, *size, smooth=False)[..., ::-1])
            if detector.process_frame(FrameTimecode(number, rate), small):
                waiting[0] = waiting[0][0], True
        if len(waiting) > DETECTOR_DELAY:
            yield waiting.popleft()
    yield from waiting
