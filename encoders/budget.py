"""What one query may spend."""

import math
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

from bayesat.models.errors import LimitExceeded

Item = TypeVar("Item")


@dataclass(frozen=True)
class Budget:
    """Threads, bytes, and seconds counted from the budget's creation."""

    threads: int = 1
    memory_limit: float = math.inf
    time_limit: float = math.inf
    executor: Executor | None = None
    """Where independent tasks run, if not in this process."""
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> float:
        return self.started + self.time_limit - time.monotonic()

    def within(self, seconds: float) -> "Budget":
        """The budget of a step that starts now, and may take at most `seconds` of what is left."""
        return replace(self, time_limit=min(seconds, self.seconds_left), started=time.monotonic())

    def check_time(self) -> None:
        if self.seconds_left <= 0:
            raise LimitExceeded(f"no answer within the time limit of {self.time_limit:g} s")

    def paced(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, with a look at the clock before each."""
        for item in items:
            self.check_time()
            yield item

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A step that is given up if it is too large. Only the time limit ends the query."""
        try:
            yield
        except LimitExceeded:
            self.check_time()

    def check_memory(self, needed_bytes: float, purpose: str) -> None:
        """Refuse before allocating. `purpose` is the subject of the message."""
        if needed_bytes > self.memory_limit:
            raise LimitExceeded(
                f"{purpose} needs about {format_bytes(needed_bytes)}, "
                f"and the memory limit is {format_bytes(self.memory_limit)}",
                needed_bytes,
            )


def format_bytes(count: float) -> str:
    for power, unit in enumerate(("bytes", "kB", "MB", "GB", "TB", "PB")):
        if count < 999.5 * 1000**power:
            return f"{count / 1000**power:.3g} {unit}"
    return f"{count:.1e} bytes"
