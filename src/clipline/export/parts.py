"""Where each clip of a recording goes in its joined video."""

from clipline.export.cuts import Cut, misfit
from clipline.joining import Part, lay_out
from clipline.work import parallel_map


def parts_of(cuts: list[Cut]) -> list[Part]:
    """An overlap comes off the end of the earlier clip, because the later one starts on a keyframe."""

    def part(index: int) -> Part:
        repeated = cuts[index + 1].repeated_seconds if index + 1 < len(cuts) else 0
        if not 0 <= repeated < cuts[index].seconds:
            raise misfit(cuts[index].path, repeated, cuts[index].seconds)
        return Part(cuts[index].path, cuts[index].seconds, trimmed_seconds=repeated)

    parts = list(parallel_map(part, range(len(cuts))))
    lay_out(parts)
    return parts
