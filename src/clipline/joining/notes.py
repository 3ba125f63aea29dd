"""What a user should know about a joined video: what was re-encoded, and what could not be kept."""

from collections.abc import Sequence
from pathlib import Path

from clipline.joining.part import Part
from clipline.joining.plan import Plan
from clipline.joining.tags import DISPLAY_NAMES, display_of
from clipline.media.container import Source


def notes_on(video: Path, parts: Sequence[Part], plans: Sequence[Plan]) -> list[str]:
    main = plans[0]
    notes = [f"{plan.name} re-encoded: {plan.refusal}" for plan in plans if plan.refusal and not plan.left_out]
    notes += [f"{part.source.path} re-encoded: it differs in {trait}" for part, trait in main.refitted.items()]
    if any(part.hdr for part in (parts if main.refusal else main.refitted)):
        notes.append("HDR was mapped to standard range")
    if patched_frames := sum(plan.patched_frames for plan in plans):
        notes.append(f"{patched_frames} frames at the cuts re-encoded, the rest copied")

    with (source := Source(video)).open() as container:
        shown = display_of(source.main_stream(container))
    if main.patched_frames and "dovi_conf" in shown:
        notes.append("the re-encoded frames have no Dolby Vision data")
    lost = [name for part in parts for name in part.lost]
    lost += [plan.name for plan in plans if plan.left_out]
    lost += [DISPLAY_NAMES[kind] for part in parts for kind in sorted(part.description.display - shown)]
    notes += [f"{name} could not be kept" for name in dict.fromkeys(lost)]
    notes += [f"{part.source.path}: {part.source.damage}" for part in parts if part.source.damage]
    return notes
