"""From files to their order."""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Literal, TypeVar, get_args

import numpy as np

from clipline.errors import CliplineError, Failure, check_choice
from clipline.features.runtime import Precision
from clipline.features.store import Store
from clipline.files import fingerprint
from clipline.media.clip import Clip
from clipline.media.discover import Paths, find_clips
from clipline.media.segments import Reader
from clipline.ordering.cues.picture import overlap_seconds
from clipline.ordering.model import Model, load_model
from clipline.ordering.result import SURE, Join, Ordering
from clipline.ordering.solver import MAX_EXACT, Solution, solve
from clipline.ordering.terms import Embedding, Precedence, Seam, Sides
from clipline.work import each_readable, small_matrices

MAX_CLIPS = 10_000
# Precedence runs a backbone, and is too weak to overturn seams that are this sure.
SETTLED = 0.99

Description = TypeVar("Description", Sides, Embedding)


@small_matrices()
def order(
    paths: Paths,
    *,
    model: Model | str | os.PathLike[str] = "default",
    precision: Precision = "int8",
    on_error: Literal["raise", "skip"] = "raise",
) -> Ordering:
    """Put clips in order from their content. `paths` are files, or folders to search for them.

    A file that cannot be read raises `ClipError`, or with `on_error="skip"` is listed in the result's `failed`.
    """
    check_choice("on_error", on_error, ("raise", "skip"))
    check_choice("precision", precision, get_args(Precision))
    model, files = load_model(model), find_clips(paths)
    if len(files) > MAX_CLIPS:
        raise CliplineError(f"{len(files):,} clips are past the limit of {MAX_CLIPS:,}; order them in parts")
    failed: list[Failure] = []
    skipped = failed if on_error == "skip" else None

    sides: dict[Path, Sides] = {}
    if has_seam := bool(model.settings.architecture.cues):
        store = Store()
        sides = _described(files, lambda reader: Sides.read(reader, store), "Reading clips", skipped)
        if not (files := list(sides)):
            return Ordering([], [], [], failed)
    # Both terms are prepared whether or not this job needs them, so that no later job needs torch or a download.
    precedence = Precedence(model, precision) if model.settings.precedence_weight or not has_seam else None
    seams = Seam(model).scores(list(sides.values())) if has_seam else None
    solution = solve(seams) if has_seam else None

    embeddings: dict[Path, Embedding] = {}
    if precedence and (solution is None or _worth_a_second_term(solution)):
        embeddings = _described(files, precedence.embed, "Encoding clips", skipped)
        kept = [index for index, file in enumerate(files) if file in embeddings]
        if not (files := [files[index] for index in kept] if has_seam else list(embeddings)):
            return Ordering([], [], [], failed)
        seams = None if seams is None else seams[np.ix_(kept, kept)]
        solution = solve(seams, precedence.scores([embeddings[file] for file in files]))

    assert solution is not None
    ordered = [files[index] for index in solution.order]
    joins = _joins(ordered, solution.confidences, sides, sides or embeddings)
    return Ordering(ordered, [list(ordered)], joins, failed, dict(precedence.extractor.precision) if precedence else {})


def _described(
    files: list[Path], describe: Callable[[Reader], Description], task: str, skipped: list[Failure] | None
) -> dict[Path, Description]:
    """Sorted by content, so that neither names nor the order of arguments can reach a score or break a tie."""
    found = dict(each_readable(lambda file: describe(Reader(Clip(file))), files, task, skipped))
    copies = Counter(description.digest for description in found.values())

    def content(file: Path) -> tuple[str, str]:
        digest = found[file].digest
        return digest, fingerprint(file) if copies[digest] > 1 else ""

    return {file: found[file] for file in sorted(sorted(found), key=content)}


def _worth_a_second_term(solution: Solution) -> bool:
    # Precedence is learned within scenes of a few clips, and says nothing across a long run of them.
    return len(solution.order) <= MAX_EXACT and bool((solution.confidences < SETTLED).any())


def _joins(
    paths: list[Path], confidences: np.ndarray, sides: dict[Path, Sides], described: Mapping[Path, Sides | Embedding]
) -> list[Join]:
    copies = Counter(described[path].digest for path in paths)
    joins = []
    for (before, after), confidence in zip(pairwise(paths), confidences.round(4).tolist(), strict=True):
        sights = (sides[before].tail.sight, sides[after].head.sight) if sides else None
        if confidence >= SURE:
            doubt = None
        elif copies[described[before].digest] > 1 or copies[described[after].digest] > 1:
            doubt = "identical clips: content cannot tell them apart"
        elif sights and all(sight.still for sight in sights):
            doubt = "still pictures: nothing shows which comes first"
        else:
            doubt = "another order may fit"
        joins.append(Join(before, after, confidence, overlap_seconds(*sights) if sights else 0.0, doubt))
    return joins
