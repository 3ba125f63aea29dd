"""From files to their links, by the cheapest evidence that settles them: timestamps, then edge frames, then ends."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clipline.cache.store import Store
from clipline.errors import ClipError, Failure
from clipline.files.digests import content_digest
from clipline.media.clip import Clip
from clipline.media.container import ONLY_SOUND
from clipline.ordering.evidence.content import Content, gather
from clipline.ordering.evidence.readings import in_containers
from clipline.ordering.evidence.stream import one_stream
from clipline.ordering.glances import Glance, read_glance
from clipline.ordering.links import Links, all_links, content_links
from clipline.ordering.model import Model
from clipline.work import each_readable


@dataclass(frozen=True, eq=False)
class Pile:
    """Clips are numbered by their place in `files`."""

    files: list[Path]
    content: Content
    links: Links


def of_one_stream(files: Sequence[Path], store: Store) -> Pile | None:
    if not (stream := one_stream(files, store)):
        return None
    content = Content.unseen(len(files))
    clips = [Clip(file) for file in stream.files]
    return Pile(stream.files, content, all_links(content, stream.forms, clips, stream.stated, store))


def of_glances(glances: dict[Path, Glance], model: Model, store: Store, *, excerpts: bool, content_only: bool) -> Pile:
    files = _by_content(glances)
    clips = [Clip(file) for file in files]
    content, forms = gather(clips, [glances[file] for file in files], model, store, excerpts=excerpts)
    if content_only:
        return Pile(files, content, content_links(content, forms))
    stated = in_containers({clip: clips[clip] for clip in content.kept}, store)
    return Pile(files, content, all_links(content, forms, clips, stated, store))


def read_glances(files: Sequence[Path], store: Store, skipped: list[Failure] | None) -> dict[Path, Glance]:
    glances = dict(each_readable(lambda file: read_glance(Clip(file), store), files, "Reading clips", skipped))
    # Sound alone is ordered only among its like.
    pictured = {file: glance for file, glance in glances.items() if glance.has_picture} or glances
    for file in glances:
        if file not in pictured:
            if skipped is None:
                raise ClipError(file, ONLY_SOUND)
            skipped.append(Failure(file, ONLY_SOUND))
    return pictured


def _by_content(glances: dict[Path, Glance]) -> list[Path]:
    """So that neither names nor the order of arguments can reach a score or break a tie."""
    alike = Counter(glance.digest for glance in glances.values())

    def content(file: Path) -> tuple[str, str]:
        digest = glances[file].digest
        return digest, content_digest(file) if alike[digest] > 1 else ""

    return sorted(sorted(glances), key=content)
