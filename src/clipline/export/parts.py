"""Where each clip of a recording goes in its joined video."""

from clipline.export.cuts import misfit
from clipline.export.runs import Run
from clipline.joining import Part, lay_out
from clipline.work import parallel_map


def parts_of(runs: list[Run]) -> list[Part]:
    """An overlap comes off the end of the earlier clip, because the later one starts on a keyframe."""

    def part(index: int) -> Part:
        repeated = runs[index + 1].cuts[0].repeated_seconds if index + 1 < len(runs) else 0
        if not 0 <= repeated < runs[index].seconds:
            raise misfit(runs[index].cuts[-1].path, repeated, runs[index].seconds)
        return Part(runs[index].source, runs[index].seconds, trimmed_seconds=repeated)

    parts = list(parallel_map(part, range(len(runs))))
    lay_out(parts)
    return parts
