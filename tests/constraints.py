"""Random constraints, each beside a plain Python function that says where it holds."""

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from hypothesis import strategies as st

from bayesat import BayesianNetwork, Constraint, Is, Node

_NUMBERS = [1, 1, 2, -1, 3, 0.1, 0.2, 0.3, -2.5, 0, Fraction(1, 3), 45]
_RELATIONS = [operator.le, operator.ge, operator.lt, operator.gt, operator.eq, operator.ne]


class Case(NamedTuple):
    constraint: Constraint
    holds: Callable
    """Takes the position of each variable's state."""


@st.composite
def constraints_for(draw, model, depth=2):
    kind = draw(st.sampled_from(["sum", "or", "and", "not", "implies", "is"])) if depth else "is"
    if kind == "is":
        variable = draw(st.sampled_from(range(len(model.variables))))
        name, states = list(model.variables.items())[variable]
        chosen = draw(st.sets(st.sampled_from(states), min_size=1, max_size=2))
        finding = Is(name, chosen if len(chosen) > 1 else min(chosen))
        return Case(finding, lambda x: states[x[variable]] in chosen)
    parts = st.one_of(constraints_for(model, 0), constraints_for(model, depth - 1))
    if kind == "sum":
        terms = draw(st.lists(st.tuples(st.sampled_from(_NUMBERS), parts), min_size=1, max_size=6))
        exact = [(Fraction(str(number)), part) for number, part in terms]
        bound = sum(n for n, _ in exact if draw(st.booleans())) + draw(st.sampled_from([0, 0, 1]))
        relation = draw(st.sampled_from(_RELATIONS))
        return Case(
            relation(sum(number * part.constraint for number, part in terms), bound),
            lambda x: relation(sum(number * part.holds(x) for number, part in exact), bound),
        )
    (a, in_a), (b, in_b) = draw(parts), draw(parts)
    return {
        "or": Case(a | b, lambda x: in_a(x) or in_b(x)),
        "and": Case(a & b, lambda x: in_a(x) and in_b(x)),
        "not": Case(~a, lambda x: not in_a(x)),
        "implies": Case(a.implies(b), lambda x: not in_a(x) or in_b(x)),
    }[kind]


def coins(count):
    return BayesianNetwork(Node(f"c{i}", 2, [0.5, 0.5]) for i in range(count))


def holds(model, flag, states):
    """Run the gates on an assignment of a network's own variables."""
    states = list(states)
    for gate in range(len(states), flag + 1):
        row = model.graph.table(gate)[tuple(states[v] for v in model.graph.scope(gate)[:-1])]
        states.append(int(row.argmax()))
    return bool(states[flag])
