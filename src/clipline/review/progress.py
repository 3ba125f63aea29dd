"""How far the long work is, for the page to ask."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(eq=False)
class Step:
    description: str
    total: int | None
    done: int = 0


class Progress:
    def __init__(self) -> None:
        self.steps: list[Step] = []  # the outermost first

    def track(self, items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        step = Step(description, total)
        self.steps.append(step)
        try:
            for item in items:
                yield item
                step.done += 1
        finally:
            self.steps.remove(step)
