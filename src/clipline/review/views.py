"""A draft as the page gets it: the overview as HTML, and the questions as plain data."""

from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from clipline.export.cuts import Cut
from clipline.export.pages import Strip, labeller, percent, remarks, templates
from clipline.ordering import Join
from clipline.review.desk import Desk
from clipline.review.draft import REJECTED, Draft
from clipline.review.facts import Facts
from clipline.review.order_file import own_folder
from clipline.review.questions import offers_of, queue_of


def view_of(desk: Desk) -> dict[str, Any]:
    draft = desk.draft
    numbers = {clip: number for number, clip in enumerate(desk.clips)}
    label = labeller(desk.clips)
    offers = offers_of(draft)
    strips = [_strip(row, desk) for row in range(len(draft.recordings))]

    def described(clip: Path) -> dict[str, Any]:
        join = draft.join_after.get(clip)
        return {
            "name": label(clip),
            "seconds": desk.facts[clip].seconds,
            "frameSeconds": desk.facts[clip].frame_seconds,
            "join": join and choice(join),
            "offers": [choice(offer) for offer in offers.get(clip, [])],
        }

    def choice(join: Join) -> dict[str, Any]:
        return {
            "after": numbers[join.after],
            "percent": percent(join),
            "isDoubtful": bool(join.doubt),
            "remarks": remarks(join),
            "overlapSeconds": join.overlap_seconds,
        }

    overview = _overview().render(
        strips=strips,
        draft=draft,
        failed=desk.file.failed,
        facts=desk.facts,
        numbers=numbers,
        label=label,
        date_of=_date_of,
        why_alone=_why_alone(draft),
    )
    return {
        "revision": desk.revision,
        "savedIn": _from_home(desk.file.path),
        "folder": _from_home(own_folder() / "videos"),
        "canUndo": bool(desk.undoable),
        "canRedo": bool(desk.redoable),
        "overview": overview,
        "clips": [described(clip) for clip in desk.clips],
        "recordings": [
            {"title": strip.title, "name": strip.name, "clips": [numbers[cut.path] for cut in strip.cuts]}
            for strip in strips
        ],
        "queue": [numbers[clip] for clip in queue_of(draft, offers)],
    }


@cache
def _overview() -> jinja2.Template:
    return templates("clipline.review").get_template("overview.html")


def _strip(row: int, desk: Desk) -> Strip:
    recording = desk.draft.recordings[row]
    cuts = [Cut(clip, desk.facts[clip].seconds, desk.draft.join_before.get(clip)) for clip in recording.clips]
    return Strip(row + 1, recording.name, cuts)


def _why_alone(draft: Draft) -> dict[Path, str]:
    reasons = dict.fromkeys(draft.places, "no clip was found to fit either end")
    for join in sorted(draft.alternatives.values(), key=lambda join: (join.reason == REJECTED, join.confidence)):
        reason = "you set it apart" if join.reason == REJECTED else f"its likeliest join has {percent(join)}%"
        reasons[join.before] = reasons[join.after] = reason
    return reasons


def _date_of(facts: Facts) -> str:
    if facts.recorded_at:
        return f"{datetime.fromtimestamp(facts.recorded_at):%Y-%m-%d %H:%M}"
    return f"file of {datetime.fromtimestamp(facts.written_at):%Y-%m-%d}"


def _from_home(path: Path) -> str:
    home = Path.home()
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)
