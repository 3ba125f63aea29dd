"""What a clip is: a whole file, or a span of one."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Clip:
    path: Path
    # [start, end) in seconds from the first picture; None for the whole file.
    span_seconds: tuple[float, float] | None = None
    # What is said in the clip, for data sets that list it. None looks for subtitles.
    text: str | None = None
