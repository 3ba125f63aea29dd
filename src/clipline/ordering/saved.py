"""An order that `clipline order --json` printed, and that a user may have edited since."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import pairwise
from pathlib import Path

import msgspec

from clipline.errors import CliplineError, Failure, warn
from clipline.files.digests import portable_fingerprint
from clipline.files.text import read_text
from clipline.media.container import check_file
from clipline.ordering.arrange import order
from clipline.ordering.result import VERSION, Duplicate, Join, Ordering

MAX_BYTES = 100_000_000
BY_HAND = "you placed it"


class Saved(msgspec.Struct):
    """What the file holds."""

    groups: list[list[Path]]
    paths: list[Path] = []
    joins: list[Join] = []
    duplicates: list[Duplicate] = []
    failed: list[Failure] = []
    alternatives: list[Join] = []
    names: dict[str, str] = {}  # of recordings, each by one of its clips
    digests: dict[str, str] = {}  # of the clips, when they were reviewed
    review_of: str = ""  # a digest of the pile or the order that `clipline review` began with
    version: int = VERSION


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedOrdering(Ordering):
    """Knows its file and the other clips named there, so that no export replaces them."""

    file: Path = field(repr=False)
    unused: list[Path] = field(repr=False)
    names: dict[Path, str] = field(repr=False)

    def name_of(self, recording: Sequence[Path]) -> str:
        return next((self.names[clip] for clip in recording if clip in self.names), "")

    def __eq__(self, other: object) -> bool:
        names = [part.name for part in fields(Ordering)]
        return isinstance(other, Ordering) and all(getattr(self, name) == getattr(other, name) for name in names)


def load_ordering(path: str | os.PathLike[str]) -> Ordering:
    """`groups` decides. Neighbours that the file has no join for are measured for their overlap."""
    saved = parse_order(path := Path(path))
    groups = [group for group in saved.groups if group]
    clips = [clip for group in groups for clip in group]
    if not clips:
        raise CliplineError(f'{path}: it lists no clips; give each recording as a list of paths under "groups"')
    if twice := [clip for clip, count in Counter(clips).items() if count > 1]:
        raise CliplineError(f'{path}: {twice[0]} stands twice under "groups"; take one out')
    if missing := [clip for clip in clips if not clip.exists()]:
        raise CliplineError(f"{path}: there is no {missing[0]}; run this in the folder where the order was made")
    for clip in clips:
        if (digest := saved.digests.get(str(clip))) and digest != portable_fingerprint(clip):
            warn(f"{clip} has changed since it was reviewed; check its joins again")
    known = {(join.before, join.after): join for join in saved.joins}
    pairs = [pair for group in groups for pair in pairwise(group)]
    place = {clip: index for index, clip in enumerate(saved.paths)}
    if set(pairs) == set(known):  # "groups" was not edited
        for a, b in pairs:
            if known[a, b].confidence > 0.999 and place.get(a, 0) > place.get(b, len(place)):
                raise CliplineError(f'{path}: "paths" puts {b} before {a}, but only "groups" is read; edit that')
    joins = [known.get(pair) or measured_join(*pair) for pair in pairs]
    alone = {group[0] for group in groups if len(group) == 1}
    # A duplicate counts again once it is moved into a recording, or its original is in none.
    copies = [copy for copy in saved.duplicates if copy.path in alone]
    recorded = set(clips) - {copy.path for copy in copies}
    duplicates = [copy for copy in copies if copy.original in recorded]
    named = {*saved.paths, *(failure.path for failure in saved.failed)}
    unused = sorted(named - set(clips))
    return SavedOrdering(
        clips,
        groups,
        joins,
        duplicates=duplicates,
        alternatives=saved.alternatives,
        file=path.absolute(),
        unused=unused,
        names={Path(clip): name for clip, name in saved.names.items()},
    )


def parse_order(path: Path) -> Saved:
    check_file(path)
    if path.stat().st_size > MAX_BYTES:
        raise CliplineError(f"{path}: past the limit of 100 MB for an order; give what `clipline order --json` printed")
    try:
        saved = msgspec.convert(json.loads(read_text(path)), Saved, dec_hook=lambda kind, text: kind(text))
    except (ValueError, RecursionError) as error:
        raise CliplineError(f"{path}: not an order ({error}); mend it, or save `clipline order --json` again") from None
    if saved.version > VERSION:
        raise CliplineError(f"{path}: this order is from a newer clipline; upgrade it")
    return saved


def measured_join(before: Path, after: Path) -> Join:
    found = order([before, after], one_sequence=True, content_only=True).joins
    if found and found[0].before == before:
        return replace(found[0], confidence=1.0, doubt=None, reason=BY_HAND)
    return Join(before, after, 1.0, 0.0, reason=BY_HAND)
