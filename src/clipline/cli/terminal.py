"""How commands speak: results on stdout; progress, warnings and errors on stderr."""

import json
import os
import signal
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import is_dataclass
from typing import Any

from clipline import work
from clipline.cli.streams import guard_streams
from clipline.errors import CliplineError, CliplineWarning, Failure, SettingError, explained

FAILED = 1
WRONG_CALL = 2
INTERRUPTED = 130


def printable(text: object) -> str:
    """A file's name may hold control characters, which a terminal would obey."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def say(message: object) -> None:
    print(printable(message), file=sys.stderr)


def print_json(result: Any) -> None:
    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {name: part for name, part in vars(value).items() if not name.startswith("_")}
        return os.fspath(value)

    print(json.dumps(result, default=plain, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, align: str = "", title: str = "") -> None:
    """`align` has an `l` or an `r` for each column. Without it, all but the first are set right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, side in zip(header, align or "l" + "r" * (len(header) - 1), strict=True):
        table.add_column(Text(name), justify="left" if side == "l" else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 1000)
    if title:
        console.print(Text(f"\n{printable(title)}", style="bold"))
    console.print(table)


def print_left_out(left_out: dict[str, int]) -> None:
    for reason, count in left_out.items():
        say(f"{count:,} {'scene' if count == 1 else 'scenes'} left out: {reason}")


def finish(failed: Sequence[Failure]) -> None:
    for failure in failed:
        say(f"error: {failure}")
    if failed:
        sys.exit(FAILED)


@contextmanager
def reporting() -> Iterator[None]:
    """Draws progress on a terminal, and turns clipline's errors and warnings into single lines."""
    said = set()
    show_others = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **how: Any) -> None:
        if not issubclass(category, CliplineWarning):
            show_others(message, category, *where, **how)
        elif str(message) not in said:
            said.add(str(message))
            say(f"warning: {message}")

    warnings.showwarning = show
    # As an exception, so that unfinished outputs are taken away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    guard_streams()
    bars = _Bars()
    work.tracker.set(bars.track if sys.stderr.isatty() else None)
    try:
        try:
            yield
        finally:
            bars.close()
            sys.stdout.flush()  # here, so that a full disk is reported like any other error
    except (CliplineError, OSError, MemoryError) as error:
        say(f"error: {explained(error)}")
        sys.exit(WRONG_CALL if isinstance(error, SettingError) else FAILED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


class _Bars:
    def __init__(self) -> None:
        self.progress: Any = None

    def track(self, items: Iterable[Any], description: str, total: int | None) -> Iterator[Any]:
        if self.progress is None:
            from rich import progress
            from rich.console import Console

            columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
            counts = progress.TaskProgressColumn(), progress.TimeRemainingColumn()
            self.progress = progress.Progress(
                *columns, *counts, console=Console(stderr=True), transient=True, redirect_stdout=False
            )
        bars = self.progress
        task = bars.add_task(printable(description), total=total)
        bars.start()
        try:
            for item in items:
                yield item
                bars.advance(task)
        finally:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()

    def close(self) -> None:
        if self.progress:
            self.progress.stop()
