"""One job for each file, on this machine or on a Ray cluster."""

import logging
import math
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import lru_cache, partial
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path
from typing import Any

from clipline.errors import ClipError, CliplineError, CliplineWarning, Failure, SettingError, warn
from clipline.work import cores, each_readable, track

# Takes a file, and how many threads it may use.
type Job[Result] = Callable[[Path, int], Result]
Row = dict[str, str]

BLOCKS_PER_CORE = 4
MAX_BLOCK_FILES = 32


def each_file[Result](
    prepare: Callable[[], Job[Result]],
    files: Sequence[Path],
    description: str,
    failed: list[Failure] | None,
    ray: str | None = None,
    device: str = "cpu",
) -> Iterator[tuple[Path, Result]]:
    """Each file with its result, as `each_readable` gives them. `prepare` is called once in each process.

    `device` is the one that the job will choose, so that a cluster's workers ask for it.
    """
    if ray is None:
        # Many clips take a core each. A few take turns with all the cores.
        job = prepare()
        together = len(files) > cores()
        threads = 1 if together else cores()
        return each_readable(lambda file: job(file, threads), files, description, failed, parallel=together)
    with redirect_stdout(sys.stderr):  # Ray prints its notices where the results go
        outcomes = dict(track(_on_cluster(prepare, files, ray, device), description, len(files)))

    def replay(index: int) -> Result:
        result, messages = outcomes.pop(index)
        for message in messages:
            warn(message)
        if isinstance(result, ClipError):
            raise ClipError(files[index] if result.path == files[index].absolute() else result.path, result.reason)
        if isinstance(result, CliplineError):
            raise result
        return result

    replayed = each_readable(replay, range(len(files)), description, failed, parallel=False)
    return ((files[index], result) for index, result in replayed)


def _on_cluster(
    prepare: Callable[[], Job[Any]], files: Sequence[Path], address: str, device: str
) -> Iterator[tuple[int, Any]]:
    if not find_spec("ray"):
        raise SettingError("a cluster needs the module ray; install the extra with: pip install 'clipline[ray]'")
    import ray
    import ray.data

    ours = not ray.is_initialized()
    try:
        if ours:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise CliplineError(f"the Ray cluster at {address} cannot be joined ({cause}); check `ray status`") from error
    try:
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        work = partial(_work, prepare=pickle.dumps(prepare))
        numbered = [(index, file.absolute()) for index, file in enumerate(files)]
        gpu_nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("GPU")]
        if device == "cuda" and not gpu_nodes:
            raise SettingError(f"the Ray cluster at {address} has no GPU; use --device cpu")
        dataset = _on_gpus(work, numbered, gpu_nodes) if gpu_nodes and device != "cpu" else _on_cores(work, numbered)
        for row in dataset.iter_rows():
            yield from _unpacked(row)
    finally:
        if ours:
            ray.shutdown()


def _on_cores(work: Callable[..., Row], files: list[tuple[int, Path]]) -> Any:
    """A task for each file, with one core."""
    import ray

    # A block is what runs again when its worker dies.
    blocks = max(BLOCKS_PER_CORE * int(ray.cluster_resources().get("CPU", 1)), len(files) // MAX_BLOCK_FILES)
    dataset = ray.data.from_items([_packed([file]) for file in files], override_num_blocks=min(len(files), blocks))
    return dataset.map(partial(work, threads=1), num_cpus=1)


def _on_gpus(work: Callable[..., Row], files: list[tuple[int, Path]], nodes: list[dict[str, float]]) -> Any:
    """A lasting worker for each GPU. It decodes a file on each of its cores, so that their frames share batches."""
    import ray

    gpus = int(sum(node["GPU"] for node in nodes))
    threads = max(1, int(min(node.get("CPU", 0) // node["GPU"] for node in nodes)))
    size = min(BLOCKS_PER_CORE * threads, math.ceil(len(files) / gpus))
    rows = [_packed(files[start : start + size]) for start in range(0, len(files), size)]

    class Worker:  # Ray keeps a process on one GPU only for a class
        def __call__(self, row: Row) -> Row:
            return work(row, threads=threads)

    pool = ray.data.ActorPoolStrategy(min_size=1, max_size=gpus)
    dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
    return dataset.map(Worker, compute=pool, num_cpus=threads, num_gpus=1)


def _work(row: Row, prepare: bytes, threads: int) -> Row:
    """Runs in a worker. What goes wrong travels back as a value, so that one file cannot stop the job."""
    indices, files = zip(*_unpacked(row), strict=True)
    with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(threads) as pool:
        warnings.simplefilter("always", CliplineWarning)
        job = _attempt(_prepared, prepare)
        if isinstance(job, CliplineError):
            results = [job] * len(files)
        else:
            results = list(pool.map(lambda file: _attempt(job, file, 1), files))
    messages = [str(warning.message) for warning in caught if warning.category is CliplineWarning]
    # Warnings name their files, so they can all travel with the first.
    outcomes = zip_longest(results, [messages], fillvalue=list[str]())
    return _packed(list(zip(indices, outcomes, strict=True)))


def _attempt[Result](function: Callable[..., Result], *arguments: object) -> Result | CliplineError:
    try:
        return function(*arguments)
    except CliplineError as error:
        return error
    except OSError as error:
        return CliplineError(f"{error}; every node needs the clips and the output at the same paths")


def _packed(items: Sequence[object]) -> Row:
    """As text, which Ray's tables leave as it is."""
    return {"items": pickle.dumps(items).hex()}


def _unpacked(row: Row) -> list[Any]:
    return pickle.loads(bytes.fromhex(row["items"]))


@lru_cache(maxsize=1)
def _prepared(prepare: bytes) -> Job[Any]:
    return pickle.loads(prepare)()
