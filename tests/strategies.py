"""Hypothesis strategies for small, awkward models and their evidence.

Entries come from a short list, so that zeros, equal entries and exact ties (0.2 x 3 = 0.6) are
common. With `extreme=True`, some lie between 1e-300 and 1e300, where products leave a double's
range. Variables are named "v0", "v1", ... and states "s0", "s1", ...
"""

import math
from fractions import Fraction

from hypothesis import strategies as st

from bayesat.models.field import MarkovRandomField
from bayesat.models.model import Factor
from bayesat.models.network import BayesianNetwork, Node

MAX_ASSIGNMENTS = 300

_ORDINARY = [1, 0.5, 2, 0.2, 3, 0.6, 0, 1, 0.1, 7.25, 0.999, Fraction(1, 3), 0]
_TINY = [1e-300, 3e-300, 1e-200, 7e-155, 1e-20]
_HUGE = [1e300, 3e300, 1e200, 7e155, 1e20]


def models(*, max_variables=6, extreme=False):
    """Networks and fields."""
    return st.one_of(
        networks(max_variables=max_variables, extreme=extreme),
        fields(max_variables=max_variables, extreme=extreme),
    )


@st.composite
def networks(draw, *, max_variables=6, extreme=False):
    """Networks whose nodes and parents come in any order, often in several parts."""
    variables = draw(_variables(max_variables))
    nodes = []
    for name, states in variables.items():
        parents = draw(_scopes([node.name for node in nodes]))
        rows = draw(_tables(_rows(len(states), extreme), [variables[p] for p in parents]))
        nodes.append(Node(name, states, rows, parents))
    return BayesianNetwork(draw(st.permutations(nodes)))


@st.composite
def fields(draw, *, max_variables=6, extreme=False):
    """Fields with unused variables, empty scopes and repeated factors. Z may be 0."""
    variables = draw(_variables(max_variables))
    factors = []
    for _ in range(draw(st.sampled_from([4, 6, 3, 5, 8, 2, 1, 0]))):
        if factors and draw(st.integers(0, 7)) == 7:
            factors.append(draw(st.sampled_from(factors)))
            continue
        scope = draw(_scopes(list(variables)))
        domains = [variables[name] for name in scope]
        table = draw(_tables(_entries(extreme), domains))
        if not any(table) and draw(st.integers(0, 7)) < 7:  # or Z would mostly be 0
            table[0] = 0.5
        factors.append(Factor(scope, table))
    return MarkovRandomField(variables, factors)


@st.composite
def evidence_for(draw, model, *, kinds=("hard", "set", "likelihood"), extreme=False):
    """Evidence as users give it, on any of the variables. It may be impossible."""
    evidence = {}
    for name in draw(st.lists(st.sampled_from(list(model.variables)), unique=True, max_size=4)):
        states = model.variables[name]
        findings = {
            "hard": st.sampled_from(states),
            "set": st.sets(st.sampled_from(states), min_size=1),
            "likelihood": st.fixed_dictionaries(dict.fromkeys(states, _entries(extreme))),
        }
        evidence[name] = draw(findings[draw(st.sampled_from(kinds))])
    return evidence


@st.composite
def _variables(draw, max_variables):
    variables, assignments = {}, 1
    for number in range(draw(st.sampled_from(range(max_variables, 0, -1)))):
        size = draw(st.sampled_from([2, 3, 2, 1, 4, 2, 3]))
        size = size if assignments * size <= MAX_ASSIGNMENTS else 1
        assignments *= size
        variables[f"v{number}"] = [f"s{state}" for state in range(size)]
    return variables


@st.composite
def _scopes(draw, names):
    return draw(st.permutations(names))[: draw(st.sampled_from([2, 1, 2, 3, 0]))]


@st.composite
def _tables(draw, items, domains):
    """An item for each combination of states, from a palette small enough to repeat."""
    size = math.prod(map(len, domains))
    palette = [draw(items) for _ in range(min(size, draw(st.sampled_from([4, 8, 2]))))]
    random = draw(st.randoms(use_true_random=True))
    return random.sample((palette * size)[:size], size)


def _entries(extreme):
    return st.sampled_from(_TINY + _HUGE + _ORDINARY if extreme else _ORDINARY)


@st.composite
def _rows(draw, size, extreme):
    """A distribution, in fractions, in floats, or rounded so that it sums to only about 1."""
    entries = st.sampled_from(_TINY + _ORDINARY[:7] if extreme else _ORDINARY)
    weights = [Fraction(str(draw(entries))) for _ in range(size)]
    if sum(weights) < 1e-3:
        weights[draw(st.integers(0, size - 1))] = Fraction(1)
    written = draw(st.sampled_from([float, Fraction, lambda p: float(f"{float(p):.3g}")]))
    return [written(weight / sum(weights)) for weight in weights]
