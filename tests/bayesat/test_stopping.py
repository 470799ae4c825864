"""Every long route ends at its time limit and at Ctrl-C, as documented, and leaves nothing behind.

Each job would take from many seconds to years. A route that does not stop fails by running on.
"""

import functools
import gc
import itertools
import math
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
import pytest

import bayesat
from bayesat import CounterCommand, Engine, Factor, LimitExceeded, MarkovRandomField, MaxSatCommand
from bayesat.encoders.budget import Budget
from bayesat.learning import searching
from bayesat.models.generators import grid, random_network
from bayesat.relational import RelationalNetwork, relations, variables
from tests.bayesat.outsiders import FU_MALIK, LISTING, extra
from tests.solvers.test_child import eventually

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

MOMENT, LIMIT = 0.15, 120  # seconds: until a job is stopped, and what it believes it has


@functools.cache
def cut(size):
    """Every pair doubles the weight by differing, so a best assignment halves the variables."""
    factors = [Factor(pair, [1, 2, 2, 1]) for pair in itertools.combinations(range(size), 2)]
    return MarkovRandomField(dict.fromkeys(range(size), 2), factors)


def weights_of_cut(size, free):
    """With all but `free` variables in state 0: each weight, and how many assignments have it."""
    return [(2 ** (ones * (size - ones)), math.comb(free, ones)) for ones in range(free + 1)]


def log_total(size, free):
    return math.log(sum(weight * count for weight, count in weights_of_cut(size, free)))


def log_optimum(size, free):
    return math.log(max(weights_of_cut(size, free))[0])


def gappy(names, rows, share):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 2, (rows, len(names))), columns=list(names))
    return frame.mask(random.random(frame.shape) < share)


@functools.cache
def scores(size, sets=60, parents=3):
    """Random gains. A chain of the first variables gains 0.5 an arc, and lies in every class."""
    random = np.random.default_rng(0)

    def families(child):
        drawn = (set(random.integers(0, size, parents).tolist()) - {child} for _ in range(sets))
        own = {tuple(sorted(each)): 10 * random.random() for each in drawn}
        return own | {(): 0} | ({(child - 1,): 0.5} if child else {})

    return bayesat.local_scores({child: families(child) for child in range(size)}, prune=False)


