"""From files to their order, and to the recordings that they make up."""

import os
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from clipline.cache.store import Store
from clipline.errors import CliplineError, Failure, SettingError, check_choice, warn
from clipline.media.clip import Clip
from clipline.media.discover import Paths, find_clips
from clipline.ordering.corrections import Corrections, Name
from clipline.ordering.evidence.content import Content
from clipline.ordering.model import Model, load_model
from clipline.ordering.pile import read_pile
from clipline.ordering.recordings import Cover
from clipline.ordering.result import Duplicate, Ordering
from clipline.ordering.sequence import MAX_EXACT
from clipline.ordering.tuning import SETTLED
from clipline.runtime import Precision
from clipline.work import each_readable, small_matrices

if TYPE_CHECKING:
    from clipline.precedence.term import Precedence

MAX_CLIPS = 10_000


@small_matrices()
def order(
    paths: Paths,
    *,
    model: Model | str | os.PathLike[str] = "default",
    one_sequence: bool = False,
    strict: bool = False,
    content_only: bool = False,
    excerpts: bool = False,
    first: Paths = (),
    alone: Paths = (),
    force: Iterable[tuple[Name, Name]] = (),
    forbid: Iterable[tuple[Name, Name]] = (),
    apart: Iterable[tuple[Name, Name]] = (),
    precision: Precision = "int8",
    on_error: Literal["raise", "skip"] = "raise",
) -> Ordering:
    """Split clips into recordings, and put each in order. `paths` are files or folders.

    `one_sequence` says that all belong together. `strict` joins only where the footage or a trusted clock shows that
    one piece follows another. `content_only` uses no clock and no lengths. `excerpts` searches all of every clip for
    others inside it.
    `first` names clips that start a recording, and `alone` clips that are one. `force` and `forbid` name pairs of
    which the second does or does not come directly after the first, and `apart` names pairs from different recordings.
    A file that cannot be read raises `ClipError`, or with `on_error="skip"` is listed in the result's `failed`.
    """
    check_choice("on_error", on_error, ("raise", "skip"))
    check_choice("precision", precision, get_args(Precision))
    if strict and one_sequence:
        raise SettingError("one sequence joins all clips, so it cannot be strict; give only one of the two")
    model, files = load_model(model), find_clips(paths, or_sound=True)
    if len(files) > MAX_CLIPS:
        raise CliplineError(f"{len(files):,} clips are past the limit of {MAX_CLIPS:,}; order them in parts")
    failed: list[Failure] = []
    skipped = failed if on_error == "skip" else None
    has_seam = bool(model.settings.architecture.cues)
    # Prepared whether or not this job needs it, so that no later job needs torch or a download.
    precedence = _precedence(model, precision) if model.settings.precedence_weight or not has_seam else None
    if precedence and not has_seam:  # a clip that the only term cannot read must be left out now
        files = [
            file for file, _ in each_readable(lambda f: precedence.embed(Clip(f)), files, "Encoding clips", skipped)
        ]
    pile = read_pile(files, model, Store(), skipped, excerpts=excerpts, content_only=content_only)
    if not pile:
        return Ordering([], [], [], failed)

    files, content, links = pile.files, pile.content, pile.links
    clips = [Clip(file) for file in files]
    corrections = Corrections.of(
        files, content.copy_of.tolist(), first=first, alone=alone, force=force, forbid=forbid, apart=apart
    )
    cover = Cover(content, links, corrections, strict=strict)
    single = _by_precedence(cover, corrections, clips, precedence, has_seam) if precedence else None
    single = single or cover.in_order(cover.recordings)

    place = {clip: index for index, clip in enumerate(single)}
    groups = [single] if one_sequence else [sorted(group, key=place.__getitem__) for group in cover.recordings]
    groups.sort(key=lambda group: (len(group) == 1, place[group[0]]))
    for group in groups:
        corrections.check_obeyed(group)
    copies = _copies(content, files)
    duplicates = [duplicate for clip in single for duplicate in copies[clip]]
    return Ordering(
        [path for clip in single for path in (files[clip], *(copy.path for copy in copies[clip]))],
        [[files[clip] for clip in group] for group in groups] + [[copy.path] for copy in duplicates],
        [cover.join(pair, files) for group in groups for pair in pairwise(group)],
        failed,
        duplicates,
        dict(precedence.extractor.precision) if precedence else {},
        alternatives=cover.alternatives(groups, files),
    )


def _precedence(model: Model, precision: Precision) -> Precedence:
    from clipline.precedence.term import Precedence

    return Precedence(model, precision)


def _by_precedence(
    cover: Cover, corrections: Corrections, clips: list[Clip], precedence: Precedence, has_seam: bool
) -> list[int] | None:
    """One order of all clips, in which the paper's term has its say. None where the links alone decide."""
    blocks = cover.blocks(lambda pair: cover.confidence(pair) >= SETTLED if has_seam else pair in corrections.force)
    members = [clips[clip] for block in blocks for clip in block]
    # Precedence is learned within scenes of a few clips, and says nothing across a long run of them.
    if len(blocks) == 1 or (has_seam and len(members) > MAX_EXACT):
        return None
    failed: list[Failure] = []
    found = list(each_readable(precedence.embed, members, "Encoding clips", failed if has_seam else None))
    for failure in failed:
        warn(f"{failure}; its neighbours were ordered by their seams alone")
    if failed:
        return None
    starts = np.cumsum([0, *map(len, blocks[:-1])])
    between_clips = precedence.scores([embedding for _, embedding in found])
    between_blocks = np.add.reduceat(np.add.reduceat(between_clips, starts), starts, axis=1)
    return cover.in_order(blocks, between_blocks, seams=has_seam)


def _copies(content: Content, files: list[Path]) -> dict[int, list[Duplicate]]:
    """For each clip that is kept."""
    copies = defaultdict(list)
    for clip, original in enumerate(content.copy_of.tolist()):
        if clip != original:
            offset = float(content.offset_seconds[clip])
            copies[original].append(
                Duplicate(files[clip], files[original], None if np.isnan(offset) else round(offset, 3))
            )
    return copies
