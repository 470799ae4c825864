"""The one way in which our loops are compiled."""

import contextlib
import functools
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class _Cache(FunctionCache):  # type: ignore[misc]
    """Machine code from disk needs numba's runtime, but not its compiler.

    Numba's own cache sets up both, which imports scipy and takes a third of a short command's time.
    """

    def load_overload(self, signature: object, context: object) -> object:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@contextlib.contextmanager
def _signals_held() -> Iterator[None]:
    """LLVM calls back into Python, where an exception is dropped and leaves the kernel broken."""
    held: list[int] = []
    with contextlib.ExitStack() as stack:
        stack.callback(lambda: held and signal.raise_signal(held[0]))
        for number in _ENDINGS if threading.current_thread() is threading.main_thread() else ():
            if callable(handler := signal.getsignal(number)):
                stack.callback(signal.signal, number, handler)
                signal.signal(number, lambda number, _: held.append(number))
        yield


def _compiled(function: Function, **options: object) -> Function:
    jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    dispatcher = jit(function)
    dispatcher.compile = _signals_held()(dispatcher.compile)  # which also loads from the cache
    if not options.get("no_cpython_wrapper"):
        with contextlib.suppress(RuntimeError):  # nowhere to write: compile in every process
            dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """A function that Python calls: compiled on first use, cached on disk, and free of the GIL."""
    compiled = _compiled(function)

    @functools.wraps(function)
    def call(*arguments: object) -> object:
        try:
            return compiled(*arguments)
        except SystemError as error:
            # Numba runs Python code to return an array, and buries a signal that is raised there.
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None

    return cast(Function, call)


def hot_kernel(function: Function) -> Function:
    """A kernel that creates no array, and so counts no references. Kernels may call it too."""
    return _compiled(function, _nrt=False)


def inner_loop(function: Function) -> Function:
    """A function that only kernels call. It creates no array, and is inlined into them."""
    return _compiled(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)