@pytest.fixture
def ctrl_c():
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs lack it
    yield functools.partial(os.kill, os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture(params=[LimitExceeded, KeyboardInterrupt])
def stopped(request, monkeypatch, tmp_path, ctrl_c):
    """Runs a job, stops it after a moment, and gives its result, or else the error that is due.

    A short limit would have most jobs refused, so a long one is made to end early.
    """
    seconds_left, late = Budget.seconds_left.fget, threading.Event()
    early = property(lambda b: 0 if late.is_set() and b.time_limit < math.inf else seconds_left(b))
    monkeypatch.setattr(Budget, "seconds_left", early)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    stop = ctrl_c if request.param is KeyboardInterrupt else late.set

    def stopped(job):
        children, threads = psutil.Process().children(True), threading.enumerate()
        timer, started = threading.Timer(MOMENT, stop), time.monotonic()
        gc.disable()  # Python drops a KeyboardInterrupt that falls in a finaliser
        timer.start()
        try:
            outcome = job()
        except request.param as error:
            outcome = error
        finally:
            timer.cancel()
            timer.join()
            late.clear()
            gc.enable()
        assert MOMENT <= time.monotonic() - started < LIMIT / 2, outcome
        assert set(psutil.Process().children(True)) <= set(children)
        assert eventually(lambda: set(threading.enumerate()) <= set(threads))
        assert not any(tmp_path.iterdir())
        return outcome

    return stopped


def route(size, query, solver="auto", **options):
    marks = extra(solver).marks if solver in ("ganak", "toulbar2") else ()
    name = solver if isinstance(solver, str) else "command"
    return pytest.param(size, query, solver, options, marks=marks, id=f"{query}-{name}{size}")


QUERIES = {
    "marginals": Engine.marginals,
    "exact": lambda engine: engine.marginals(exact=True),
    "joint": lambda engine: engine.joint(range(12)),
    "compile": Engine.compile,
    "predict_proba": lambda engine: engine.predict_proba(gappy(range(20), 5000, 0.8)),
    "log_likelihood": lambda engine: engine.log_likelihood(gappy(range(20), 5000, 0.8)),
    "sample": lambda engine: engine.sample(10**6),
    "sensitivity": lambda engine: engine.sensitivity({0: 0}),
    "next_findings": lambda engine: engine.next_findings(range(9)),
    "finding_impacts": lambda engine: engine.finding_impacts({0: 0}, {1: 0, 2: 1}),
    "mpe": Engine.mpe,
    "marginal_map": lambda engine: engine.marginal_map(range(50)),
    "kth_mpe": lambda engine: engine.kth_mpe(10**9),
    "mpe_exceeds": lambda engine: engine.mpe_exceeds(2**901),
    "complete": lambda engine: engine.complete(gappy(range(60), 9, 0.9)),
}


@pytest.mark.parametrize(
    ("size", "query", "solver", "options"),
    [
        route(31, "marginals"),
        route(32, "marginals", memory_limit=1e7),
        route(32, "marginals", "search"),
        route(21, "marginals", "pysdd"),
        route(22, "marginals", "enumerate"),
        route(32, "marginals", "ganak"),
        route(32, "marginals", CounterCommand(LISTING)),
        route(20, "exact"),
        route(32, "exact", "search"),
        route(31, "joint"),
        route(25, "compile"),
        route(22, "predict_proba"),
        route(22, "log_likelihood"),
        route(25, "sample"),
        route(26, "sensitivity"),
        route(30, "next_findings"),
        route(31, "finding_impacts"),
    ],
)
def test_counts(stopped, size, query, solver, options):
    engine = Engine(cut(size), solver=solver, time_limit=LIMIT, **options)
    error = stopped(lambda: QUERIES[query](engine))
    assert isinstance(error, BaseException)
    if bounds := getattr(error, "bounds", None):
        assert bounds[0] <= log_total(size, size) <= bounds[1]
    seen = dict.fromkeys(range(2, size), 0)
    assert engine.log_partition(seen) == pytest.approx(log_total(size, 2))


@pytest.mark.parametrize(
    ("size", "query", "solver", "options"),
    [
        *(route(60, "mpe", solver) for solver in ("auto", "maxsat", "cpsat", "toulbar2")),
        route(60, "mpe", MaxSatCommand(FU_MALIK)),
        route(61, "mpe", "maxsat", encoding="log"),
        route(29, "mpe", "sdd"),
        route(22, "mpe", "enumerate"),
        route(60, "marginal_map"),
        *(route(16, "kth_mpe", solver) for solver in ("maxsat", "cpsat")),
        route(22, "kth_mpe", "sdd"),
        route(60, "mpe_exceeds"),
        route(60, "complete"),
    ],
)
def test_explanations(stopped, size, query, solver, options):
    engine = Engine(cut(size), solver=solver, time_limit=LIMIT, **options)
    found = stopped(lambda: QUERIES[query](engine))
    if not isinstance(found, BaseException):
        assert found.status == "feasible"
        assert found.log_weight <= log_total(size, size)
        assert found.bound >= log_optimum(size, size) - 1e-6
    best = engine.mpe(dict.fromkeys(range(2, size), 0))
    assert (best.log_weight, best.status) == (pytest.approx(log_optimum(size, 2)), "optimal")


@pytest.mark.parametrize(
    ("given", "options"),
    [
        ((100,), {}),
        ((100,), {"solver": "cpsat"}),
        ((26,), {"solver": "subsets"}),
        ((40, 2), {"solver": "treewidth"}),
        ((10, 2), {"solver": "enumerate"}),
        ((100,), {"solver": "matroid", "graph_class": "k-branching", "k": 8}),
        ((100,), {"graph_class": "polytree"}),
        ((100,), {"graph_class": "k-node-branching", "k": 8}),
        ((100,), {"max_treewidth": 3}),
        ((100,), {"radius": 9}),
    ],
    ids=str,
)
def test_graphs(stopped, given, options):
    search, source = bayesat.local_search if "radius" in options else bayesat.learn, scores(*given)
    found = stopped(lambda: search(source, time_limit=LIMIT, **options))
    if not isinstance(found, BaseException):
        assert found.status == "feasible"
        assert found.bound >= max(found.score, 0.5 * (given[0] - 1))


def test_a_branching(stopped):
    """Neighbours prefer each other, so that cycles nest as deep as they can."""
    line = range(9000)
    gains = {v: {(): 0} | {(u,): 1e5 - u - v for u in (v - 1, v + 1) if u in line} for v in line}
    source = bayesat.local_scores(gains)
    found = stopped(lambda: bayesat.learn(source, solver="matroid", time_limit=LIMIT))
    assert isinstance(found, BaseException) or found.status == "feasible"


def on_executor():
    with ThreadPoolExecutor(2) as executor:
        Engine(cut(32), memory_limit=1e7, time_limit=LIMIT, executor=executor).marginals()


def grounding():
    (x, y), (near,) = variables("X Y"), relations("near")
    Engine(RelationalNetwork({near(x, y): 0.5}, domain=1000), time_limit=LIMIT).marginals()


def conflict():
    pigeons = [Factor(pair, 1 - np.eye(15)) for pair in itertools.combinations(range(16), 2)]
    model = MarkovRandomField(dict.fromkeys(range(16), 15), pigeons)
    Engine(model, time_limit=LIMIT).marginals({0: 0})


def fitting():
    graph = random_network(40, parents=3).parents
    bayesat.fit(graph, gappy(graph, 5000, 0.5), iterations=10**9, tolerance=0, time_limit=LIMIT)


JOBS = {
    "executor": on_executor,
    "grounding": grounding,
    "conflict": conflict,
    "fractions": lambda: Engine(grid(1, 5, states=500), time_limit=LIMIT).partition(exact=True),
    "fit": fitting,
    "local_scores": lambda: bayesat.local_scores(gappy(range(100), 9000, 0), time_limit=LIMIT),
    "learn_ranked": lambda: [*bayesat.learn_ranked(scores(100), time_limit=LIMIT)],
}


@pytest.mark.parametrize("job", JOBS)
def test_jobs_without_a_partial_result(stopped, job):
    assert isinstance(stopped(JOBS[job]), BaseException)


def test_ctrl_c_in_one_search_ends_the_job_that_it_is_part_of(monkeypatch):
    searches = []

    def interrupted(*arguments):
        searches.append(arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(searching, "search", interrupted)
    assert "stopped early" in bayesat.learn(gappy("ABC", 50, 0.2)).note
    assert len(searches) == 1
    with pytest.raises(KeyboardInterrupt):
        bayesat.BayesianNetworkClassifier().fit(gappy("AB", 50, 0), [0, 1] * 25)


@pytest.mark.parametrize(
    ("line", "ending", "status"),
    [
        ("marginals cut.uai --cases cases.csv -o out.csv", "SIGINT", 130),
        ("marginals cut.uai --cases cases.csv -o out.csv", "SIGTERM", 143),
        ("marginals cut.uai --solver pysdd -o out.csv", "SIGHUP", 129),
        ("compare cut.uai --task mpe --solvers enumerate --jobs 2", "SIGTERM", 143),
    ],
)
def test_the_command_ends_quietly_and_keeps_the_old_output(tmp_path, line, ending, status):
    bayesat.save(cut(22), tmp_path / "cut.uai")
    gappy(range(20), 5000, 0.8).astype("Int8").to_csv(tmp_path / "cases.csv", index=False)
    (tmp_path / "out.csv").write_text("old")
    before, number = set(tmp_path.iterdir()), signal.Signals[ending]
    with subprocess.Popen(
        [sys.executable, "-m", "bayesat", *line.split()],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as command:
        try:
            eventually(lambda: [*tmp_path.glob("*.part"), *tmp_path.glob("bayesat-*")])
            time.sleep(MOMENT)
            children = psutil.Process(command.pid).children(recursive=True)
            os.killpg(command.pid, number)
            assert (command.communicate(timeout=LIMIT)[1], command.returncode) == (b"", status)
        finally:
            command.kill()
    assert not any(child.is_running() for child in children)
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / "out.csv").read_text() == "old"


_IN_A_FINALISER = """
import signal, sys, time
from bayesat import cli

class Unlucky:
    def __del__(self):
        signal.raise_signal(int(sys.argv[1]))

def run(_):
    Unlucky()
    for _ in range(3000):
        time.sleep(0.01)

signal.signal(signal.SIGINT, signal.default_int_handler)
cli.run = run
sys.exit(cli.main())
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_does_not_lose_a_signal_in_a_finaliser(number):
    command = [sys.executable, "-c", _IN_A_FINALISER, str(number.value)]
    ended = subprocess.run(command, capture_output=True)
    assert (ended.stderr, ended.returncode) == (b"", 128 + number)
