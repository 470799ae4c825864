import itertools
import math
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesat.encoders.budget import Budget
from bayesat.encoders.problem import Problem
from bayesat.models.entries import log_of
from bayesat.models.errors import LimitExceeded
from bayesat.models.field import MarkovRandomField
from bayesat.models.model import Factor
from bayesat.solvers import blocking, blocking_kernel
from bayesat.solvers.blocking import rank_by_blocking
from bayesat.solvers.enumerator import weighted_assignments
from tests.solvers.test_maximisers import dense_field
from tests.strategies import models

pytestmark = pytest.mark.parametrize("solver", ["maxsat", "cpsat"])


def problem_of(model):
    exact = model.exact_graph()
    entries = exact.fractions(exact.graph.weights)
    graph = exact.graph._replace(weights=np.array([log_of(entry) for entry in entries]))
    count = graph.variable_count
    return Problem(graph, np.arange(count), np.zeros(count, bool), entries.__getitem__)


def ranked(model, solver, k=None):
    ranking = rank_by_blocking(problem_of(model), solver, Budget)
    return [tuple(states.tolist()) for states, _ in itertools.islice(ranking, k)]


def enumerated(model):
    pairs = [(weight, states) for states, weight in weighted_assignments(model, {}, Budget())]
    return [states for _, states in sorted(pairs, reverse=True)]


def binary_field(count, factors):
    return MarkovRandomField(dict.fromkeys(range(count), 2), factors)


def descending(count, k):
    return list(itertools.islice(itertools.product([1, 0], repeat=count), k))


@settings(max_examples=50)
@given(model=models(), easy=st.sampled_from([0, 12, 1000]), short=st.sampled_from([1, 4]))
def test_the_order_is_the_enumerators(solver, model, easy, short):
    k = 40 if solver == "maxsat" else 8
    with (
        mock.patch.object(blocking_kernel, "_EASY_ENTRIES", easy),
        mock.patch.object(blocking, "_SHORT_RUN", short),
    ):
        assert ranked(model, solver, k) == enumerated(model)[:k]


@settings(max_examples=15)
@given(model=models(max_variables=3, extreme=True))
def test_entries_from_1e_minus_300_to_1e300(solver, model):
    assert ranked(model, solver, 6) == enumerated(model)[:6]


def test_a_tie_class_of_two_to_the_hundred(solver):
    tied = [Factor([v], table) for v in range(100) for table in ([0.2, 0.6], [3, 1])]
    assert ranked(binary_field(100, tied), solver, 5) == descending(100, 5)


def test_priors_that_doubles_round_to_a_half(solver):
    """Kwisthout's priors rank the assignments as binary numbers. Here the less likely state is
    the later one, so that the order of ties would be the wrong one."""
    n = 60
    priors = [Fraction(1, 2) + Fraction(2 ** (n - i) - 1, 2 ** (n + 1)) for i in range(n)]
    factors = [Factor([v], [p, 1 - p]) for v, p in enumerate(priors)]
    model = binary_field(n, [*factors, Factor([58, 59], [1, 0, 1, 1])])
    ascending = itertools.product([0, 1], repeat=n)
    models_of_the_clause = (states for states in ascending if states[58:] != (0, 1))
    assert ranked(model, solver, 5) == list(itertools.islice(models_of_the_clause, 5))


def test_a_difference_below_the_first_precision_raises_it(solver):
    """The ninth finite difference of the logarithm at 10^12 is about 10^-103."""
    terms = [
        Factor([0], [10**12 + k, 1] if k % 2 else [1, 10**12 + k])
        for k in range(10)
        for _ in range(math.comb(9, k))
    ]
    model = binary_field(1, terms)
    with mock.patch.object(blocking, "_SHORT_RUN", 1):
        assert ranked(model, solver) == enumerated(model) == [(0,), (1,)]


def test_fractions_are_not_read_while_floats_can_tell(solver):
    model = dense_field(4, 2, 0)
    problem = problem_of(model)._replace(exact_entry=None)
    found = [tuple(states) for states, _ in rank_by_blocking(problem, solver, Budget)]
    assert found == enumerated(model)


def test_each_explanation_has_a_budget_of_its_own(solver):
    budgets = iter([Budget(), Budget(), Budget(time_limit=0)])
    ranking = rank_by_blocking(problem_of(dense_field(4, 2, 0)), solver, budgets.__next__)
    assert [name for _, name in itertools.islice(ranking, 2)] == [solver] * 2
    with pytest.raises(LimitExceeded, match="time limit"):
        next(ranking)
