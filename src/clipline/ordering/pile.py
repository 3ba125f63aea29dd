"""From files to their links, by the cheapest evidence that settles them: timestamps, then edge frames, then ends."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from clipline.cache.store import Store
from clipline.errors import ClipError, Failure
from clipline.files.digests import content_digest
from clipline.media.clip import Clip
from clipline.media.container import ONLY_SOUND
from clipline.ordering.evidence.content import gather
from clipline.ordering.evidence.readings import in_containers
from clipline.ordering.evidence.stream import Streams, streams_in
from clipline.ordering.glances import Glance, read_glance
from clipline.ordering.kept_piles import Pile, kept_pile
from clipline.ordering.links import all_links, content_links
from clipline.ordering.model import Model
from clipline.work import each_readable


def read_pile(
    files: Sequence[Path],
    model: Model,
    store: Store,
    skipped: list[Failure] | None,
    *,
    excerpts: bool,
    content_only: bool,
) -> Pile | None:
    """None if no file can be read."""

    def of_some(some: Sequence[Path]) -> Pile | None:
        return read_pile(some, model, store, skipped, excerpts=excerpts, content_only=content_only)

    def make() -> Pile | None:
        streams = Streams() if excerpts or content_only else streams_in(files, store)
        glances = _read_glances(files, streams, store, skipped)
        if len(glances) < len(files):
            return of_some(list(glances))
        try:
            return _linked(glances, streams, model, store, excerpts=excerpts, content_only=content_only)
        except ClipError as error:  # it shows only further in
            if skipped is None or error.path not in glances:
                raise
            skipped.append(Failure(error.path, error.reason))
            return of_some([file for file in files if file != error.path])

    return kept_pile(files, (model.digest, model.settings, excerpts, content_only), store, make) if files else None


def _linked(
    glances: dict[Path, Glance], streams: Streams, model: Model, store: Store, *, excerpts: bool, content_only: bool
) -> Pile:
    files = _by_content(glances)
    numbers = {file: number for number, file in enumerate(files)}
    clips = [Clip(file) for file in files]
    timed = {numbers[before]: numbers[after] for before, after in streams.successor.items()}
    content, forms = gather(clips, [glances[file] for file in files], timed, model, store, excerpts=excerpts)
    if content_only:
        return Pile(files, content, content_links(content, forms))
    stated = in_containers({clip: clips[clip] for clip in content.kept if files[clip] not in streams.stated}, store)
    stated |= {clip: streams.stated[files[clip]] for clip in content.kept if clip not in stated}
    return Pile(files, content, all_links(content, forms, clips, dict(sorted(stated.items())), store))


def _read_glances(
    files: Sequence[Path], streams: Streams, store: Store, skipped: list[Failure] | None
) -> dict[Path, Glance]:
    unread = [file for file in files if file not in streams.glances]
    glances = dict(each_readable(lambda file: read_glance(Clip(file), store), unread, "Reading clips", skipped))
    glances |= streams.glances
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
