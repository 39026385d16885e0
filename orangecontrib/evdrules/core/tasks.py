"""Progress, cancelling and parallel work."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from .notices import noting, warn

T = TypeVar("T")

#: Is told the share of work done, from 0 to 1. It may raise, which cancels the work.
Progress = Callable[[float], Any]

#: Works like the built-in `map`.
Mapper = Callable[..., Iterator[Any]]

_STALE = 0.1  # seconds
_repeat: ContextVar[Callable[[], Any] | None] = ContextVar("repeat", default=None)


def no_progress(_done: float) -> None:
    """Ignore progress."""


@contextmanager
def checkpoints(progress: Progress) -> Iterator[Progress]:
    """Gives `progress` back. Meanwhile `checkpoint` repeats its last report, once that is stale."""
    last = [0.0, monotonic()]

    def report(done: float) -> None:
        progress(done)
        last[:] = done, monotonic()

    def repeat() -> None:
        if monotonic() - last[1] > _STALE:
            report(last[0])

    token = _repeat.set(repeat)
    try:
        yield report
    finally:
        _repeat.reset(token)


def checkpoint() -> None:
    """A chance to cancel, for slow steps that know nothing of the progress."""
    if repeat := _repeat.get():
        repeat()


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
    another backend, so tasks must pickle. Progress and notices come in the caller's thread.
    """
    pending = _results([delayed(noting)(function, *task) for task in tasks], _configured(n_jobs))
    try:
        outcomes = collect(pending, len(tasks), progress)
    except BaseException as error:
        pending.throw(error)  # closing it instead would make joblib warn of the abandoned tasks
        raise
    for notice in dict.fromkeys(notice for _, notices in outcomes for notice in notices):
        warn(notice)
    return [result for result, _ in outcomes]


def _configured(n_jobs: int | None) -> int | None:
    """`parallel_config`'s number stands in for None. joblib drops it when asked for threads."""
    return get_active_backend()[1] if n_jobs is None else n_jobs


def _results(calls: list[Any], n_jobs: int | None) -> Generator[Any, None, None]:
    if get_active_backend(prefer="threads")[0].supports_return_generator:
        yield from Parallel(n_jobs, prefer="threads", return_as="generator")(calls)
        return
    with Parallel(n_jobs) as pool:  # in batches, so that there is progress to report
        size = 2 * effective_n_jobs(n_jobs)
        for start in range(0, len(calls), size):
            yield from pool(calls[start : start + size])


@contextmanager
def thread_map(n_jobs: int | None) -> Iterator[Mapper]:
    """A `map` over threads, for steps too short to send away or to await joblib's polling."""
    threads = _configured(n_jobs) or 1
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
