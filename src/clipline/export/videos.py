"""One video for each recording, with its subtitles and a manifest beside it."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path

from msgspec.structs import replace

from clipline.errors import ClipError, Failure
from clipline.export.accounts import Totals, describe_duplicates, describe_pieces, subtitle_sources, totals_of
from clipline.export.captions import Sidecars, subtitles_of
from clipline.export.cuts import cuts_of, inputs_of
from clipline.export.folder import Kept, VideoFolder
from clipline.export.parts import parts_of
from clipline.export.runs import as_excerpts, runs_of
from clipline.files.manifest import LeftOut, Output, Piece, Recording, Stamp
from clipline.files.writing import copy_atomically, remove_abandoned, write_atomically
from clipline.joining import Part, suffix_for, write_joined
from clipline.media.subtitles import all_sidecars_of_all
from clipline.ordering import Duplicate, Ordering
from clipline.work import ahead, each_readable


@dataclass(frozen=True)
class Joined:
    path: Path
    clips: list[Path]
    notes: list[str]  # what was re-encoded or could not be kept; empty for a plain copy


@dataclass(frozen=True)
class Written:
    videos: list[Joined]
    failed: list[Failure]
    totals: Totals = field(default_factory=Totals)
    kept: list[Kept] = field(default_factory=list)


@dataclass(frozen=True)
class _Prepared:
    """All that is known of a video before it is written."""

    clips: list[Path]
    parts: list[Part]
    pieces: list[Piece]
    left_out: list[LeftOut]
    subtitles: dict[str, bytes]  # by the file's ending
    subtitle_sources: list[str]
    subtitle_notes: list[str]


def write_videos(
    ordering: Ordering,
    folder: str | os.PathLike[str],
    *,
    subtitle_encoding: str | None = None,
    keep_gaps: bool = False,
    overwrite: bool = False,
) -> Written:
    """Write `recording-01.mp4` and so on, without overlaps and duplicates. One that fails does not stop the others.

    `keep_gaps` holds the last frame for as long as footage is known to be missing.
    `overwrite` removes the videos of an earlier run, but for those that were changed since or may be the only copy.
    The videos that a stopped run finished are not written again.
    """
    recordings = ordering.recordings
    out = VideoFolder(Path(folder), inputs_of(ordering), count=len(recordings), overwrite=overwrite)
    remove_abandoned(out.path)
    failed: list[Failure] = []
    sidecars = all_sidecars_of_all([*chain(*recordings), *(copy.path for copy in ordering.duplicates)])
    joins = {(join.before, join.after): join for join in ordering.joins}

    def prepare(clips: list[Path]) -> _Prepared | ClipError:
        own_joins = [joins[pair] for pair in pairwise(clips) if pair in joins]
        own = Ordering(clips, [clips], own_joins, duplicates=_copies_of(clips, ordering.duplicates))
        try:
            return _prepare(own, out.path, sidecars, subtitle_encoding, keep_gaps)
        except ClipError as error:
            return error

    def write(clips: list[Path]) -> tuple[Joined, Recording]:
        if isinstance(prepared := next(all_prepared), ClipError):
            out.skip_number()
            raise prepared
        recording = _write(prepared, ordering.name_of(clips), out)
        out.add(recording)
        return Joined(out.path / recording.video.name, clips, recording.notes), recording

    # The pieces of the next recording are examined while one is written.
    all_prepared = ahead(map(prepare, recordings), 1)
    finished = False
    try:
        written = [result for _, result in each_readable(write, recordings, "Joining", failed, parallel=False)]
        if written and not failed:  # or an earlier video could go with nothing in its place
            out.clear_stale()
        finished = True
    finally:
        out.save(finished=finished)
    totals = totals_of([(joined.clips, recording) for joined, recording in written])
    return Written([joined for joined, _ in written], failed, totals, out.kept())


def _copies_of(clips: list[Path], duplicates: list[Duplicate]) -> list[Duplicate]:
    """With the copies of those copies."""
    held = set(clips)
    while more := {copy.path for copy in duplicates if copy.original in held} - held:
        held |= more
    return [copy for copy in duplicates if copy.original in held]


def _date(video: Path, first: Part) -> None:
    """Gives the file the time of the recording, by which galleries and file managers sort it."""
    with suppress(OSError):  # some shared drives do not allow it
        seconds = first.description.recorded_at or first.source.path.stat().st_mtime
        os.utime(video, (seconds, seconds))


def _prepare(ordering: Ordering, folder: Path, sidecars: Sidecars, encoding: str | None, keep_gaps: bool) -> _Prepared:
    """For an ordering of one recording."""
    clips = ordering.paths
    duplicates = [copy for copy in ordering.duplicates if copy.path.exists()]
    (cuts,) = cuts_of(ordering, [clips])
    runs = runs_of(cuts)
    parts = parts_of(runs, keep_gaps=keep_gaps)
    # Before they are read, so that a piece that changes meanwhile counts as changed.
    pieces = describe_pieces(runs, parts, folder)
    left_out = describe_duplicates(duplicates, folder)
    subtitles, notes = subtitles_of(parts, duplicates, as_excerpts(runs), sidecars, encoding)
    sources = subtitle_sources([*clips, *(copy.path for copy in duplicates)], sidecars, folder) if subtitles else []
    return _Prepared(clips, parts, pieces, left_out, subtitles, sources, notes)


def _write(prepared: _Prepared, name: str, out: VideoFolder) -> Recording:
    clips, parts = prepared.clips, prepared.parts
    if earlier := out.take_over(prepared.pieces, list(prepared.subtitles.values()), name):
        return replace(earlier, duplicates=prepared.left_out, subtitle_sources=prepared.subtitle_sources)
    is_lone = len(clips) == 1 and parts[0].source.is_plain
    suffix = clips[0].suffix if is_lone else suffix_for(parts)
    stem = out.next_stem([suffix, *prepared.subtitles], name)
    video = out.path / f"{stem}{suffix}"
    if is_lone:
        copy_atomically(clips[0], video)
        notes = []
    else:
        notes = write_joined(parts, video)
    _date(video, parts[0])  # before its stamp is taken
    out.clear_beside(video)
    subtitle_files = []
    for ending, content in prepared.subtitles.items():
        file = out.path / f"{stem}{ending}"
        write_atomically(file, content)
        subtitle_files.append(Output(file.name, Stamp.of(file)))
    return Recording(
        video=Output(video.name, Stamp.of(video)),
        subtitles=subtitle_files,
        pieces=prepared.pieces,
        duplicates=prepared.left_out,
        subtitle_sources=prepared.subtitle_sources,
        notes=notes + prepared.subtitle_notes,
    )
