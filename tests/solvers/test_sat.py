import signal
import threading

import pytest
from pysat.examples.genhard import PHP

from bayesat.encoders.budget import Budget
from bayesat.models.errors import LimitExceeded
from bayesat.solvers.sat import WorkSpent, run_search


def pigeonhole(holes):
    """A search that says False at once for 3 holes, and would take hours for 16."""

    def search(oracle):
        oracle.add_clauses(PHP(holes).clauses)
        return oracle.solve_limited([])

    return search


def test_the_time_limit_stops_a_call_under_way():
    threads = threading.active_count()
    with pytest.raises(LimitExceeded, match="time limit"):
        run_search(pigeonhole(16), Budget(time_limit=0.1))
    assert threading.active_count() == threads


def test_a_call_stops_on_a_formula_that_gives_no_cause_to_restart():
    spent = []

    def search(oracle):
        oracle.add_clauses([b, b + 1] for b in range(1, 40_000, 2))
        oracle.max_work = 1e6
        try:
            oracle.solve_limited([])
        finally:
            spent.append(oracle.accum_stats()["propagations"])

    with pytest.raises(WorkSpent):
        run_search(search, Budget())
    assert spent[0] < 20_000


def test_ctrl_c_interrupts_every_time_and_leaves_the_process_usable():
    def interrupted(oracle):
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        return pigeonhole(16)(oracle)

    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs lack it
    try:
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                run_search(interrupted, Budget(time_limit=30))
            assert run_search(pigeonhole(3), Budget()) is False
    finally:
        signal.signal(signal.SIGINT, inherited)
