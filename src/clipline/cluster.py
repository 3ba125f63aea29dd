"""One job for each file, on this machine or on a Ray cluster."""

import logging
import os
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from clipline.errors import ClipError, CliplineError, CliplineWarning, Failure, SettingError, warn
from clipline.work import cores, each_readable, track

Result = TypeVar("Result")
# Takes a file, and how many threads it may use.
Job = Callable[[Path, int], Result]

BLOCKS_PER_CORE = 4
MAX_BLOCK_FILES = 32


def each_file(
    prepare: Callable[[], Job[Result]],
    files: Sequence[Path],
    description: str,
    failed: list[Failure] | None,
    ray: str | None = None,
) -> Iterator[tuple[Path, Result]]:
    """Each file with its result, as `each_readable` gives them. `prepare` is called once in each process."""
    if ray is None:
        # Many clips take a core each. A few take turns with all the cores.
        job = prepare()
        together = len(files) > cores()
        threads = 1 if together else cores()
        return each_readable(lambda file: job(file, threads), files, description, failed, parallel=together)
    with redirect_stdout(sys.stderr):  # Ray prints its notices where the results go
        outcomes = dict(track(_on_cluster(prepare, files, ray), description, len(files)))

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


def _on_cluster(prepare: Callable[[], Job[Any]], files: Sequence[Path], address: str) -> Iterator[tuple[int, Any]]:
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
        resources = ray.cluster_resources()
        # A block is what runs again when its worker dies.
        blocks = max(BLOCKS_PER_CORE * int(resources.get("CPU", 1)), len(files) // MAX_BLOCK_FILES)
        rows = [{"index": index, "path": os.fsencode(file.absolute()).hex()} for index, file in enumerate(files)]
        dataset = ray.data.from_items(rows, override_num_blocks=min(len(files), blocks))
        for row in dataset.map(partial(_work, prepare=pickle.dumps(prepare)), num_cpus=1).iter_rows():
            yield int(row["index"]), pickle.loads(bytes.fromhex(row["outcome"]))
    finally:
        if ours:
            ray.shutdown()


def _work(row: dict[str, Any], prepare: bytes) -> dict[str, Any]:
    """Runs in a worker. What goes wrong travels back as a value, so that one file cannot stop the job."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CliplineWarning)
        try:
            result = _prepared(prepare)(Path(os.fsdecode(bytes.fromhex(row["path"]))), 1)
        except CliplineError as error:
            result = error
        except OSError as error:
            result = CliplineError(f"{error}; every node needs the clips and the output at the same paths")
    messages = [str(warning.message) for warning in caught if warning.category is CliplineWarning]
    return {"index": row["index"], "outcome": pickle.dumps((result, messages)).hex()}


@lru_cache(maxsize=1)
def _prepared(prepare: bytes) -> Job[Any]:
    return pickle.loads(prepare)()
