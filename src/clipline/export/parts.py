"""Where each clip of a recording goes in its joined video."""

from clipline.errors import ClipError
from clipline.export.cuts import Cut, misfit
from clipline.export.runs import Run
from clipline.joining import Part, lay_out
from clipline.media.video import MAX_SECONDS
from clipline.work import parallel_map


def parts_of(runs: list[Run], *, keep_gaps: bool = False) -> list[Part]:
    """An overlap comes off the end of the earlier clip, because the later one starts on a keyframe."""

    def part(index: int) -> Part:
        repeated = runs[index + 1].cuts[0].repeated_seconds if index + 1 < len(runs) else 0
        if not 0 <= repeated < runs[index].seconds:
            raise misfit(runs[index].cuts[-1].path, repeated, runs[index].seconds)
        return Part(runs[index].source, runs[index].seconds, trimmed_seconds=repeated)

    parts = list(parallel_map(part, range(len(runs))))
    for run, placed in zip(runs, parts, strict=True):
        cut = run.cuts[0]
        if cut.join and not cut.repeated_seconds and cut.join.notes:
            placed.gap_note = cut.join.notes[0].capitalize()
            placed.gap_seconds = _gap_seconds(cut) if keep_gaps else 0.0
    lay_out(parts)
    return parts


def _gap_seconds(cut: Cut) -> float:
    seconds = (cut.join and cut.join.gap_seconds) or 0.0
    if not 0 <= seconds <= MAX_SECONDS:  # also if it is NaN
        cause = f"a gap of {seconds:g} s before it cannot be held open, since the limit is 48 hours"
        raise ClipError(cut.path, f"{cause}; mend the order's joins, or leave out --keep-gaps")
    return seconds
