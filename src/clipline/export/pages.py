"""What the report and the review page share: their templates' surroundings, and their words for an order."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

import jinja2

from clipline.export.cuts import Cut
from clipline.ordering import Duplicate, Join


@dataclass(frozen=True)
class Strip:
    """A recording as a page shows it."""

    number: int
    name: str
    cuts: list[Cut]

    @property
    def title(self) -> str:
        return self.name or f"Recording {self.number}"

    @property
    def joins(self) -> list[Join]:
        return [cut.join for cut in self.cuts if cut.join]

    @property
    def seconds(self) -> float:
        return sum(cut.seconds - cut.repeated_seconds for cut in self.cuts)

    @property
    def doubts(self) -> int:
        return sum(bool(join.doubt) for join in self.joins)

    @property
    def gaps(self) -> int:
        return sum(map(has_gap, self.joins))


def templates(*packages: str) -> jinja2.Environment:
    """Those of the report and of these packages. Whatever they are given is escaped."""
    loaders = [jinja2.PackageLoader(package, ".") for package in (*packages, "clipline.export")]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({word.__name__: word for word in (clock, counted, has_gap, kinship, percent, remarks)})
    return environment


def labeller(clips: Collection[Path]) -> Callable[[Path], str]:
    """Names a clip by its file, and by its folder too if two files share a name."""
    is_unique = len({clip.name for clip in clips}) == len(clips)
    return lambda clip: clip.name if is_unique else str(Path(*clip.parts[-2:]))


def has_gap(join: Join) -> bool:
    return bool(join.notes) and not join.overlap_seconds


def percent(join: Join) -> int:
    return min(99, int(100 * join.confidence))


def remarks(join: Join) -> str:
    return " · ".join(filter(None, [join.doubt or join.reason, *join.notes]))


def kinship(duplicate: Duplicate) -> str:
    offset = duplicate.offset_seconds
    return "a copy of" if offset is None else f"an excerpt, from {offset:.2f} s, of"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
