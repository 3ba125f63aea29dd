"""Joining the rows of many callers into batches that fill a GPU."""

import math
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import SimpleQueue

import numpy as np

from clipline.features.backbone import Function

BATCH_FRAMES = 128


@dataclass
class _Request:
    rows: np.ndarray
    output: Future[np.ndarray] = field(default_factory=Future)


class Batcher:
    """Runs a network on a thread of its own. All that arrives during one batch goes into the next, so nothing idles."""

    def __init__(self, run: Function) -> None:
        self._run = run
        self._waiting = SimpleQueue[list[_Request]]()
        self._thread = ThreadPoolExecutor(1)

    def __call__(self, parts: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The output for each array of rows. Any number of threads may call it at once."""
        requests = [_Request(rows) for rows in parts]
        self._waiting.put(requests)
        self._thread.submit(self._serve)
        return [request.output.result() for request in requests]

    def _serve(self) -> None:
        by_shape = defaultdict(list)  # padding would change the output, so only like rows go together
        for _ in range(self._waiting.qsize()):
            for request in self._waiting.get():
                by_shape[request.rows.shape[1:]].append(request)
        for requests in by_shape.values():
            try:
                outputs = self._outputs([request.rows for request in requests])
            except BaseException as error:  # or the callers would wait for ever
                for request in requests:
                    request.output.set_exception(error)
            else:
                for request, output in zip(requests, outputs, strict=True):
                    request.output.set_result(output)

    def _outputs(self, parts: list[np.ndarray]) -> list[np.ndarray]:
        rows = np.concatenate(parts)
        frames_per_row = math.prod(rows.shape[1:-3])  # 1 unless a row is a stack of frames
        output = in_batches(self._run, rows, max(1, BATCH_FRAMES // frames_per_row))
        ends = np.cumsum([len(part) for part in parts])
        return np.split(output, ends[:-1])


def in_batches(run: Function, rows: np.ndarray, size: int) -> np.ndarray:
    return np.concatenate([run(rows[start : start + size]) for start in range(0, len(rows), size)])
