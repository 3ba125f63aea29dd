"""What ordering returns."""

from dataclasses import dataclass, field
from pathlib import Path

from clipline.errors import Failure

VERSION = 1
# A join below this confidence is worth a look.
SURE = 0.95


@dataclass(frozen=True)
class Join:
    before: Path
    after: Path
    confidence: float  # the probability that `after` comes directly after `before`
    overlap_seconds: float  # how much of `after` repeats the end of `before`
    doubt: str | None = None  # why the join should be checked, if it should


@dataclass(frozen=True)
class Duplicate:
    path: Path
    original: Path  # the clip that is kept, and holds all of this one
    offset_seconds: float | None = None  # where an excerpt starts in it; None for a whole copy


@dataclass(frozen=True)
class Ordering:
    paths: list[Path]
    groups: list[list[Path]]  # each duplicate is a group of its own, after the recordings
    joins: list[Join]
    failed: list[Failure] = field(default_factory=list)
    duplicates: list[Duplicate] = field(default_factory=list)
    precision: dict[str, str] = field(default_factory=dict)  # of each modality's backbone
    version: int = VERSION

    @property
    def recordings(self) -> list[list[Path]]:
        """The groups without the duplicates."""
        spare = {duplicate.path for duplicate in self.duplicates}
        return [group for group in self.groups if group[0] not in spare]
