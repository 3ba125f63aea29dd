"""Joining the videos from the page, and saying how that went."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from clipline.errors import CliplineError, SettingError, explained
from clipline.export import write_videos
from clipline.export.summary import summary_of
from clipline.ordering import load_ordering
from clipline.review.desk import Desk
from clipline.review.facts import moved_and_changed


class Export(Struct, frozen=True):
    folder: str
    keep_gaps: bool = False
    overwrite: bool = False
    despite_changes: bool = False


@dataclass(frozen=True)
class Outcome:
    account: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    has_changes: bool = False  # whether changed clips are all that stopped it


def run_export(export: Export, desk: Desk) -> Outcome:
    try:
        return _run(export, desk)
    except (CliplineError, OSError, MemoryError) as error:
        return Outcome(errors=[explained(error).replace("with --overwrite", "by ticking “Replace an earlier export”")])


def _run(export: Export, desk: Desk) -> Outcome:
    if not export.folder.strip() or "\0" in export.folder:
        raise SettingError("the videos need a folder; type its name")
    folder = Path(os.path.expanduser(export.folder))  # noqa: PTH111 (never raises)
    if folder.exists() and not folder.is_dir():
        raise SettingError(f"{folder} is a file; give a folder")

    moved, changed = moved_and_changed(desk.draft.clips, desk.file.digests)
    if moved or (changed and not export.despite_changes):
        errors = [f"{clip} was moved or deleted; put it back, or leave it out" for clip in moved]
        errors += [f"{clip} has changed since it was ordered; play its joins again" for clip in changed]
        return Outcome(errors=errors, has_changes=not moved)

    # From the file, so that the videos are just those that `clipline export` would write.
    with desk.lock:
        desk.save()
        ordering = load_ordering(desk.file.path)
        left_out = desk.draft.left_out
    written = write_videos(ordering, folder, keep_gaps=export.keep_gaps, overwrite=export.overwrite)
    account = list(summary_of(written))
    if left_out:
        account.append(f"You left out {', '.join(map(str, left_out))}")
    return Outcome(account, list(map(str, written.failed)))
