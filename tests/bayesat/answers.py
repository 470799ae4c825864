"""Small models of yes-or-no variables, and checks of one known answer on a solver."""

import itertools
from fractions import Fraction

import pytest

from bayesat import BayesianNetwork, Factor, MarkovRandomField, Node
from bayesat.models.entries import log_of
from bayesat.routes import COUNTERS, MAXIMISERS
from tests.bayesat.outsiders import OUTSIDE_COUNTERS, OUTSIDE_MAXIMISERS, is_outsider

each_counter = pytest.mark.parametrize("solver", COUNTERS, indirect=True)
each_maximiser = pytest.mark.parametrize("solver", MAXIMISERS)
any_counter = pytest.mark.parametrize("solver", [*COUNTERS, *OUTSIDE_COUNTERS], indirect=True)
any_maximiser = pytest.mark.parametrize("solver", [*MAXIMISERS, *OUTSIDE_MAXIMISERS], indirect=True)


def node(name, chances, parents=()):
    """`chances` is Pr(name = y): a number for a root, otherwise one for each row."""
    exact = [Fraction(str(chance)) for chance in (chances if parents else [chances])]
    return Node(name, ["n", "y"], [[1 - chance, chance] for chance in exact], list(parents))


def gate(name, parents, function):
    """A node whose chance of y is a function of its parents' truth values."""
    rows = itertools.product([False, True], repeat=len(parents))
    return node(name, [Fraction(function(*row)) for row in rows], parents)


def network(*nodes):
    return BayesianNetwork(nodes)


def field(**tables):
    """Each keyword is a scope, with a letter for each variable."""
    variables = dict.fromkeys(sorted(set("".join(tables))), ("n", "y"))
    return MarkovRandomField(variables, [Factor(list(s), table) for s, table in tables.items()])


def takes_fractions(engine):
    return not is_outsider(engine._choice.solver)


def assert_probability(engine, event, evidence, expected):
    expected = Fraction(expected)
    if takes_fractions(engine):
        assert engine.probability(event, evidence, exact=True) == expected
    assert engine.probability(event, evidence).log == pytest.approx(log_of(expected), abs=1e-10)


def assert_marginal(engine, variable, state, evidence, expected):
    expected = Fraction(expected)
    if takes_fractions(engine):
        assert engine.marginals(evidence, exact=True)[variable][state] == expected
    assert engine.marginals(evidence)[variable][state] == pytest.approx(expected, rel=1e-10)


def assert_partition(engine, evidence, expected):
    expected = Fraction(expected)
    if takes_fractions(engine):
        assert engine.partition(evidence, exact=True) == expected
    assert engine.log_partition(evidence) == pytest.approx(log_of(expected), abs=1e-10)


def assert_mpe(engine, evidence, optima, weight):
    """Each of `optima` spells the states of the unobserved variables, in the model's order."""
    best = engine.mpe(evidence)
    assert "".join(best.assignment.values()) in optima
    assert best.log_weight == pytest.approx(log_of(Fraction(weight)), abs=1e-10)
    assert best.status == "optimal"
    return best
