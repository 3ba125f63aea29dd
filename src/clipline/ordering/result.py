"""What ordering returns."""

from dataclasses import dataclass, field
from pathlib import Path

from clipline.errors import Failure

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
class Ordering:
    paths: list[Path]
    groups: list[list[Path]]
    joins: list[Join]
    failed: list[Failure] = field(default_factory=list)
    precision: dict[str, str] = field(default_factory=dict)  # of each modality's backbone
