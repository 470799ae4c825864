"""How numba is asked to compile a kernel, and to keep it on disk."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from bayesat.models.signals import signals_held


def dispatcher_for(function: Callable[..., Any], stamp: int, **options: bool) -> Any:
    """It compiles on first use, or loads what an earlier process compiled under that stamp."""
    jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    dispatcher = jit(function)
    dispatcher.compile = signals_held()(dispatcher.compile)  # which also loads from the cache
    if not options.get("no_cpython_wrapper"):
        with contextlib.suppress(RuntimeError):  # nowhere to write: compile in every process
            dispatcher._cache = _Cache(function, stamp)
    return dispatcher


class _Cache(FunctionCache):  # type: ignore[misc]
    """Machine code from disk needs numba's runtime, but not its compiler.

    Numba's own cache sets up both, which imports scipy and takes a third of a short command's time.
    """

    def __init__(self, function: Callable[..., Any], stamp: int) -> None:
        super().__init__(function)
        self._stamp = stamp

    def _index_key(self, signature: object, codegen: object) -> object:
        return super()._index_key(signature, codegen), self._stamp

    def load_overload(self, signature: object, context: object) -> object:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
