"""Tasks on each kind of executor. Dask is in tests/bayesat/test_executors.py."""

import itertools
import multiprocessing
import os
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from bayesat.encoders.budget import Budget
from bayesat.models.errors import LimitExceeded, SolverError
from bayesat.solvers.tasks import run_tasks
from tests import jobs


def process_pool():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


@pytest.fixture(scope="module")
def processes():
    with process_pool() as pool:
        yield pool


@pytest.fixture
def threads():
    with ThreadPoolExecutor(4) as pool:
        yield pool


@pytest.fixture(params=[None, "threads", "processes"])
def executor(request):
    return request.param and request.getfixturevalue(request.param)


def test_results_keep_the_order_of_the_items(executor):
    delays = [0.1, 0, 0.05, *[0] * 200]
    assert list(run_tasks(jobs.sleep, None, delays, Budget(executor=executor))) == delays


def test_items_are_drawn_lazily(executor):
    drawn = itertools.count()
    results = run_tasks(jobs.sleep, None, (0 for _ in drawn), Budget(executor=executor))
    assert list(itertools.islice(results, 300)) == [0] * 300
    results.close()
    assert next(drawn) < 500


def test_without_an_executor_a_task_has_the_whole_budget():
    budget = Budget(threads=3, memory_limit=1000)
    assert list(run_tasks(jobs.its_budget, None, [0], budget)) == [budget]


def test_another_process_gets_one_thread_all_the_memory_and_the_time_left(processes):
    budget = Budget(3, 1000, 100, processes, started=time.monotonic() - 40)
    (given,) = run_tasks(jobs.its_budget, None, [0], budget, bytes_each=10)
    assert (given.threads, given.memory_limit, given.executor) == (1, 1000, None)
    assert 30 < given.time_limit <= 60


def test_a_process_unpacks_what_is_shared_once(processes):
    seen = list(run_tasks(jobs.remember, [], range(20), Budget(executor=processes)))
    assert max(seen) >= 10


@pytest.mark.parametrize(("bytes_each", "width"), [(300, 3), (600, 1), (float("inf"), 1)])
def test_threads_divide_the_memory_limit(threads, bytes_each, width):
    together, running = threading.Barrier(width, timeout=10), []

    def task(_, item, budget):
        running.append(item)
        together.wait()
        time.sleep(0.01)
        claimed = len(running) * budget.memory_limit
        running.remove(item)
        return claimed

    budget = Budget(memory_limit=999, executor=threads)
    assert max(run_tasks(task, None, range(12), budget, bytes_each)) == 999


def test_our_errors_pass_through(executor):
    budget = Budget(memory_limit=1000, executor=executor)
    with pytest.raises(LimitExceeded, match="a table needs about 2 kB") as caught:
        list(run_tasks(jobs.allocate, None, [10, 2000], budget))
    assert caught.value.needed_bytes == 2000


def test_the_time_limit_is_named_as_the_user_gave_it(executor):
    budget = Budget(time_limit=0.3, executor=executor)
    with pytest.raises(LimitExceeded, match=r"time limit of 0\.3 s"):
        list(run_tasks(jobs.sleep, None, itertools.repeat(0.05), budget))


def test_closing_stops_running_threads_and_cancels_the_rest():
    begun, stopped = [], []

    def task(_, seconds, budget):
        begun.append(seconds)
        try:
            return jobs.sleep(None, seconds, budget)
        except LimitExceeded:
            stopped.append(seconds)

    with ThreadPoolExecutor(1) as pool:
        results = run_tasks(task, None, [0, *[10] * 50], Budget(executor=pool))
        next(results)
        while len(begun) < 2:
            time.sleep(0.01)
        results.close()
    assert (begun, stopped) == ([0, 10], [10])


def test_a_broken_pool_is_a_solver_error():
    with process_pool() as pool, pytest.raises(SolverError, match="BrokenProcessPool"):
        list(run_tasks(jobs.leave, os.getpid(), [0], Budget(executor=pool)))


def test_a_pool_that_was_shut_down_is_a_solver_error(threads):
    threads.shutdown()
    with pytest.raises(SolverError, match="shutdown"):
        list(run_tasks(jobs.sleep, None, [0], Budget(executor=threads)))
