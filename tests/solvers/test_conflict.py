import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesat.encoders.budget import Budget
from bayesat.models.errors import LimitExceeded, SolverError
from bayesat.models.graph import FactorGraph
from bayesat.solvers.conflict import minimal_conflict
from bayesat.solvers.enumerator import weighted_assignments
from tests.strategies import models

FIRST, SECOND = np.eye(2, dtype=bool)


def colouring(nodes, colours):
    pairs = list(itertools.combinations(range(nodes), 2))
    return FactorGraph.pack([colours] * nodes, pairs, [1 - np.eye(colours)] * len(pairs))


@given(models(), st.randoms(use_true_random=True))
def test_a_conflict_is_impossible_and_needs_each_of_its_findings(model, random):
    possible = {states for states, _ in weighted_assignments(model, {}, Budget())}
    impossible = sorted(set(np.ndindex(*model.graph.cardinality)) - possible)
    for seen in random.sample(impossible, min(len(impossible), 4)):
        sizes = model.graph.cardinality
        allowed = {v: np.arange(sizes[v]) == state for v, state in enumerate(seen)}
        conflict = minimal_conflict(model.graph, allowed, Budget())
        misses = [{v for v in conflict if states[v] != seen[v]} for states in possible]
        assert set() not in misses
        assert all({variable} in misses for variable in conflict)


def test_a_clash_along_a_long_chain_names_its_two_ends():
    chain = FactorGraph.pack([2] * 900, [[v, v + 1] for v in range(899)], [np.eye(2)] * 899)
    allowed = {800: SECOND, 400: FIRST | SECOND, 5: FIRST}
    assert minimal_conflict(chain, allowed, Budget()) == [5, 800]


def test_sets_of_states_can_clash_only_all_together():
    allowed = dict.fromkeys([0, 1, 3], np.array([True, True, False, False]))
    allowed[2] = np.array([True, True, True, False])
    assert minimal_conflict(colouring(4, 4), allowed, Budget()) == [0, 1, 3]


def test_a_finding_that_allows_nothing_is_a_conflict_by_itself():
    assert minimal_conflict(colouring(2, 2), {0: FIRST, 1: FIRST & SECOND}, Budget()) == [1]


def test_no_finding_is_blamed_when_the_model_is_impossible():
    assert minimal_conflict(colouring(3, 2), {0: FIRST, 1: FIRST}, Budget()) == []


def test_findings_that_hold_together_are_not_called_a_conflict():
    with pytest.raises(SolverError, match="do not clash"):
        minimal_conflict(colouring(2, 2), {0: FIRST, 1: SECOND}, Budget())


def test_the_time_limit_holds():
    with pytest.raises(LimitExceeded, match="time limit"):
        minimal_conflict(colouring(17, 16), {}, Budget(time_limit=0.1))
