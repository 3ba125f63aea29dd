"""The long work of a review. It runs on the main thread, where Ctrl-C can stop it and take unfinished files away."""

import queue
from collections.abc import Callable
from contextlib import suppress

from clipline import work
from clipline.cache.store import Store
from clipline.errors import SettingError
from clipline.review.desk import Desk
from clipline.review.exporting import Export, Outcome, run_export
from clipline.review.opening import Opened
from clipline.review.progress import Progress

WAKE_SECONDS = 0.5  # on Windows, a wait without an end does not hear Ctrl-C


class Jobs:
    def __init__(self) -> None:
        self.store = Store()
        self.progress = Progress()
        self.desk: Desk | None = None  # until the clips are ordered
        self.is_exporting = False
        self.outcome: Outcome | None = None  # of the last export
        self._exports: queue.SimpleQueue[Export] = queue.SimpleQueue()

    def open(self, opener: Callable[[], Opened]) -> Desk:
        work.tracker.set(self.progress.track)
        self.desk = Desk(*opener(), self.store)
        return self.desk

    def ask_for(self, export: Export, desk: Desk) -> None:
        with desk.lock:
            if self.is_exporting:
                raise SettingError("an export is running; wait for its end")
            self.is_exporting = True
            self.outcome = None
            self._exports.put(export)

    def export_for_ever(self, desk: Desk) -> None:
        while True:
            with suppress(queue.Empty):
                self.outcome = run_export(self._exports.get(timeout=WAKE_SECONDS), desk)
                self.is_exporting = False
