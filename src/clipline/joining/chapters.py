"""The chapters of a joined video: those of its clips, and a mark wherever footage is missing."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from clipline.joining.part import Part

MILLISECOND = Fraction(1, 1000)


def chapters_of(parts: Sequence[Part]) -> list[Any]:
    titles: dict[int, str] = {}  # by the millisecond at which each starts
    running = None
    for part in parts:
        for stamp_seconds, title in part.description.chapters:
            seconds = max(0, stamp_seconds - part.origin_seconds)
            runs_on = seconds == 0 and title == running  # a splitter lists a chapter in each piece that it reaches
            if seconds < part.picture_seconds and not runs_on:
                titles[round(1000 * (part.start_seconds + seconds))] = title
                running = title
        if part.gap_note:
            start = round(1000 * part.start_seconds)
            titles[start] = f"{titles[start]} ({part.gap_note})" if start in titles else part.gap_note
    if not titles:
        return []
    titles.setdefault(0, "Start")  # MP4 has no time outside its chapters
    starts = sorted(titles)
    ends = [*starts[1:], round(1000 * (parts[-1].start_seconds + parts[-1].seconds))]
    return [
        {"id": number, "start": start, "end": end, "time_base": MILLISECOND, "metadata": {"title": titles[start]}}
        for number, (start, end) in enumerate(zip(starts, ends, strict=True), start=1)
    ]
