"""Cancelling around other libraries' calls, which cannot be interrupted."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any, TypeVar

from .notices import noting, warn

T = TypeVar("T")


def wait_for(call: Callable[[], T], tick: Callable[[], Any]) -> T:
    """Return `call()`, calling `tick` meanwhile. If that raises, `call` runs out unheeded."""
    future: Future[tuple[T, list[str]]] = Future()

    def work() -> None:
        try:
            future.set_result(noting(call))
        except BaseException as error:
            future.set_exception(error)

    tick()
    Thread(target=work, daemon=True).start()  # an executor's thread would hold up Python's exit
    while not wait([future], timeout=0.2).done:
        tick()
    result, notices = future.result()
    for notice in notices:
        warn(notice)
    return result
