"""Tasks for the tests, in a module that other processes can import."""

import os
import time


def sleep(_, seconds, budget):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        budget.check_time()
        time.sleep(0.005)
    return seconds


def its_budget(_, __, budget):
    return budget


def remember(seen, item, _):
    seen.append(item)
    return len(seen)


def allocate(_, size, budget):
    budget.check_memory(size, "a table")


def leave(caller, *_):
    assert os.getpid() != caller
    os._exit(1)
