"""Warnings that a widget can collect from its own thread, which `warnings` cannot do safely."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def warn(message: str, stacklevel: int = 1) -> None:
    """Like `warnings.warn`, unless this thread is collecting."""
    collected = _collected.get()
    if collected is None:
        warnings.warn(message, stacklevel=stacklevel + 1)
    elif message not in collected:
        collected.append(message)


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """Gather what `warn` is told in this thread."""
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
