"""The one way in which our loops are compiled."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function, **options: object) -> Function:
    jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    dispatcher = jit(function)
    if not options.get("no_cpython_wrapper"):
        with contextlib.suppress(RuntimeError):  # nowhere to write: compile in every process
            dispatcher.enable_caching()
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. A kernel releases the GIL."""
    return _compiled(function)


def hot_kernel(function: Function) -> Function:
    """A kernel that creates no array, and so need not count references to its arguments."""
    return _compiled(function, _nrt=False)


def subroutine(function: Function) -> Function:
    """A function that only kernels call, which makes it quicker to compile."""
    return _compiled(function, no_cpython_wrapper=True)


def inner_loop(function: Function) -> Function:
    """A subroutine that creates no array, and so need not count references to its arguments."""
    return _compiled(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)
