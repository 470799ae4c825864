"""Every route to a marginal MAP and its ranking, held to the enumerator."""

import contextlib
import csv
import itertools
import math
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesat.encoders.budget import Budget
from bayesat.encoders.problem import Problem
from bayesat.encoders.simplify import simplify
from bayesat.models import evidence, formats
from bayesat.models.entries import log_of
from bayesat.models.errors import LimitExceeded
from bayesat.models.field import MarkovRandomField
from bayesat.models.model import Factor
from bayesat.solvers import enumerator
from bayesat.solvers.marginal_map import (
    branching,
    exact_weight_of,
    log_weight_of,
    maximise_sum,
    maximising,
    rank_sums,
    ranking,
    relaxation,
    summing,
    weighing,
)
from tests.strategies import models

NO_SUMS = (summing, "_MOST_ENTRIES", -1)
ROUTES = {
    "auto": ("auto", []),
    "sdd": ("sdd", []),
    "maxsat": ("maxsat", []),
    "cpsat": ("cpsat", []),
    "guess, search, then sum": (
        "auto",
        [(maximising, "_QUICK_SUMS", -1), (maximising, "_LONG_SUMS", -1)],
    ),
    "search": ("auto", [NO_SUMS]),
    "search with early maxima": (
        "auto",
        [NO_SUMS, (relaxation, "_FREE_ENTRIES", 0), (relaxation, "_PRICE_OF_WAITING", 0)],
    ),
    "search with split variables and planned counts": (
        "auto",
        [NO_SUMS, (branching, "BOUND_ENTRIES", 1), (weighing, "_SHORT_COUNT", -1)],
    ),
    "no skipping": ("auto", [(ranking, "_MOST_SKIPPED", 0)]),
}
SEARCHES = [route for route in ROUTES if route.startswith("search")]


@contextlib.contextmanager
def forced(route):
    solver, changes = ROUTES[route]
    with pytest.MonkeyPatch.context() as patch:
        for change in changes:
            patch.setattr(*change)
        yield solver


def problem_of(model, explained, defined=()):
    entries = [entry for table in model.exact_tables() for entry in table.flat]
    graph = model.graph._replace(weights=np.array([log_of(entry) for entry in entries], float))
    summed = ~np.isin(np.arange(graph.variable_count), [*explained, *defined])
    return Problem(graph, np.array(explained, np.int64), summed, entries.__getitem__)


def enumerated(model, explained):
    """(weight, states) of the assignments of positive weight, in order."""
    weights = defaultdict(Fraction)
    for states, weight in enumerator.weighted_assignments(model, {}, Budget()):
        weights[tuple(states[variable] for variable in explained)] += weight
    return sorted(((weight, states) for states, weight in weights.items()), reverse=True)


@st.composite
def queries(draw, extreme=False):
    model = draw(st.one_of(models(extreme=extreme), loopy_fields()))
    variables = draw(st.permutations(range(len(model.variables))))
    explained = variables[: draw(st.sampled_from([2, 3, 1, 3, 0]))]
    return problem_of(model, explained), enumerated(model, explained)


@st.composite
def loopy_fields(draw):
    """Dense enough for the bounds to be loose."""
    random = draw(st.randoms(use_true_random=True))
    palette = draw(st.sampled_from([[1, 2], [0, 1, 1, 1, 1], [0.2, 3, 0.6, 1, 7]]))
    pairs = random.sample(list(itertools.combinations(range(6), 2)), 9)
    return field(6, [(pair, random.choices(palette, k=4)) for pair in pairs])


def field(count, factors):
    return MarkovRandomField(
        dict.fromkeys(map(str, range(count)), 2), [Factor(*f) for f in factors]
    )


def maximum(problem, solver="auto", budget=None, threshold=None):
    started = []
    maximise_sum(problem, solver, budget or Budget(), threshold, started.append)
    return started[0]


def ranked(problem, solver="auto", at_most=None, count=None):
    found = itertools.islice(rank_sums(problem, solver, Budget, at_most), count)
    return [tuple(states[problem.explained]) for states, _ in found]


@pytest.mark.parametrize("route", [route for route in ROUTES if route != "no skipping"])
@settings(max_examples=40)
@given(query=queries(extreme=True))
def test_the_maximum(route, query):
    problem, expected = query
    with forced(route) as solver:
        found = maximum(problem, solver)
    if not expected:
        assert (found.states, found.bound) == (None, -math.inf)
        return
    weights = {states: log_of(weight) for weight, states in expected}
    assert found.is_optimal
    assert found.log_weight == pytest.approx(log_of(expected[0][0]), abs=1e-6)
    assert found.log_weight == pytest.approx(weights[tuple(found.states[problem.explained])])


@pytest.mark.parametrize("route", ["auto", "sdd", "maxsat", "cpsat", *SEARCHES])
@settings(max_examples=40)
@given(query=queries())
def test_the_whole_ranking(route, query):
    problem, expected = query
    with forced(route) as solver:
        assert ranked(problem, solver) == [states for _, states in expected]


@pytest.mark.parametrize("route", ["auto", "search", "no skipping"])
@settings(max_examples=40)
@given(query=queries(), at=st.integers(0, 20), shift=st.sampled_from([0, 1, -1]))
def test_a_ceiling_is_exact(route, query, at, shift):
    problem, expected = query
    ceiling = expected[at % len(expected)][0] * (1 + Fraction(shift, 10**30)) if expected else 1
    with forced(route) as solver:
        found = ranked(problem, solver, Fraction(ceiling))
    assert found == [states for weight, states in expected if weight <= ceiling]


