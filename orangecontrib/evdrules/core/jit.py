"""How kernels are compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numba
from numba.core import event


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile `function` on first use, cached on disk, and run it without the GIL.

    A cached kernel misses edits to kernels in other files, so it calls only its own file's.
    """
    options.update(nogil=True, error_model="numpy")
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package nor the user's cache folder is writable
        return numba.njit(**options)(function)


def helper(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Like `kernel`, for a function that only kernels call: it compiles sooner."""
    options.update(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
    return numba.njit(**options)(function)


# For code that allocates no array. Without reference counts it is faster, and threads that share
# an array do not fight over its counter.
lean_kernel = partial(kernel, _nrt=False)
lean_helper = partial(helper, _nrt=False)


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` whenever a kernel has to be compiled rather than read from the cache."""

    class Listener(event.Listener):
        def on_start(self, _event: event.Event) -> None:
            notify()

        def on_end(self, _event: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
