"""The file that edits are saved to. It is never one that the review did not write itself."""

import itertools
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from clipline.errors import CliplineError, Failure
from clipline.files.digests import digest
from clipline.files.writing import atomic
from clipline.ordering.saved import Saved, parse_order
from clipline.review.draft import Draft

STEM = "clipline-order"


def own_folder() -> Path:
    """Where a review puts its files. The current folder may be on a locked card."""
    return Path.cwd() if os.access(".", os.W_OK) else Path.home()


def origin_of(digests: Mapping[Path, str]) -> str:
    """Stands for these files with this content, however their paths are spelt."""
    return digest(sorted((os.path.realpath(file), content) for file, content in digests.items()))


def earlier_review(origin: str) -> Path | None:
    """The newest file that holds a review of the same pile or order."""
    reviews = []
    for file in own_folder().glob(f"{STEM}*.json"):
        with suppress(CliplineError):
            if parse_order(file).review_of == origin:
                reviews.append(file)
    return max(reviews, key=lambda file: file.stat().st_mtime_ns, default=None)


class OrderFile:
    """`path` is the file of an earlier review that goes on. Without one, a new file is made."""

    def __init__(self, path: Path | None, origin: str, digests: dict[Path, str], failed: list[Failure]) -> None:
        self.path = path.resolve() if path else next(_free_paths())
        self.digests = digests
        self.failed = failed
        self._origin = origin
        self._written = _content_of(self.path)

    def save(self, draft: Draft) -> None:
        # Unlike msgspec, the json module can hold names that are not valid Unicode.
        content = json.dumps(msgspec.to_builtins(self._saved(draft), enc_hook=os.fspath), indent=2).encode() + b"\n"
        # What an editor or another review has written there since stays.
        is_ours = not os.path.lexists(self.path) or _content_of(self.path) == self._written
        path = self.path if is_ours else next(_free_paths())
        try:
            with atomic(path, durable=True) as scratch:
                scratch.write_bytes(content)
        except OSError as error:
            remedy = "check the free space, and that you may write to its folder"
            raise CliplineError(f"{path}: the order cannot be saved ({error.strerror}); {remedy}") from error
        self.path = path
        self._written = content

    def _saved(self, draft: Draft) -> Saved:
        return Saved(
            groups=draft.groups,
            paths=draft.clips + draft.left_out,
            joins=list(draft.joins.values()),
            duplicates=draft.duplicates,
            failed=self.failed,
            alternatives=list(draft.alternatives.values()),
            names={str(recording.clips[0]): recording.name for recording in draft.recordings if recording.name},
            digests={str(clip): content for clip, content in self.digests.items()},
            review_of=self._origin,
        )


def _free_paths() -> Iterator[Path]:
    names = itertools.chain([STEM], (f"{STEM}-{number}" for number in itertools.count(2)))
    paths = (own_folder() / f"{name}.json" for name in names)
    return (path for path in paths if not os.path.lexists(path))


def _content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
