"""What one query may spend."""

import math
import time
from dataclasses import dataclass, field

from bayesat.models.errors import LimitExceeded


@dataclass(frozen=True)
class Budget:
    """Threads, bytes, and seconds counted from the budget's creation."""

    threads: int = 1
    memory_limit: float = math.inf
    time_limit: float = math.inf
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> float:
        return self.started + self.time_limit - time.monotonic()

    def check_time(self) -> None:
        if self.seconds_left <= 0:
            raise LimitExceeded(f"no answer within the time limit of {self.time_limit:g} s")

    def check_memory(self, needed_bytes: float, purpose: str) -> None:
        """Refuse before allocating. `purpose` is the subject of the message."""
        if needed_bytes > self.memory_limit:
            raise LimitExceeded(
                f"{purpose} needs about {format_bytes(needed_bytes)}, "
                f"and the memory limit is {format_bytes(self.memory_limit)}",
                needed_bytes,
            )


def format_bytes(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"
