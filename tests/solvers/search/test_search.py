import itertools
import math
import subprocess
import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesat
from bayesat import Factor, MarkovRandomField
from bayesat.encoders.budget import Budget
from bayesat.encoders.ordering import find_order
from bayesat.encoders.simplify import simplify
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FactorGraph
from bayesat.solvers import enumerator
from bayesat.solvers.search import counter, trace
from bayesat.solvers.search.counter import count_by_search, count_exactly_by_search
from bayesat.solvers.search.structure import is_mostly_logic
from tests.medium import complete_field, log_total_and_marginals, random_field
from tests.strategies import fields


def ones(graph):
    return np.ones(graph.cardinality.sum())


def count(graph, budget=None, **options):
    order = find_order(graph, Budget(), passes=0)
    return count_by_search(graph, ones(graph), order, budget or Budget(), True, **options)


def queens(size):
    rows, columns = np.indices((size, size))
    factors = [
        Factor([a, b], ~np.isin(abs(rows - columns), [0, b - a]) * 1.0)
        for a, b in itertools.combinations(range(size), 2)
    ]
    return MarkovRandomField(dict.fromkeys(range(size), size), factors).graph


def pigeons(birds, holes):
    pairs = list(itertools.combinations(range(birds), 2))
    return FactorGraph.pack([holes] * birds, pairs, [1 - np.eye(holes)] * len(pairs))


@st.composite
def queries(draw):
    """A field, its likelihoods, an order or none, and the enumerator's answer."""
    field = draw(fields(extreme=draw(st.booleans())))
    weights = st.sampled_from([1, 1, 1, 0.5, 3, 1e-300, 1e300, 0])
    rows = [[draw(weights) for _ in states] for states in field.variables.values()]
    unary = [Factor([name], row) for name, row in zip(field.variables, rows, strict=True)]
    weighed = MarkovRandomField(field.variables, [*field.factors, *unary])
    order = draw(st.none() | st.permutations(range(len(rows))).map(np.array))
    return field, np.concatenate(rows, dtype=float), order, enumerator.count(weighed, {}, Budget())


@settings(max_examples=200)
@given(queries())
def test_counts_agree_with_the_enumerator(query):
    field, likelihoods, order, (total, posterior) = query
    found = count_by_search(field.graph, likelihoods, order, Budget(), True)
    if total == 0:
        assert found == (-math.inf, None)
    else:
        expected = math.log(total.numerator) - math.log(total.denominator)
        assert found.log_total == pytest.approx(expected, abs=1e-10)
        np.testing.assert_allclose(found.marginals, np.array(posterior, float), 1e-10, 1e-300)


@given(queries())
def test_fractions_agree_with_the_enumerator(query):
    field, likelihoods, order, (total, posterior) = query
    written = np.vectorize(lambda entry: Fraction(str(entry)), otypes=[object])
    exact = field.exact_graph()
    found, marginals = count_exactly_by_search(exact, written(likelihoods), order, Budget(), True)
    assert found == total
    assert marginals is None if total == 0 else marginals.tolist() == posterior


@pytest.mark.parametrize("zeros", [0, 0.15, 0.4])
@pytest.mark.parametrize("seed", range(8))
def test_medium_fields_in_many_short_turns(seed, zeros, monkeypatch):
    monkeypatch.setattr(counter, "_WORK_PER_TURN", 1000)
    monkeypatch.setattr(counter, "_FIRST_ROOM", 2)
    monkeypatch.setattr(trace, "_GATES_PER_CALL", 7)
    field = random_field(seed, 12, 16, zeros=zeros, arity=(1, 2, 3, 4))
    log_total, marginals = log_total_and_marginals(field)
    found = count(field.graph)
    assert found.log_total == pytest.approx(log_total, abs=1e-11)
    np.testing.assert_allclose(found.marginals, marginals, rtol=1e-10)


@pytest.mark.parametrize(("size", "solutions"), [(3, 0), (6, 4), (8, 92), (10, 724)])
def test_queens(size, solutions):
    assert math.exp(count(queens(size)).log_total) == pytest.approx(solutions)


@pytest.mark.parametrize(("birds", "holes"), [(10, 12), (12, 11)])
def test_the_cache_makes_pigeons_easy(birds, holes):
    found = count(pigeons(birds, holes), max_work=1e8)
    assert math.exp(found.log_total) == pytest.approx(math.perm(holes, birds))


def test_a_deep_search_whose_total_overflows_a_double():
    length = 3000
    pairs = [(v, v + 1) for v in range(length)]
    graph = FactorGraph.pack([3] * (length + 1), pairs, [1 - np.eye(3)] * length)
    found = count_by_search(graph, ones(graph), None, Budget(), False)
    assert found == (pytest.approx(math.log(3) + length * math.log(2)), None)


def test_a_graph_without_variables():
    graph = FactorGraph.pack([], [[]], [np.array(2.5)])
    found = count_by_search(graph, np.empty(0), np.empty(0, int), Budget(), False)
    assert found.log_total == pytest.approx(math.log(2.5))


@pytest.mark.parametrize(
    ("path", "log10"),
    [
        ("uai/pr_mar/2bitcomp_5.cnf.uai", 15.992998220),
        ("uai/pr_mar/log-1.cnf.uai", 20.751397327),
        ("formats/mc2021_track2_003.wcnf", math.log10(1.02052139105e-210)),
    ],
)
def test_published_counts(data, path, log10):
    graph = bayesat.load(data / path).graph
    graph = simplify(graph, ones(graph) > 0).graph
    assert is_mostly_logic(graph)
    assert count(graph, max_work=2e9).log_total / math.log(10) == pytest.approx(log10, abs=1e-8)


def test_the_search_gives_up_when_its_work_runs_out():
    assert count(queens(10), max_work=1e5) is None


def test_the_time_limit_stops_a_hopeless_search():
    with pytest.raises(LimitExceeded, match="time limit"):
        count(queens(24), Budget(time_limit=0.2))


def test_cache_and_trace_stay_within_the_memory_limit():
    graph, limit = complete_field(0, 40).graph, 4e6
    count(queens(8))  # loads the kernels
    tracemalloc.start()
    try:
        with pytest.raises(LimitExceeded, match="memory limit"):
            count(graph, Budget(memory_limit=limit))
        assert limit / 4 < tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


def test_constraints_are_logic_and_weights_are_not():
    assert is_mostly_logic(queens(6))
    assert not is_mostly_logic(random_field(0, zeros=0.3).graph)
    assert not is_mostly_logic(FactorGraph.pack([2], [], []))


def test_asking_whether_to_search_loads_no_kernel():
    script = (
        "import sys; from bayesat.solvers.search.structure import is_mostly_logic;"
        "sys.exit('bayesat.solvers.search.dpll' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
