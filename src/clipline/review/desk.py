"""One review: its draft with the way back and forth, saved after every edit. All tabs share it."""

import os
import threading
from pathlib import Path
from typing import NamedTuple

from clipline.cache.store import Store
from clipline.errors import SettingError
from clipline.review.draft import Draft
from clipline.review.edits import Edit, applied
from clipline.review.facts import facts_of
from clipline.review.order_file import OrderFile


class Earlier(NamedTuple):
    draft: Draft
    clip: int  # where the edit was made that lies between it and its neighbour


class Desk:
    def __init__(self, draft: Draft, file: OrderFile, store: Store) -> None:
        self.draft = draft
        self.file = file
        self.clips: list[Path] = draft.clips + draft.left_out  # in the order of their numbers
        self.facts = facts_of(self.clips, store)
        self.revision = _new_revision()
        self.undoable: list[Earlier] = []
        self.redoable: list[Earlier] = []
        self.lock = threading.RLock()
        self.save()

    def edit(self, edit: Edit) -> int:
        """Returns the number of the clip at which the draft changed."""
        with self.lock:
            if edit.revision != self.revision:
                raise SettingError("the order was changed in another tab, and this one has caught up; try again")
            if edit.kind == "undo":
                return self._step(self.undoable, self.redoable)
            if edit.kind == "redo":
                return self._step(self.redoable, self.undoable)
            before = self.draft
            if (draft := applied(edit, before, self.clips, self.facts)) != before:
                self._go_to(draft)
                self.undoable.append(Earlier(before, edit.clip))
                self.redoable.clear()
            return edit.clip

    def save(self) -> None:
        with self.lock:
            self._go_to(self.draft)

    def _step(self, source: list[Earlier], target: list[Earlier]) -> int:
        if not source:
            raise SettingError("there is no such step left")
        left = Earlier(self.draft, source[-1].clip)
        self._go_to(source[-1].draft)
        source.pop()
        target.append(left)
        return left.clip

    def _go_to(self, draft: Draft) -> None:
        self.file.save(draft)  # first, so that the page never shows what is not saved
        self.draft = draft
        self.revision = _new_revision()


def _new_revision() -> str:
    return os.urandom(8).hex()
