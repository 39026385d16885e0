"""Progress, cancelling and parallel work."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed

T = TypeVar("T")

#: Is told the share of work done, from 0 to 1. It may raise, which cancels the work.
Progress = Callable[[float], Any]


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
    results = []
    try:
        for result in pending:
            results.append(result)
            progress(len(results) / len(tasks))
    except BaseException:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the abandoned tasks
            pending.close()
        raise
    return results
