"""The one way in which our loops are compiled: by numba, on first use, and free of the GIL.

Importing numba takes longer than Python needs for a small query, and compiling takes seconds. So a
process that will ask little may let some kernels run as they are written (`interpret_up_to`).
"""

import functools
import importlib
import types
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """A function that Python calls."""
    return cast(Function, _Kernel(function))


def hot_kernel(function: Function) -> Function:
    """A kernel that creates no array, and so counts no references. Kernels may call it too."""
    return cast(Function, _Kernel(function, _nrt=False))


def interpretable(function: Function) -> Function:
    """Marks a kernel that means the same in Python: no whole number in it wraps around."""
    cast(_Kernel, function).is_interpretable = True
    return function


def inner_loop(function: Function) -> Function:
    """A function that only kernels call. It creates no array, and is inlined into them."""
    return _linked(function, lambda: _compiled(function, **_INLINED))


def primitive(module: str) -> Callable[[Function], Function]:
    """In compiled kernels, the function gives way to the intrinsic of its name in `module`."""

    def native(name: str) -> _Native:
        home = importlib.import_module(module)
        return _Native(getattr(home, name), _checksum(home.__file__))

    return lambda function: _linked(function, lambda: native(function.__name__))


def interpret_up_to(elements: float) -> None:
    """Until the arrays handed to kernels add up to so many elements."""
    _Kernel.allowance = elements


def expect_steps(steps: float) -> None:
    """Before a call that takes far more steps than its arrays have elements. They count as such."""
    _Kernel.allowance -= steps


_INLINED = {"no_cpython_wrapper": True, "_nrt": False, "forceinline": True}


class _Native(NamedTuple):
    call: Any
    stamp: int
    """Of all the source that it is compiled from. Numba itself overlooks other files."""


class _Kernel:
    allowance: ClassVar[float] = 0

    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        functools.update_wrapper(self, function)
        self._function, self.is_interpretable = function, False
        self.native = functools.cache(lambda: _compiled(function, **options))

    def __call__(self, *arguments: object) -> object:
        if _Kernel.allowance > 0 and self.is_interpretable:
            _Kernel.allowance -= _elements(arguments)
            if _Kernel.allowance > 0:
                return self._function(*arguments)
        try:
            return self.native().call(*arguments)
        except SystemError as error:
            # Numba runs Python code to return an array, and buries a signal that is raised there.
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None


def _linked(function: Function, native: Callable[[], _Native]) -> Function:
    function.__dict__["native"] = functools.cache(native)
    return function


def _compiled(function: Callable[..., Any], **options: bool) -> _Native:
    """Of a copy of the function, which calls the native forms of its callees."""
    from bayesat.models.jit_numba import dispatcher_for

    code, names = function.__code__, function.__globals__
    used = {name: names.get(name) for name in code.co_names}
    callees = {name: cast(_Kernel, each).native() for name, each in used.items() if _is_ours(each)}
    constants = [value for value in used.values() if isinstance(value, int | float)]
    sources = _checksum(code.co_filename), [each.stamp for each in callees.values()], constants
    scope = names | {name: each.call for name, each in callees.items()}
    copy = types.FunctionType(code, scope, None, function.__defaults__, function.__closure__)
    copy.__qualname__, stamp = function.__qualname__, zlib.crc32(repr(sources).encode())
    return _Native(dispatcher_for(copy, stamp, **options), stamp)


@functools.cache
def _checksum(file: str | None) -> int:
    return zlib.crc32(Path(file).read_bytes()) if file and Path(file).is_file() else 0


def _is_ours(value: object) -> bool:
    return isinstance(value, _Kernel | types.FunctionType) and hasattr(value, "native")


def _elements(value: Any) -> int:
    return sum(map(_elements, value)) if isinstance(value, tuple) else getattr(value, "size", 0)


@primitive("numba")
def int64(number: int) -> int:
    """For a counter that starts as a literal, for which numba would compile its callees anew."""
    return number
