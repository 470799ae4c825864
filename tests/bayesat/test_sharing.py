"""An engine serves several threads at once, and other processes."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import bayesat
from bayesat.relational import RelationalNetwork, relations, variables, when


def plain():
    nodes = [
        bayesat.Node("cause(a)", [False, True], [0.75, 0.25]),
        bayesat.Node("effect(a)", [False, True], [[0.9, 0.1], [0.2, 0.8]], "cause(a)"),
    ]
    return bayesat.Engine(bayesat.BayesianNetwork(nodes), threads=2)


def relational():
    (x,), (cause, effect) = variables("X"), relations("cause effect")
    formulas = {cause(x): 0.25, effect(x): when(cause(x), 0.8, 0.1)}
    return bayesat.Engine(RelationalNetwork(formulas, domain=["a", "b"]), threads=2)


def answers(engine):
    cause, effect = {"cause(a)": True}, {"effect(a)": True}
    return [
        engine.probability(cause),
        engine.probability(cause, effect),
        engine.probability(effect, do=cause),
        engine.probability(effect, do={"cause(a)": False}),
        engine.probability(cause, do=effect),
    ]


EXPECTED = pytest.approx([0.25, 0.2 / (0.2 + 0.075), 0.8, 0.1, 0.25])


@pytest.mark.parametrize("make", [plain, relational])
def test_threads_share_an_engine_which_can_then_be_pickled(make):
    engine = make()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answers, [engine] * 24)) == [EXPECTED] * 24
    assert answers(pickle.loads(pickle.dumps(engine))) == EXPECTED


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_another_process_answers_after_threads_have_run(method):
    engines = [plain(), relational()]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(answers, engines))
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert list(pool.map(answers, engines, timeout=60)) == [EXPECTED] * 2
