"""A progress bar for long work, on standard error and only if that is a terminal."""

import sys
import threading
import time
from typing import Any

_PATIENCE_SECONDS = 1.0
_FORMAT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


class _Outermost(threading.local):
    progress: "Progress | None" = None


_outermost = _Outermost()


class Progress:
    """`with Progress("Counting", total) as progress: progress.advance(amount)`.

    Only a thread's outermost bar shows, and only once its work has taken a while.
    """

    def __init__(self, activity: str, total: float) -> None:
        self._activity, self._total, self._done = activity, total, 0.0
        self._due = time.monotonic() + _PATIENCE_SECONDS
        self._bar: Any = None
        self._shown, self._state = False, ""

    def __enter__(self) -> "Progress":
        if _outermost.progress is None:
            _outermost.progress, self._shown = self, True
        return self

    def __exit__(self, *_: object) -> None:
        if _outermost.progress is self:
            _outermost.progress = None
        if self._bar is not None:
            self._bar.close()

    def say(self, state: str) -> None:
        """For work of unknown length: show where it stands, in place of a bar."""
        self._state = state
        self.advance(0)
        if self._bar is not None:
            self._bar.set_description_str(f"{self._activity}: {state}", refresh=False)

    def advance(self, amount: float = 1) -> None:
        amount = min(amount, self._total - self._done)
        self._done += amount
        if self._bar is not None:
            self._bar.update(amount)
        elif self._shown and time.monotonic() > self._due:
            self._shown = False
            if sys.stderr is not None and sys.stderr.isatty():
                from tqdm import tqdm

                options = {"desc": self._activity, "bar_format": _FORMAT, "leave": False}
                if self._state:
                    options |= {"desc": self._state, "bar_format": "{desc} ({elapsed})"}
                self._bar = tqdm(total=self._total, initial=self._done, miniters=0, **options)


def hide_progress() -> None:
    """For a thread that does part of a job whose bar another thread shows."""
    _outermost.progress = Progress("", 0)
