"""The edits that the page may ask for. It names clips by number, so it can name no other file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from clipline.errors import SettingError
from clipline.review.draft import Draft
from clipline.review.facts import Facts
from clipline.review.questions import offers_of

Number = Annotated[int, Meta(ge=0)]


class Edit(Struct, frozen=True):
    kind: Literal["join", "cut", "move before", "move after", "alone", "leave out", "overlap", "name", "undo", "redo"]
    revision: str  # of the draft that the page shows
    clip: Number = 0
    other: Number = 0
    frames: int = 0
    name: Annotated[str, Meta(max_length=200)] = ""


def applied(edit: Edit, draft: Draft, clips: Sequence[Path], facts: Mapping[Path, Facts]) -> Draft:
    if max(edit.clip, edit.other) >= len(clips):
        raise SettingError("the pile has no such clip; reload the page")
    clip = clips[edit.clip]
    other = clips[edit.other]
    match edit.kind:
        case "join":
            return draft.joined(clip, other)
        case "cut" if clip in draft.join_after:
            return draft.cut_after(clip)
        case "cut":
            return draft.rejected(offers_of(draft).get(clip, []))
        case "move before":
            return draft.moved(clip, other, offset=0)
        case "move after":
            return draft.moved(clip, other, offset=1)
        case "alone":
            return draft.alone(clip)
        case "leave out":
            return draft.without(clip)
        case "overlap":
            return draft.overlapping(clip, _overlap_seconds(draft, clip, edit.frames, facts))
        case _:
            return draft.named(clip, edit.name)


def _overlap_seconds(draft: Draft, clip: Path, frames: int, facts: Mapping[Path, Facts]) -> float:
    """It is counted in frames of the earlier clip, whose end it comes off. One frame must stay."""
    if clip not in draft.join_after:
        raise SettingError(f"no clip follows {clip}; join one to it first")
    before = facts[clip]
    after = facts[draft.join_after[clip].after]
    most = max(0, round(min(before.seconds, after.seconds) / before.frame_seconds) - 1)
    if not 0 <= frames <= most:
        raise SettingError(f"an overlap of {frames} frames does not fit these clips; give 0 to {most}")
    return frames * before.frame_seconds
