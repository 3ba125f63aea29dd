"""Long work: spreading it over the cores, and showing how far it is."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from clipline.errors import ClipError, Failure

Tracker = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")

# The command sets a tracker that draws bars. The library alone draws nothing.
tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def track[Item](items: Iterable[Item], description: str, total: int | None) -> Iterable[Item]:
    show = tracker.get()
    return show(items, description, total) if show else items


def cores() -> int:
    """Those that this process may run on, or fewer if a container's quota says so."""
    count = os.process_cpu_count() or 1
    return min(count, _quota() or count)


@cache
def _quota() -> int | None:
    with suppress(OSError, ValueError):  # no control group, or "max"
        allowed, period = map(int, CPU_QUOTA.read_text().split())
        return math.ceil(allowed / period)
    return None


class _SharedLimit:
    """The limit belongs to the whole process, so the first thread in sets it, and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limiter: Any = None

    def enter(self) -> None:
        with self._lock:
            if not self._users:
                self._limiter = _blas().limit(limits=1)
            self._users += 1

    def leave(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limiter.restore_original_limits()


_blas_limit = _SharedLimit()


@contextmanager
def small_matrices() -> Iterator[None]:
    """Keeps NumPy's products on one thread. Its helpers would spin between small ones, on cores that decoders need."""
    _blas_limit.enter()
    try:
        yield
    finally:
        _blas_limit.leave()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def each_readable[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    failed: list[Failure] | None,
    *,
    parallel: bool = True,
) -> Iterator[tuple[Item, Result]]:
    """Each item with its result. A bad file is added to `failed`, or raises if that is None."""

    def attempt(item: Item) -> Result | ClipError:
        try:
            return function(item)
        except ClipError as error:
            return error

    results = parallel_map(attempt, items) if parallel else map(attempt, items)
    for result, item in zip(track(results, description, len(items)), items, strict=True):
        if not isinstance(result, ClipError):
            yield item, result
        elif failed is None:
            raise result
        elif (failure := Failure(result.path, result.reason)) not in failed:
            failed.append(failure)


def ahead[Item](items: Iterator[Item], count: int) -> Iterator[Item]:
    """The same items, made on another thread `count` at a time while the caller works on the ones before."""
    with _threads(1) as pool:
        coming = pool.submit(list, islice(items, count))
        while ready := coming.result():
            coming = pool.submit(list, islice(items, count))
            yield from ready


def parallel_map[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on one thread a core. It reads only a little ahead, so a stream of any length fits in memory."""
    workers = cores()
    with _threads(workers) as pool:
        yield from pool.map(function, items, buffersize=3 * workers)


@contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """A pool for a generator."""
    pool = ThreadPoolExecutor(count)
    waits = True
    try:
        yield pool
    except GeneratorExit:
        # The garbage collector may close it while this thread holds the lock that waiting for another needs.
        waits = False
        raise
    finally:
        pool.shutdown(wait=waits, cancel_futures=True)
