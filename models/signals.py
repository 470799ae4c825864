"""Putting off Ctrl-C during a short step that an exception would break.

LLVM drops one while it loads a kernel, OR-Tools turns one into an ImportError while it starts, and
a thread or process that is half started has nobody to end it.
"""

import contextlib
import signal
import threading
from collections.abc import Iterator

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextlib.contextmanager
def signals_held() -> Iterator[None]:
    """The first signal that would end the work arrives when the block is over."""
    held: list[int] = []
    with contextlib.ExitStack() as stack:
        stack.callback(lambda: [*map(signal.raise_signal, held[:1])])
        for number in _ENDINGS if threading.current_thread() is threading.main_thread() else ():
            if callable(handler := signal.getsignal(number)):
                stack.callback(signal.signal, number, handler)
                signal.signal(number, lambda number, _: held.append(number))
        yield
