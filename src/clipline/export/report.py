"""One self-contained page on which to check an order by eye."""

import os
from html import escape
from importlib import resources
from pathlib import Path
from string import Template

from clipline.cache.pictures import image_tags
from clipline.cache.store import Store
from clipline.export.cuts import Cut, cuts_of, inputs_of
from clipline.files.outputs import check_outputs
from clipline.files.writing import write_atomically
from clipline.ordering import Duplicate, Ordering
from clipline.work import parallel_map, track

JOIN_PIXELS = 224
STRIP_PIXELS = 128


def write_report(ordering: Ordering, out: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    out = Path(out)
    check_outputs([out], inputs_of(ordering), overwrite=overwrite)
    store = Store()
    kept = len(ordering.recordings)
    spare = [[duplicate.path] for duplicate in ordering.duplicates]
    groups = cuts_of(ordering, ordering.recordings + spare)
    cuts = [cut for group in groups for cut in group]

    def draw(cut: Cut) -> list[str]:
        first = cut.repeated_seconds + 0.002
        last = cut.seconds - 0.002
        wanted = (first, JOIN_PIXELS), (max(first, cut.seconds / 2), STRIP_PIXELS), (last, JOIN_PIXELS)
        return image_tags(cut.path, wanted, store)

    drawn = track(parallel_map(draw, cuts), "Drawing the report", len(cuts))
    page = _Page(dict(zip((cut.path for cut in cuts), drawn, strict=True)))
    sections = [page.recording(number, group) for number, group in enumerate(groups[:kept], start=1)]
    if ordering.duplicates:
        cards = "".join(map(page.duplicate, ordering.duplicates))
        sections.append(
            _section("duplicates", "Duplicates", "left out of the videos", f"<div class=cards>{cards}</div>")
        )
    if ordering.failed:
        rows = "".join(f"<li><b>{_text(bad.path)}</b> {_text(bad.reason)}</li>" for bad in ordering.failed)
        sections.append(_section("unreadable", "Unreadable", "not in any recording", f"<ul>{rows}</ul>"))

    doubtful = sum(bool(join.doubt) for join in ordering.joins)
    facts = [_count(len(ordering.paths), "clip"), _clock(sum(_length(group) for group in groups[:kept]))]
    if spare:
        facts.append(f'<a href="#duplicates">{_count(len(spare), "duplicate")}</a>')
    if ordering.failed:
        facts.append(f'<a href="#unreadable">{len(ordering.failed):,} unreadable</a>')
    only = f'<label><input type="checkbox"> Only the {_count(doubtful, "join")} to check</label>'
    text = Template(resources.files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
        title=_count(kept, "recording"),
        facts=" · ".join(facts),
        verdict=only if doubtful else "<span class=clear>No join is in doubt</span>",
        sections="\n".join(sections),
    )
    write_atomically(out, text.encode(errors="replace"))


class _Page:
    def __init__(self, images: dict[Path, list[str]]) -> None:
        self.images = images  # each clip's first, middle and last frame
        names = [path.name for path in images]
        self.short = len(set(names)) == len(names)

    def recording(self, number: int, cuts: list[Cut]) -> str:
        frames = []
        cards = []
        for place, cut in enumerate(cuts, start=1):
            anchor = f"r{number}-{place}"
            mark = "doubt" if cut.join and cut.join.doubt else "sure"
            label = f'href="#{anchor}"' if cut.join else ""
            frames.append(
                f'<a class={mark} {label} title="{_text(cut.path)}">{self.images[cut.path][1]}<i>{place}</i></a>'
            )
            if join := cut.join:
                percent = min(99, int(100 * join.confidence))
                notes = [_text(note) for note in (join.doubt or join.reason, *join.notes) if note]
                verdict = (
                    f"<span>{place - 1} → {place}</span><meter value={percent} max=100></meter><b>{percent}%</b>"
                    + (f"<small>{' · '.join(notes)}</small>" if notes else "")
                )
                cards.append(self._card(f"id={anchor} class={mark}", (join.before, 2), (cut.path, 0), verdict))
        doubtful = sum(bool(cut.join and cut.join.doubt) for cut in cuts)
        facts = f"{_count(len(cuts), 'clip') if cards else self._name(cuts[0].path)} · {_clock(_length(cuts))}"
        if doubtful:
            facts += f" · <em>{doubtful:,} to check</em>"
        body = f"<nav>{''.join(frames)}</nav>"
        if cards:
            body += f"<div class=cards>{''.join(cards)}</div>"
        return _section(f"r{number}", f"Recording {number}", facts, body, "" if cards else "single")

    def duplicate(self, duplicate: Duplicate) -> str:
        offset = duplicate.offset_seconds
        what = "is a copy of it" if offset is None else f"is an excerpt of it, from {offset:.2f} s"
        verdict = f"<span>The first is kept; the second {what}</span>"
        return self._card("class=copy", (duplicate.original, 2), (duplicate.path, 2), verdict)

    def _card(self, attributes: str, left: tuple[Path, int], right: tuple[Path, int], verdict: str) -> str:
        figures = "".join(
            f'<figure title="{_text(path)}">{self.images[path][frame]}'
            f"<figcaption>{self._name(path)}</figcaption></figure>"
            for path, frame in (left, right)
        )
        return f"<article {attributes}>{figures}<footer>{verdict}</footer></article>\n"

    def _name(self, path: Path) -> str:
        return _text(path.name if self.short else Path(*path.parts[-2:]))


def _section(anchor: str, title: str, facts: str, body: str, kind: str = "") -> str:
    return f'<section id={anchor} class="{kind}"><h2>{title} <small>{facts}</small></h2>{body}</section>'


def _length(cuts: list[Cut]) -> float:
    return sum(cut.seconds - cut.repeated_seconds for cut in cuts)


def _text(value: object) -> str:
    return escape(str(value))


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
