"""Progress, cancelling and parallel work."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

T = TypeVar("T")

#: Is told the share of work done, from 0 to 1. It may raise, which cancels the work.
Progress = Callable[[float], Any]

#: Works like the built-in `map`.
Mapper = Callable[..., Iterator[Any]]


def no_progress(_done: float) -> None:
    """Ignore progress."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """Report a step's own 0 to 1 as `start` to `end` of the whole."""
    return lambda done: progress(start + (end - start) * done)


def run_tasks(
    function: Callable[..., T],
    tasks: Sequence[tuple[Any, ...]],
    n_jobs: int | None,
    progress: Progress = no_progress,
) -> list[T]:
    """Return `function(*task)` for each task, in order, through joblib.

    Threads are the default, since kernels release the GIL; `joblib.parallel_config` may choose
    another backend, so tasks must pickle. `progress` is called in the caller's thread only.
    """
    pool = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
    pending = pool(delayed(function)(*task) for task in tasks)
    try:
        return collect(pending, len(tasks), progress)
    except BaseException:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the abandoned tasks
            pending.close()
        raise


@contextmanager
def thread_map(n_jobs: int | None) -> Iterator[Mapper]:
    """A `map` over threads, for steps too short to send away or to await joblib's polling."""
    threads = n_jobs or 1
    if threads < 0:
        threads += cpu_count() + 1
    if threads <= 1:
        yield map
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def collect(results: Iterator[T], count: int, progress: Progress) -> list[T]:
    """Draw `count` results, reporting progress after each."""
    collected = []
    for result in results:
        collected.append(result)
        progress(len(collected) / count)
    return collected
