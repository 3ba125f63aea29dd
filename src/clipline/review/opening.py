"""From the paths that a user gives to a draft and its file: a new order, a saved one, or a review that goes on."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from clipline.errors import CliplineError, SettingError
from clipline.media.discover import find_clips
from clipline.ordering import load_ordering, order
from clipline.ordering.saved import parse_order
from clipline.review.draft import Draft
from clipline.review.facts import digests_of
from clipline.review.order_file import OrderFile, earlier_review, origin_of

Opened = tuple[Draft, OrderFile]


def opener(paths: Sequence[Path]) -> Callable[[], Opened]:
    """Refuses what it can at once, and leaves the long work for later."""
    orders = [path for path in paths if path.suffix.lower() == ".json" and not path.is_dir()]
    if not orders:
        return partial(_open_pile, find_clips(paths, or_sound=True))
    if len(paths) > 1:
        raise SettingError(f"{orders[0]} is a saved order, which is reviewed alone; give either it or clips")
    return partial(_go_on if parse_order(orders[0]).review_of else _open_order, orders[0])


def _open_pile(clips: list[Path]) -> Opened:
    digests = digests_of(clips)
    origin = origin_of(digests)
    if earlier := earlier_review(origin):
        return _go_on(earlier)
    ordering = order(clips, on_error="skip")
    if not ordering.paths:
        raise CliplineError(f"no clip can be read, such as {ordering.failed[0]}")
    return Draft.of(ordering), OrderFile(None, origin, digests, ordering.failed)


def _open_order(file: Path) -> Opened:
    origin = origin_of(digests_of([file]))
    earlier = earlier_review(origin)
    return _go_on(earlier) if earlier else _go_on(file, new_origin=origin)


def _go_on(file: Path, *, new_origin: str = "") -> Opened:
    """With a new origin, the file is the user's own, and edits go to another."""
    saved = parse_order(file)
    ordering = load_ordering(file)
    used = set(ordering.paths)
    draft = Draft.of(ordering, left_out=(clip for clip in dict.fromkeys(saved.paths) if clip not in used))
    digests = {Path(clip): content for clip, content in saved.digests.items()}
    digests |= digests_of([clip for clip in draft.clips + draft.left_out if clip not in digests])
    return draft, OrderFile(None if new_origin else file, new_origin or saved.review_of, digests, saved.failed)
