"""An order that `clipline order --json` printed, and that a user may have edited since."""

import json
import os
from collections import Counter
from dataclasses import dataclass, field, fields, replace
from itertools import pairwise
from pathlib import Path

import msgspec

from clipline.errors import CliplineError, Failure
from clipline.files.text import read_text
from clipline.media.container import check_file
from clipline.ordering.arrange import order
from clipline.ordering.result import VERSION, Duplicate, Join, Ordering

MAX_BYTES = 100_000_000
BY_HAND = "you placed it"


class _Saved(msgspec.Struct):
    groups: list[list[Path]]
    paths: list[Path] = []
    joins: list[Join] = []
    duplicates: list[Duplicate] = []
    failed: list[Failure] = []
    version: int = VERSION


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedOrdering(Ordering):
    """Knows its file and the other clips named there, so that no export replaces them."""

    file: Path = field(repr=False)
    unused: list[Path] = field(repr=False)

    def __eq__(self, other: object) -> bool:
        names = [part.name for part in fields(Ordering)]
        return isinstance(other, Ordering) and all(getattr(self, name) == getattr(other, name) for name in names)


def load_ordering(path: str | os.PathLike[str]) -> Ordering:
    """`groups` decides. Neighbours that the file has no join for are measured for their overlap."""
    saved = _parse(path := Path(path))
    groups = [group for group in saved.groups if group]
    clips = [clip for group in groups for clip in group]
    if not clips:
        raise CliplineError(f'{path}: it lists no clips; give each recording as a list of paths under "groups"')
    if twice := [clip for clip, count in Counter(clips).items() if count > 1]:
        raise CliplineError(f'{path}: {twice[0]} stands twice under "groups"; take one out')
    if missing := [clip for clip in clips if not clip.exists()]:
        raise CliplineError(f"{path}: there is no {missing[0]}; run this in the folder where the order was made")
    known = {(join.before, join.after): join for join in saved.joins}
    pairs = [pair for group in groups for pair in pairwise(group)]
    place = {clip: index for index, clip in enumerate(saved.paths)}
    if set(pairs) == set(known):  # "groups" was not edited
        for a, b in pairs:
            if known[a, b].confidence > 0.999 and place.get(a, 0) > place.get(b, len(place)):
                raise CliplineError(f'{path}: "paths" puts {b} before {a}, but only "groups" is read; edit that')
    joins = [known.get(pair) or _measured(*pair) for pair in pairs]
    alone = {group[0] for group in groups if len(group) == 1}
    # A duplicate counts again once it is moved into a recording, or its original is in none.
    copies = [copy for copy in saved.duplicates if copy.path in alone]
    recorded = set(clips) - {copy.path for copy in copies}
    duplicates = [copy for copy in copies if copy.original in recorded]
    named = {*saved.paths, *(failure.path for failure in saved.failed)}
    unused = sorted(named - set(clips))
    return SavedOrdering(clips, groups, joins, duplicates=duplicates, file=path.absolute(), unused=unused)


def _parse(path: Path) -> _Saved:
    check_file(path)
    if path.stat().st_size > MAX_BYTES:
        raise CliplineError(f"{path}: past the limit of 100 MB for an order; give what `clipline order --json` printed")
    try:
        saved = msgspec.convert(json.loads(read_text(path)), _Saved, dec_hook=lambda kind, text: kind(text))
    except (ValueError, RecursionError) as error:
        raise CliplineError(f"{path}: not an order ({error}); mend it, or save `clipline order --json` again") from None
    if saved.version > VERSION:
        raise CliplineError(f"{path}: this order is from a newer clipline; upgrade it")
    return saved


def _measured(before: Path, after: Path) -> Join:
    found = order([before, after], one_sequence=True, content_only=True).joins
    if found and found[0].before == before:
        return replace(found[0], confidence=1.0, doubt=None, reason=BY_HAND)
    return Join(before, after, 1.0, 0.0, reason=BY_HAND)
