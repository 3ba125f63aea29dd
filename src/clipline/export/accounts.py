"""Where every second of the clips went: for each video in the manifest, and in total."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from clipline.export.captions import Sidecars
from clipline.export.cuts import seconds_of
from clipline.export.runs import Run
from clipline.files.manifest import Companion, LeftOut, Piece, Recording, Stamp
from clipline.files.outputs import located
from clipline.joining import Part
from clipline.media.companions import companions_of
from clipline.ordering import Duplicate
from clipline.work import parallel_map


@dataclass(frozen=True)
class Totals:
    """Of the videos that were written. What was read is the sum of the other three."""

    read_seconds: float = 0.0
    written_seconds: float = 0.0
    trimmed_seconds: float = 0.0  # overlaps
    duplicate_seconds: float = 0.0
    without_sound: list[Path] = field(default_factory=list)


def describe_pieces(runs: list[Run], run_parts: list[Part], folder: Path) -> list[Piece]:
    cuts = [cut for run in runs for cut in run.cuts]
    parts = [part for run, part in zip(runs, run_parts, strict=True) for _ in run.cuts]
    offsets = [offset for run in runs for offset in run.offsets_seconds]
    starts = [part.start_seconds + min(offset, part.seconds) for part, offset in zip(parts, offsets, strict=True)]
    stamps = parallel_map(Stamp.of, [cut.path for cut in cuts])
    overlaps = [cut.repeated_seconds for cut in cuts[1:]] + [0.0]
    ends = [*starts[1:], parts[-1].start_seconds + parts[-1].seconds]
    # A gap that is held open follows the last piece of its run, and is no footage.
    waits = {run.cuts[-1].path: part.waiting_seconds for run, part in zip(runs, run_parts, strict=True)}
    return [
        Piece(
            path=_relative(cut.path, folder),
            start_seconds=round(start, 6),
            used_seconds=round(end - start - waits.get(cut.path, 0.0), 6),
            trimmed_seconds=overlap,
            has_sound=bool(part.tracks),
            stamp=stamp,
            companions=[Companion(_relative(file, folder), Stamp.of(file)) for file in companions_of(cut.path)],
        )
        for cut, part, start, end, overlap, stamp in zip(cuts, parts, starts, ends, overlaps, stamps, strict=True)
    ]


def describe_duplicates(duplicates: list[Duplicate], folder: Path) -> list[LeftOut]:
    return [
        LeftOut(
            path=_relative(copy.path, folder),
            original=_relative(copy.original, folder),
            offset_seconds=copy.offset_seconds,
            seconds=seconds_of(copy.path),
        )
        for copy in duplicates
    ]


def subtitle_sources(clips: list[Path], sidecars: Sidecars, folder: Path) -> list[str]:
    return [_relative(file, folder) for clip in clips for _, file in sidecars[clip]]


def totals_of(videos: list[tuple[list[Path], Recording]]) -> Totals:
    """Each video comes with its clips, as the caller named them."""
    written = trimmed = duplicate = 0.0
    without_sound = []
    for clips, recording in videos:
        written += sum(piece.used_seconds for piece in recording.pieces)
        trimmed += sum(piece.trimmed_seconds for piece in recording.pieces)
        duplicate += sum(copy.seconds for copy in recording.duplicates)
        without_sound += [clip for clip, piece in zip(clips, recording.pieces, strict=True) if not piece.has_sound]
    return Totals(
        read_seconds=round(written + trimmed + duplicate, 3),
        written_seconds=round(written, 3),
        trimmed_seconds=round(trimmed, 3),
        duplicate_seconds=round(duplicate, 3),
        without_sound=without_sound,
    )


def _relative(path: Path, folder: Path) -> str:
    return os.path.relpath(located(path), os.path.realpath(folder))
