"""The same answers on a thread pool, a process pool and a real Dask cluster on loopback."""

import contextlib
import json
import multiprocessing
import os
import signal
import socket
import sys
import time
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import bayesat
from bayesat import Engine, LimitExceeded, SolverError, cli
from bayesat.encoders.budget import Budget
from bayesat.solvers.tasks import run_tasks
from tests import jobs
from tests.medium import complete_field, log_total_and_marginals

WIDE = complete_field(0, 19)
TIGHT = 400_000  # bytes; its widest table alone takes 2 MB


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def tasks_run_by_workers(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


class Watched(Executor):
    """Calls `before(number)` as each task is handed over."""

    def __init__(self, executor, before):
        self.executor, self.before, self.futures = executor, before, []

    def submit(self, call):
        self.before(len(self.futures))
        self.futures.append(self.executor.submit(call))
        return self.futures[-1]


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request, monkeypatch):
    """Fails a test that gives it fewer than two tasks."""
    if request.param == "dask":
        client = request.getfixturevalue("client")
        before = tasks_run_by_workers(client)
        yield client.get_executor()
        assert tasks_run_by_workers(client) > before + 1
        return
    with ThreadPoolExecutor(2) as threads:
        pool = threads if request.param == "threads" else request.getfixturevalue("processes")
        calls, submit = [], pool.submit
        monkeypatch.setattr(pool, "submit", lambda call: calls.append(call) or submit(call))
        yield pool
        assert len(calls) > 1


@pytest.fixture(scope="module")
def expected():
    return log_total_and_marginals(WIDE)


def flat(marginals):
    return np.array([p for states in marginals.values() for p in states.values()])


def test_slices(executor, expected):
    engine = Engine(WIDE, memory_limit=TIGHT, executor=executor)
    alone = Engine(WIDE, memory_limit=TIGHT)
    log_total, marginals = engine.log_partition(), flat(engine.marginals().to_dict())
    assert log_total == pytest.approx(expected[0], rel=1e-12)
    assert log_total == pytest.approx(alone.log_partition(), rel=1e-12)
    np.testing.assert_allclose(marginals, expected[1], rtol=1e-10)
    np.testing.assert_allclose(marginals, flat(alone.marginals().to_dict()), rtol=1e-10)


def test_rows(executor):
    field = complete_field(1, 14)
    states = np.random.default_rng(0).choice(np.array(["0", "1", None]), (5003, 6))
    frame = pd.DataFrame(states, columns=list(field.variables)[:6])
    found = Engine(field, executor=executor).predict_proba(frame).to_numpy()
    np.testing.assert_allclose(found, Engine(field).predict_proba(frame), rtol=1e-10)
    for row in (0, 2500, 5002):
        allowed = [seen in (None, state) for seen in [*states[row], *[None] * 8] for state in "01"]
        marginals = log_total_and_marginals(field, np.array(allowed, float))[1]
        np.testing.assert_allclose(found[row], marginals, rtol=1e-10)


def test_the_command_line_uses_the_cluster_and_leaves_it(client, expected, tmp_path, capsys):
    bayesat.save(WIDE, path := tmp_path / "wide.uai")
    before, scheduler = tasks_run_by_workers(client), client.cluster.scheduler
    clients = set(scheduler.clients)
    options = ["--memory-limit", f"{TIGHT}B", "--cluster", scheduler.address, "--json"]
    assert cli.run(["marginals", str(path), *options]) == 0
    np.testing.assert_allclose(flat(json.loads(capsys.readouterr().out)), expected[1], rtol=1e-10)
    assert tasks_run_by_workers(client) > before + 1
    wait_until(lambda: set(scheduler.clients) == clients)


def test_the_time_limit_cancels_what_is_pending(client):
    executor = Watched(client.get_executor(), lambda _: None)
    with pytest.raises(LimitExceeded, match=r"time limit of 0\.5 s"):
        list(run_tasks(jobs.sleep, None, range(100, 110), Budget(1, 1e9, 0.5, executor)))
    assert any(future.cancelled() for future in executor.futures)
    wait_until(lambda: not client.cluster.scheduler.tasks)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_worker_is_killed_midway(client, expected):
    address, victim = min(client.run(os.getpid).items())
    worker = client.cluster.scheduler.workers[address]

    def kill_it_with_tasks_in_hand(number):
        if number == 2:
            wait_until(lambda: all(future.done() for future in executor.futures))
            os.kill(victim, signal.SIGSTOP)  # so that it cannot finish what it is given next
        elif number == 6:
            try:
                wait_until(lambda: worker.processing)
            finally:
                os.kill(victim, signal.SIGKILL)

    executor = Watched(client.get_executor(), kill_it_with_tasks_in_hand)
    marginals = Engine(WIDE, memory_limit=TIGHT, time_limit=60, executor=executor).marginals()
    np.testing.assert_allclose(flat(marginals.to_dict()), expected[1], rtol=1e-10)
    assert address not in client.cluster.scheduler.workers


def test_a_lost_cluster_is_a_solver_error():
    with local_cluster(0) as cluster, Client(cluster, timeout=1, set_as_default=False) as client:
        executor = Watched(client.get_executor(), lambda number: number == 2 and cluster.close())
        with pytest.raises(SolverError, match="did not finish a task"):
            list(run_tasks(jobs.sleep, None, [1, 2, 3], Budget(1, 1e9, 30, executor)))


def test_nobody_at_the_address(capsys, monkeypatch):
    monkeypatch.setattr("bayesat.cli.cluster._CONNECT_SECONDS", 0.3)
    with contextlib.closing(socket.socket()) as ours:
        ours.bind(("127.0.0.1", 0))  # held, and not listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        assert cli.run(["marginals", "asia", "--cluster", address]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert f"cannot reach a Dask scheduler at '{address}'" in message


@pytest.mark.parametrize("address", ["", "nonsense://127.0.0.1"])
def test_a_malformed_address(capsys, address):
    assert cli.run(["marginals", "asia", "--cluster", address]) == 1
    assert "Dask scheduler" in capsys.readouterr().err


def test_without_dask_the_error_names_the_extra(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert cli.run(["marginals", "asia", "--cluster", "unused"]) == 1
    assert "bayesat[cluster]" in capsys.readouterr().err


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
