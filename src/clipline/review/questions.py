"""What a person is asked about a draft. Each question is about the end of one clip: what follows it?"""

from collections import defaultdict
from pathlib import Path

from clipline.ordering import Join
from clipline.ordering.recordings import MAX_ALTERNATIVES
from clipline.review.draft import Draft

# The end of a recording is asked about only if some clip follows it at least this likely.
WORTH_ASKING = 0.02


def offers_of(draft: Draft) -> dict[Path, list[Join]]:
    """For each clip, the alternatives that could still be taken, the likeliest first."""
    offers = defaultdict(list)
    for join in sorted(draft.alternatives.values(), key=lambda join: -join.confidence):
        if _can_be_taken(join, draft):
            offers[join.before].append(join)
    return {clip: joins[:MAX_ALTERNATIVES] for clip, joins in offers.items()}


def queue_of(draft: Draft, offers: dict[Path, list[Join]]) -> list[Path]:
    """The doubtful joins, worst first, and then the recordings that may go on, likeliest first."""
    doubtful = sorted((join for join in draft.joins.values() if join.doubt), key=lambda join: join.confidence)
    open_ends = (joins[0] for clip, joins in offers.items() if clip not in draft.join_after)
    return [join.before for join in (*doubtful, *(join for join in open_ends if join.confidence >= WORTH_ASKING))]


def _can_be_taken(join: Join, draft: Draft) -> bool:
    if not join.confidence or join.before not in draft.places or join.after not in draft.places:
        return False
    rival = draft.join_before.get(join.after)
    is_spoken_for = rival is not None and rival.confidence >= 1
    return not is_spoken_for and not draft.would_loop(join.before, join.after)
