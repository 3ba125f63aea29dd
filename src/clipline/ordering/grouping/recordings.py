"""From one order of all clips to the clips of each recording."""

from collections.abc import Sequence
from itertools import pairwise

from clipline.ordering.corrections import Corrections
from clipline.ordering.ends import Form
from clipline.ordering.evidence import Evidence
from clipline.ordering.grouping.merging import merge


def recordings(
    single: list[int], evidence: Evidence, forms: Sequence[Form], corrections: Corrections
) -> list[list[int]]:
    """The single order is cut wherever nothing runs across a join, and the runs are merged by their likeness."""
    unbroken = set(map(tuple, evidence.seams[evidence.unbroken].tolist())) - set(corrections.forbid)
    separated, forced = corrections.separated(), set(corrections.force)
    runs = [single[:1]]
    for before, after in pairwise(single):
        clashes = after in corrections.first or any({a, b} - {after} <= set(runs[-1]) for a, b in separated)
        if (before, after) in forced or ((before, after) in unbroken and not clashes):
            runs[-1].append(after)
        else:
            runs.append([after])
    odds = dict(zip(map(tuple, evidence.kin.tolist()), evidence.kinship.tolist(), strict=True))
    formats = {clip: forms[clip].format for clip in single}
    forks = [(a, b) for a, b in evidence.forks.tolist() if a in formats and b in formats]
    return merge(runs, odds, formats, forks + separated)
