"""One video for each recording, with its subtitles beside it."""

import os
from dataclasses import dataclass
from pathlib import Path

from clipline.errors import Failure
from clipline.export.captions import subtitles_of
from clipline.export.cuts import check_targets, cuts_of, numbered
from clipline.export.parts import parts_of
from clipline.files.writing import remove_abandoned, write_atomically
from clipline.media.joining import suffix_for, write_joined
from clipline.ordering import Ordering
from clipline.work import each_readable


@dataclass(frozen=True)
class Joined:
    path: Path
    clips: list[Path]
    notes: list[str]  # what was re-encoded or could not be kept; empty for a plain copy


@dataclass(frozen=True)
class Written:
    videos: list[Joined]
    failed: list[Failure]


def write_videos(
    ordering: Ordering, folder: str | os.PathLike[str], *, subtitle_encoding: str | None = None, overwrite: bool = False
) -> Written:
    """Write `recording-01.mp4` and so on, without overlaps and duplicates. One that fails does not stop the others."""
    folder, recordings = Path(folder), ordering.recordings
    stems = [f"recording-{number}" for number in numbered(len(recordings))]
    check_targets(
        (file for file in folder.glob("recording-*") if file.name.split(".")[0] in stems), ordering, overwrite
    )
    remove_abandoned(folder)

    def write(index: int) -> Joined:
        (cuts,) = cuts_of(ordering, [recordings[index]])
        parts = parts_of(cuts)
        target = folder / f"{stems[index]}{suffix_for(parts)}"
        subtitles, notes = subtitles_of(parts, ordering.duplicates, subtitle_encoding)
        notes = write_joined(parts, target) + notes
        for ending, content in subtitles.items():
            write_atomically(target.with_suffix(ending), content)
        return Joined(target, recordings[index], notes)

    failed: list[Failure] = []
    written = each_readable(write, range(len(recordings)), "Joining", failed, parallel=False)
    return Written([joined for _, joined in written], failed)
