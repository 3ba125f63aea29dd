"""From files to their order, and to the recordings that they make up."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from clipline.cache.store import Store
from clipline.errors import CliplineError, Failure, check_choice, warn
from clipline.files.digests import content_digest
from clipline.media.clip import Clip
from clipline.media.discover import Paths, find_clips
from clipline.media.segments import Reader
from clipline.ordering.corrections import Corrections, Name
from clipline.ordering.ends import Ends, read_ends
from clipline.ordering.evidence import Evidence, gather
from clipline.ordering.grouping.recordings import recordings
from clipline.ordering.model import Model, load_model
from clipline.ordering.result import SURE, Duplicate, Join, Ordering
from clipline.ordering.solver import MAX_EXACT, Solution, solve
from clipline.runtime import Precision
from clipline.work import each_readable, small_matrices

if TYPE_CHECKING:
    from clipline.precedence.term import Precedence

MAX_CLIPS = 10_000
# Precedence runs a backbone, and is too weak to overturn seams that are this sure.
SETTLED = 0.99
# Below these log-odds, two neighbours that nothing runs across may well be two recordings.
AKIN = 2.0


@small_matrices()
def order(
    paths: Paths,
    *,
    model: Model | str | os.PathLike[str] = "default",
    one_sequence: bool = False,
    excerpts: bool = False,
    first: Paths = (),
    force: Iterable[tuple[Name, Name]] = (),
    forbid: Iterable[tuple[Name, Name]] = (),
    apart: Iterable[tuple[Name, Name]] = (),
    precision: Precision = "int8",
    on_error: Literal["raise", "skip"] = "raise",
) -> Ordering:
    """Put clips in order from their content, and split them into recordings. `paths` are files or folders.

    `one_sequence` says that all belong together. `excerpts` searches all of every clip for others inside it.
    `first` names clips that start a recording. `force` and `forbid` name pairs of which the second does or does not
    come directly after the first, and `apart` names pairs from different recordings.
    A file that cannot be read raises `ClipError`, or with `on_error="skip"` is listed in the result's `failed`.
    """
    check_choice("on_error", on_error, ("raise", "skip"))
    check_choice("precision", precision, get_args(Precision))
    model, files, store = load_model(model), find_clips(paths), Store()
    if len(files) > MAX_CLIPS:
        raise CliplineError(f"{len(files):,} clips are past the limit of {MAX_CLIPS:,}; order them in parts")
    failed: list[Failure] = []
    has_seam = bool(model.settings.architecture.cues)
    # Prepared whether or not this job needs it, so that no later job needs torch or a download.
    precedence = _precedence(model, precision) if model.settings.precedence_weight or not has_seam else None
    files, ends = _read(files, store, None if has_seam else precedence, failed if on_error == "skip" else None)
    if not files:
        return Ordering([], [], [], failed)
    forms = [end.form for end in ends]
    evidence = gather([Clip(file) for file in files], ends, model, store, excerpts=excerpts)

    copy_of, offsets = evidence.copy_of.tolist(), evidence.offset_seconds.tolist()
    kept = [index for index, original in enumerate(copy_of) if index == original]
    standing_for = {file: copy_of[index] for index, file in enumerate(files)}
    corrections = Corrections.of(files, standing_for, first, force=force, forbid=forbid, apart=apart)
    solver = _Solver(files, evidence, corrections, has_seam, precedence)
    single = solver.best(kept)
    groups = [kept] if one_sequence else recordings(single.order.tolist(), evidence, forms, corrections)
    place = {clip: index for index, clip in enumerate(single.order.tolist())}
    groups.sort(key=lambda group: (len(group) == 1, min(map(place.__getitem__, group))))
    solutions = [single] if len(groups) == 1 else [solver.best(sorted(group)) for group in groups]
    for solution in solutions:
        corrections.check_obeyed(solution.order.tolist())

    copies = defaultdict(list)
    for index, original in enumerate(copy_of):
        if index != original:
            offset = None if np.isnan(offsets[index]) else round(offsets[index], 3)
            copies[original].append(Duplicate(files[index], files[original], offset))
    duplicates = [duplicate for clip in single.order for duplicate in copies[clip]]
    return Ordering(
        [path for clip in single.order for path in (files[clip], *(copy.path for copy in copies[clip]))],
        [[files[clip] for clip in solution.order] for solution in solutions] + [[copy.path] for copy in duplicates],
        _joins(files, solutions, evidence, corrections, one_sequence),
        failed,
        duplicates,
        dict(precedence.extractor.precision) if precedence else {},
    )


def _precedence(model: Model, precision: Precision) -> "Precedence":
    from clipline.precedence.term import Precedence

    return Precedence(model, precision)


def _read(
    files: list[Path], store: Store, only_term: "Precedence | None", skipped: list[Failure] | None
) -> tuple[list[Path], list[Ends]]:
    """Sorted by content, so that neither names nor the order of arguments can reach a score or break a tie."""

    def read(file: Path) -> Ends:
        if only_term:  # a clip that it cannot read must be left out now
            only_term.embed(Clip(file))
        return read_ends(Reader(Clip(file)), store)

    found = dict(each_readable(read, files, "Reading clips", skipped))
    copies = Counter(ends.digest for ends in found.values())

    def content(file: Path) -> tuple[str, str]:
        return found[file].digest, content_digest(file) if copies[found[file].digest] > 1 else ""

    files = sorted(sorted(found), key=content)
    return files, [found[file] for file in files]


@dataclass(frozen=True)
class _Solver:
    """The best order of any of the clips."""

    files: list[Path]
    evidence: Evidence
    corrections: Corrections
    has_seam: bool
    precedence: "Precedence | None"

    def best(self, clips: list[int]) -> Solution:
        if len(clips) == 1:
            return Solution(np.array(clips), np.zeros(0))
        seams = self.corrections.applied(self._seams(clips) if self.has_seam else None, clips)
        solution = solve(seams) if self.has_seam else None
        # Precedence is learned within scenes of a few clips, and says nothing across a long run of them.
        if self.precedence and (not solution or (len(clips) <= MAX_EXACT and solution.confidences.min() < SETTLED)):
            some, failed = [Clip(self.files[clip]) for clip in clips], list[Failure]()
            found = each_readable(self.precedence.embed, some, "Encoding clips", failed if solution else None)
            embeddings = [embedding for _, embedding in found]
            for failure in failed:
                warn(f"{failure}; its neighbours were ordered by their seams alone")
            solution = solution if failed else solve(seams, self.precedence.scores(embeddings))
        assert solution is not None
        return Solution(np.array(clips)[solution.order], solution.confidences)

    def _seams(self, clips: list[int]) -> np.ndarray:
        place = np.full(len(self.files), -1)
        place[clips] = range(len(clips))
        pairs = place[self.evidence.seams]
        inside = (pairs >= 0).all(1)
        matrix = np.full((len(clips), len(clips)), self.evidence.scores.min(), np.float32)
        matrix[tuple(pairs[inside].T)] = self.evidence.scores[inside]
        return matrix


def _joins(
    files: list[Path], solutions: list[Solution], evidence: Evidence, corrections: Corrections, one_sequence: bool
) -> list[Join]:
    rows = {tuple(pair): row for row, pair in enumerate(evidence.seams.tolist())}
    akin = set(map(tuple, evidence.kin[evidence.kinship > AKIN].tolist()))
    joins = []
    for solution in solutions:
        for (a, b), confidence in zip(pairwise(solution.order.tolist()), solution.confidences.tolist(), strict=True):
            row = rows.get((a, b))
            unbroken = (a, b) in corrections.force or (row is not None and evidence.unbroken[row])
            doubt: str | None
            if not (unbroken or one_sequence or (min(a, b), max(a, b)) in akin):
                doubt = "these may be two recordings"
            elif confidence >= SURE:
                doubt = None if unbroken else "footage may be missing"
            elif evidence.still[a, 1] and evidence.still[b, 0]:
                doubt = "still pictures: nothing shows which comes first"
            else:
                doubt = "another order may fit"
            overlap = 0.0 if row is None else round(float(evidence.overlap_seconds[row]), 3)
            joins.append(Join(files[a], files[b], round(confidence, 4), overlap, doubt))
    return joins
