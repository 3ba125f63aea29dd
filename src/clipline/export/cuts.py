"""What all exports share: how much of each clip is used, and which files they read."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from clipline.cache.store import Store
from clipline.errors import ClipError
from clipline.files.outputs import Inputs
from clipline.media.clip import Clip
from clipline.media.companions import with_companions
from clipline.media.timing import timing_of
from clipline.ordering import Join, Ordering
from clipline.ordering.glances import read_glance
from clipline.ordering.saved import SavedOrdering
from clipline.work import parallel_map

ROUNDING_SECONDS = 0.001  # an order gives its overlaps to the millisecond


@dataclass(frozen=True)
class Cut:
    path: Path
    seconds: float
    join: Join | None  # to the clip before

    @property
    def repeated_seconds(self) -> float:
        return self.join.overlap_seconds if self.join else 0.0


def cuts_of(ordering: Ordering, groups: Iterable[list[Path]]) -> list[list[Cut]]:
    joins = {(join.before, join.after): join for join in ordering.joins}
    found = []
    for group in groups:
        lengths = dict(zip(group, parallel_map(seconds_of, group), strict=True))
        cuts: list[Cut] = []
        for clip in group:
            join = joins.get((cuts[-1].path, clip)) if cuts else None
            if join:
                _check_overlap(join, lengths)
            cuts.append(Cut(clip, lengths[clip], join))
        found.append(cuts)
    return found


def check_overlaps(ordering: Ordering) -> None:
    """For an export that needs no cuts. Only clips that overlap are read."""
    for join in ordering.joins:
        if join.overlap_seconds:
            _check_overlap(join, {clip: seconds_of(clip) for clip in (join.before, join.after)})


def seconds_of(clip: Path) -> float:
    timing = timing_of(clip)
    return timing.seconds if timing else read_glance(Clip(clip), Store()).form.seconds


def inputs_of(ordering: Ordering) -> Inputs:
    clips = [*ordering.paths, *(clip for group in ordering.groups for clip in group)]
    clips += [failure.path for failure in ordering.failed]
    if isinstance(ordering, SavedOrdering):
        return Inputs(with_companions(clips + ordering.unused), [ordering.file])
    return Inputs(with_companions(clips))


def _check_overlap(join: Join, lengths: dict[Path, float]) -> None:
    for clip in join.before, join.after:
        if not 0 <= join.overlap_seconds <= lengths[clip] + ROUNDING_SECONDS:  # also if it is NaN
            raise misfit(clip, join.overlap_seconds, lengths[clip])


def misfit(clip: Path, overlap_seconds: float, seconds: float) -> ClipError:
    cause = f"an overlap of {overlap_seconds:g} s does not fit its {seconds:g} s"
    return ClipError(clip, f"{cause}; mend the order's joins")
