"""A contact sheet: one self-contained page on which to check scenes by eye."""

import os
import shlex
from html import escape
from importlib import resources
from pathlib import Path
from string import Template

from clipline.cache.pictures import image_tags
from clipline.cache.store import Store
from clipline.datasets.reading import read_scenes
from clipline.datasets.scene_list import Scene, SceneList, distinct_clips, grouped_by_source
from clipline.datasets.slices import KINDS
from clipline.errors import Failure
from clipline.files.outputs import check_outputs
from clipline.files.writing import write_atomically
from clipline.media.clip import Clip
from clipline.media.container import Source
from clipline.media.discover import Paths
from clipline.media.video import Video
from clipline.work import each_readable

WIDTH = 200
# Sliced scenes are in order by construction, so a few of each video show what they are like.
SLICED_SHOWN = 8


def write_sheet(scenes: Paths | SceneList, out: str | os.PathLike[str], *, overwrite: bool = False) -> list[Failure]:
    """Returns the clips that could not be shown."""
    listing = read_scenes(scenes)
    out = Path(out)
    check_outputs([out], listing.inputs, overwrite=overwrite)
    by_source = grouped_by_source(listing.split("all"))
    shown = {source: _shown(some) for source, some in by_source.items()}
    clips = distinct_clips(scene for some in shown.values() for scene in some)
    store = Store()
    failed = list[Failure]()
    pictures = dict(each_readable(lambda clip: _middle(clip, store), clips, "Drawing the contact sheet", failed))

    sections = []
    for source, some in shown.items():
        hidden = len(by_source[source]) - len(some)
        note = f"{some[0].split} · {len(by_source[source]):,} scenes"
        if hidden:
            note += f", {hidden:,} sliced ones not shown"
        rows = "\n".join(_row(scene, pictures) for scene in some)
        sections.append(f"<section><h2>{escape(source)} <small>{note}</small></h2>\n{rows}</section>")
    name = os.path.relpath(listing.files[0], out.parent) if listing.files else "SCENES"
    page = Template(resources.files(__package__).joinpath("sheet.html").read_text("utf-8")).substitute(
        title=escape(Path(name).name),
        command=escape(f"clipline dataset drop {shlex.quote(f'./{name}' if name.startswith('-') else name)}"),
        sections="\n".join(sections),
    )
    write_atomically(out, page.encode(errors="replace"))
    return failed


def _shown(scenes: list[Scene]) -> list[Scene]:
    sliced = [scene for scene in scenes if scene.kind in KINDS]
    return [scene for scene in scenes if scene.kind not in KINDS] + sliced[:: 1 + len(sliced) // SLICED_SHOWN]


def _row(scene: Scene, pictures: dict[Clip, str]) -> str:
    figures = []
    for clip in scene.clips:
        caption = "–".join(map(_clock, clip.span_seconds)) if clip.span_seconds else clip.path.name
        picture = pictures.get(clip, "<i>unreadable</i>")
        figures.append(f"<figure>{picture}<figcaption>{escape(caption)}</figcaption></figure>")
    box = f'<input type="checkbox" value="{escape(shlex.quote(scene.id))}">'
    title = f"<span>{box} <b>{escape(scene.id)}</b><small>{escape(scene.kind)}</small></span>"
    return f"<label>{title}<div>{''.join(figures)}</div></label>"


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def _middle(clip: Clip, store: Store) -> str:
    span = clip.span_seconds or (0, Video(Source(clip.path)).stated_seconds or 0)
    return image_tags(clip.path, [(sum(span) / 2, WIDTH)], store)[0]
