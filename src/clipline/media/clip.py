"""What a clip is: a whole file, or a span of one."""

from dataclasses import dataclass
from pathlib import Path

from clipline.files.digests import digest, fingerprint
from clipline.media.companions import companions_of, faults_of
from clipline.media.container import check_file


@dataclass(frozen=True)
class Clip:
    path: Path
    # [start, end) in seconds from the first picture; None for the whole file.
    span_seconds: tuple[float, float] | None = None
    # What is said in the clip, for data sets that list it. None looks for subtitles.
    text: str | None = None
    subtitle_encoding: str | None = None  # None detects it

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path))

    def content_key(self) -> str:
        """A value that changes whenever the clip's pictures or sound do."""
        check_file(self.path)
        companions = map(fingerprint, companions_of(self.path))
        return digest(fingerprint(self.path), self.span_seconds, *companions, *faults_of(self.path))
