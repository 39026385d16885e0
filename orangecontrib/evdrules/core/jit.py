"""How kernels are compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache


class _Cache(FunctionCache):
    """Numba watches only a kernel's own file. This also watches what it takes from others."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        ingredients = repr(list(_ingredients(self._py_func, set())))
        return *super()._index_key(sig, codegen), sha256(ingredients.encode()).hexdigest()


def _ingredients(function: Any, seen: set[Any]) -> Iterator[Any]:
    """What compiling freezes: the constants that `function` reads, and the code that it calls."""
    seen.add(function)
    yield Path(function.__code__.co_filename).read_bytes()
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, int | float | np.generic | np.ndarray):
            yield np.asarray(value).tolist()
        elif (called := getattr(value, "py_func", getattr(value, "_defn", None))) is not None:
            yield from () if called in seen else _ingredients(called, seen)
    yield [getattr(kind, "_fields", None) for kind in function.__annotations__.values()]


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compile `function` on first use, cached on disk, and run it without the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # neither the package nor the user's cache folder is writable
        compiled._cache = _Cache(function)
    return compiled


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