@pytest.mark.parametrize("route", ["auto", "search with early maxima"])
@given(query=queries(), gap=st.sampled_from([-1, -1e-3, 0, 1e-3, 1]))
def test_a_threshold_is_settled_by_true_bounds(route, query, gap):
    problem, expected = query
    best = log_of(expected[0][0]) if expected else -math.inf
    with forced(route) as solver:
        found = maximum(problem, solver, threshold=max(best, -50) + gap)
    assert found.is_settled
    assert found.log_weight - 1e-9 <= best <= found.bound + 1e-6


@given(queries(extreme=True))
def test_the_weight_of_one_assignment(query):
    problem, expected = query
    weights = {states: weight for weight, states in expected}
    states = np.zeros(problem.graph.variable_count, np.int64)
    for chosen in itertools.islice(np.ndindex(*problem.graph.cardinality[problem.explained]), 6):
        states[problem.explained], weight = chosen, weights.get(chosen, Fraction(0))
        assert exact_weight_of(problem, states, Budget()) == weight
        assert log_weight_of(problem, states, Budget()) == pytest.approx(log_of(weight), abs=1e-9)


@pytest.mark.parametrize("route", ["auto", "maxsat", *SEARCHES])
def test_a_variable_defined_by_summed_ones_is_summed(route):
    copy = [1, 0, 0, 1]
    model = field(4, [((0, 1), [3, 3, 5, 0]), ((1, 2), copy), ((0, 3), copy)])
    problem = problem_of(model, [0], defined=[2, 3])
    with forced(route) as solver:
        assert maximum(problem, solver).log_weight == pytest.approx(math.log(6))
        assert ranked(problem, solver) == [(0,), (1,)]


def star(leaves, table):
    """Summing the centre first would leave a table over all the leaves."""
    model = field(leaves + 1, [((leaves, leaf), table) for leaf in range(leaves)])
    return problem_of(model, range(leaves))


def test_sums_that_are_far_too_wide_go_to_the_search():
    found = maximum(star(80, [1, 3, 2, 1]))
    assert (found.solver, found.is_optimal) == ("search", True)
    assert found.log_weight == pytest.approx(math.log(3**80 + 1))


def test_the_search_does_not_list_a_huge_tie_class():
    tails = [(1, 1), (1, 0), (0, 1), (0, 0)]
    assert ranked(star(45, [0.2, 0.2, 3, 3]), count=4) == [(1,) * 43 + tail for tail in tails]


def test_a_ceiling_skips_a_huge_number_of_heavier_assignments():
    model = field(41, [((bit, 40), [1, 1, 2**2**bit, 2**2**bit]) for bit in range(4)])
    found = ranked(problem_of(model, range(40)), at_most=Fraction(2 * 2**5), count=2)
    assert found == [(1, 0, 1, 0) + (1,) * 36, (1, 0, 1, 0) + (1,) * 35 + (0,)]


def test_a_time_limit_leaves_a_finite_bound():
    started = []
    with pytest.raises(LimitExceeded):
        maximise_sum(star(80, [1, 3, 2, 1]), "auto", Budget(time_limit=0), None, started.append)
    assert math.log(3**80 + 1) <= started[0].bound < math.inf


def test_a_guess_that_meets_a_zero_still_decides_a_threshold(monkeypatch):
    monkeypatch.setattr(maximising, "_QUICK_SUMS", -1)
    monkeypatch.setattr(maximising, "_GUESSING_BUCKET", 1)
    monkeypatch.setattr(maximising, "improved", lambda *_: pytest.fail("the guess should do"))
    pairs = np.random.default_rng(0).integers(0, 30, (110, 2)).tolist()
    edges = [(a, b) for a, b in pairs if (a - b) % 3]  # so that it has a 3-colouring
    factors = [Factor(edge, 1 - np.eye(3)) for edge in edges]
    model = MarkovRandomField(dict.fromkeys(map(str, range(30)), 3), factors)
    colours = maximum(problem_of(model, range(29)), threshold=-1).states
    assert all(colours[a] != colours[b] for a, b in edges if 29 not in (a, b))


def reference(data, name):
    path = data / "uai" / "mmap" / f"{name}.uai"
    with (path.parent / "reference.tsv").open() as file:
        (row,) = (r for r in csv.DictReader(file, delimiter="\t") if r["instance"] == path.name)
    model = formats.load(path)
    findings = evidence.resolve(model, formats.load_evidence(f"{path}.evid", model))
    explained = [model.names.position(v) for v in formats.load_query(f"{path}.query", model)]
    problem = problem_of(model, explained)
    simple = simplify(problem.graph, evidence.likelihoods(model, findings) > 0, in_logs=True)
    problem = problem._replace(graph=simple.graph, exact_entry=None)
    return problem, pytest.approx(float(row["reference_log10"]) * math.log(10), abs=1e-6)


@pytest.mark.parametrize(
    "name", ["dw-nopr", "Promedas_70", "Segmentation_12", "Grids_12", "Pedigree_11", "linkage_21"]
)
def test_reference_instances(data, name):
    problem, expected = reference(data, name)
    found = maximum(problem)
    assert found.is_optimal
    assert found.log_weight == expected


@pytest.mark.parametrize("memory_limit", [2e6, 1e6])
def test_the_search_takes_over_when_memory_is_short(data, memory_limit):
    problem, expected = reference(data, "Grids_12")
    found = maximum(problem, budget=Budget(memory_limit=memory_limit))
    assert (found.solver, found.is_optimal, found.log_weight) == ("search", True, expected)
