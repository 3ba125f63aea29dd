"""What ordering returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clipline.errors import Failure

VERSION = 1


@dataclass(frozen=True)
class Join:
    before: Path
    after: Path
    confidence: float  # the probability that `after` comes directly after `before`
    overlap_seconds: float  # how much of `after` repeats the end of `before`
    doubt: str | None = None  # why the join may be wrong, if it may
    gap_seconds: float | None = None  # footage lost here: 0 where the clips touch or overlap, None where unknown
    reason: str = ""  # what decided it

    @property
    def notes(self) -> list[str]:
        """What is repeated or missing here, in words."""
        if self.overlap_seconds:
            return [f"repeats {self.overlap_seconds:.2f} s"]
        if self.gap_seconds:
            return [f"{round(self.gap_seconds, 1 if self.gap_seconds < 10 else 0):g} s missing"]
        return ["footage may be missing"] if self.gap_seconds is None and self.reason else []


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
    alternatives: list[Join] = field(default_factory=list)  # likely joins that were not made

    @property
    def recordings(self) -> list[list[Path]]:
        """The groups without the duplicates."""
        spare = {duplicate.path for duplicate in self.duplicates}
        return [group for group in self.groups if group[0] not in spare]

    def name_of(self, recording: Sequence[Path]) -> str:
        """What a user calls it. Only a saved order has names."""
        return ""
