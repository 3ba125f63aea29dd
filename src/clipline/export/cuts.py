"""What all exports share: how much of each clip is used, and which files may be written."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from clipline.errors import SettingError
from clipline.features.store import Store
from clipline.files.outputs import check_free
from clipline.media.clip import Clip
from clipline.media.segments import Reader
from clipline.ordering import Join, Ordering
from clipline.ordering.ends import read_ends
from clipline.work import parallel_map


@dataclass(frozen=True)
class Cut:
    path: Path
    seconds: float
    join: Join | None  # to the clip before

    @property
    def repeated_seconds(self) -> float:
        return self.join.overlap_seconds if self.join else 0.0


def cuts_of(ordering: Ordering, groups: Iterable[list[Path]]) -> list[list[Cut]]:
    store, joins = Store(), {join.after: join for join in ordering.joins}

    def cut(path: Path) -> Cut:
        return Cut(path, read_ends(Reader(Clip(path)), store).form.seconds, joins.get(path))

    return [list(parallel_map(cut, group)) for group in groups]


def check_targets(targets: Iterable[Path], ordering: Ordering, overwrite: bool) -> None:
    """Even with `overwrite`, no clip is ever replaced."""
    inputs = [*ordering.paths, *(failure.path for failure in ordering.failed)]
    taken = {os.path.realpath(path) for path in inputs} | {_place(path) for path in inputs}
    for target in targets:
        if _place(target) in taken:
            raise SettingError(f"{target} is one of the clips; write to another place")
        check_free(target, overwrite)


def numbered(count: int) -> list[str]:
    """From 1, padded so that they sort."""
    return [f"{number:0{max(2, len(str(count)))}}" for number in range(1, count + 1)]


def _place(path: Path) -> str:
    """Where the name itself is, even if it is a link."""
    return str(path.parent.resolve() / path.name)
