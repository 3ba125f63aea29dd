"""One self-contained page on which to check an order by eye."""

import os
from pathlib import Path
from typing import NamedTuple

from clipline.cache.pictures import image_tags
from clipline.cache.store import Store
from clipline.export.cuts import Cut, cuts_of, inputs_of
from clipline.export.pages import Strip, labeller, templates
from clipline.files.outputs import check_outputs
from clipline.files.writing import write_atomically
from clipline.ordering import Ordering
from clipline.work import parallel_map, track

JOIN_PIXELS = 224
STRIP_PIXELS = 128


class _Images(NamedTuple):
    first: str
    middle: str
    last: str


def write_report(ordering: Ordering, out: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    out = Path(out)
    check_outputs([out], inputs_of(ordering), overwrite=overwrite)
    store = Store()
    recordings = ordering.recordings
    groups = cuts_of(ordering, recordings + [[duplicate.path] for duplicate in ordering.duplicates])
    cuts = [cut for group in groups for cut in group]

    def draw(cut: Cut) -> tuple[Path, _Images]:
        first = cut.repeated_seconds + 0.002
        last = cut.seconds - 0.002
        wanted = (first, JOIN_PIXELS), (max(first, cut.seconds / 2), STRIP_PIXELS), (last, JOIN_PIXELS)
        return cut.path, _Images(*image_tags(cut.path, wanted, store))

    images = dict(track(parallel_map(draw, cuts), "Drawing the report", len(cuts)))
    strips = [Strip(index + 1, ordering.name_of(clips), groups[index]) for index, clips in enumerate(recordings)]
    template = templates().get_template("report.html")
    page = template.render(ordering=ordering, strips=strips, images=images, label=labeller(images))
    write_atomically(out, page.encode(errors="replace"))
