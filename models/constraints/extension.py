"""A model with hidden variables that say whether constraints hold.

Each new variable is a function of earlier ones (Tseitin 1968), so every assignment extends in just
one way and keeps its weight. To impose a constraint is then to observe a variable, which every
solver can do. Conjunctions and disjunctions are sums too: of at least all, or one, of their parts.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from bayesat.models.arrays import Numbers, owners, starts
from bayesat.models.constraints.expressions import (
    And,
    Comparison,
    Constraint,
    Is,
    Not,
    as_constraint,
)
from bayesat.models.constraints.gates import Gates, Signal
from bayesat.models.constraints.sums import within
from bayesat.models.entries import as_fractions
from bayesat.models.errors import QueryError
from bayesat.models.evidence import is_event, resolve
from bayesat.models.field import MarkovRandomField
from bayesat.models.graph import ExactGraph, FactorGraph
from bayesat.models.labels import Labels
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork
from bayesat.models.walks import bottom_up


def constrained(model: Model, constraints: Sequence[Constraint]) -> tuple[Model, list[int]]:
    """The extended model, and for each constraint a hidden variable whose state 1 says it holds.

    The variables, cells, factors and entries of `model` keep their numbers.
    """
    if not constraints:
        return model, []
    translator = _Translator(model)
    flags = [translator.gates.flag(translator.truth(as_constraint(each))) for each in constraints]
    return extended(model, translator.gates), flags


def extended(model: Model, gates: Gates) -> Model:
    """With the gates as further hidden variables."""
    kind = _ExtendedNetwork if isinstance(model, BayesianNetwork) else _ExtendedField
    return kind(model, gates)


class _Translator:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.gates = Gates(model.graph.cardinality.tolist())

    def truth(self, constraint: Constraint) -> Signal:
        truths: dict[int, Signal] = {}
        for node in bottom_up(constraint, lambda node: node.operands()):
            if isinstance(node, Is):
                truth = self._finding(node)
            elif isinstance(node, Not):
                truth = truths[id(node.operand)].mapped(np.logical_not)
            elif isinstance(node, Comparison):
                terms, constant = node.difference.expanded()
                signals = [(coefficient, truths[id(term)]) for coefficient, term in terms]
                truth = self._comparison(signals, node.relation, -constant)
            else:
                signals = [(Fraction(1), truths[id(part)]) for part in node.operands()]
                needed = len(signals) if isinstance(node, And) else 1
                truth = self._comparison(signals, ">=", Fraction(needed))
            truths[id(node)] = truth
        return truths[id(constraint)]

    def _finding(self, node: Is) -> Signal:
        ((variable, finding),) = resolve(self._model, {node.variable: node.state}).items()
        if not is_event(finding):
            raise QueryError(f"{node} is a likelihood, which is evidence and not true or false")
        states = np.arange(self.gates.cardinality[variable])
        return Signal.of(variable, states == finding if isinstance(finding, int) else finding)

    def _comparison(
        self, terms: Sequence[tuple[Fraction, Signal]], relation: str, bound: Fraction
    ) -> Signal:
        # Whole costs, one for each state of each variable, from 0 up and with no common divisor.
        scale = math.lcm(*(coefficient.denominator for coefficient, _ in terms))
        totals: dict[int | None, Numbers] = {}
        for coefficient, (variable, values) in terms:
            multiples = int(coefficient * scale) * values.astype(object)
            totals[variable] = totals.get(variable, 0) + multiples
        bound = bound * scale - sum(map(min, totals.values()))
        raised = {v: t - min(t) for v, t in totals.items() if v is not None and min(t) < max(t)}
        unit = math.gcd(*(cost for steps in raised.values() for cost in steps)) or 1
        order = sorted(raised, key=self._place) if len(raised) > 3 else list(raised)
        costs = {variable: (raised[variable] // unit).tolist() for variable in order}

        floor, ceiling = math.floor(bound / unit), math.ceil(bound / unit)
        most = sum(map(max, costs.values()))
        low = {">": floor + 1, "<": 0, "<=": 0}.get(relation, ceiling)
        high = {"<": ceiling - 1, ">": most, ">=": most}.get(relation, floor)
        truth = within(self.gates, costs, low, high)
        return truth.mapped(np.logical_not) if relation == "!=" else truth

    def _place(self, variable: int) -> int:
        """Where to add a variable to a sum. A gate goes with the last variable that it reads."""
        places, first_gate = self._tour, len(self._model.states)
        for scope in self.gates.scopes[len(places) - first_gate :]:
            places.append(places[scope[-2]] if len(scope) > 1 else 0)
        return places[variable]

    @cached_property
    def _tour(self) -> list[int]:
        """Each variable's place in a depth-first walk of the model.

        A chain of sums in that order crosses each arc of a spanning tree at most twice, so it
        widens the model far less than one that jumps about.
        """
        graph = self._model.graph
        count = graph.variable_count
        factors = count + owners(graph.arities)
        neighbours: list[list[int]] = [[] for _ in range(count + graph.factor_count)]
        for variable, factor in zip(graph.scope_variables.tolist(), factors.tolist(), strict=True):
            neighbours[variable].append(factor)
            neighbours[factor].append(variable)
        places: dict[int, int] = {}
        pending = list(reversed(range(count)))
        while pending:
            if (node := pending.pop()) not in places:
                places[node] = len(places)
                pending += reversed(neighbours[node])
        return [places[variable] for variable in range(count)]


class _Extended(Model):
    """A sound model and sound gates, so nothing is checked, and tables are shared."""

    def __init__(self, base: Model, gates: Gates) -> None:
        self._base = base
        self.extreme_roots, self.is_rounded = dict(base.extreme_roots), base.is_rounded
        sizes = gates.cardinality[len(base.states) :]
        labels = {size: Labels(range(size)) for size in set(sizes)}
        states = dict(zip([*base.variables, *base.hidden], base.states, strict=True))
        prefix = "#" * (1 + max((len(n) - len(n.lstrip("#")) for n in states), default=0))
        states |= {f"{prefix}{number}": labels[size] for number, size in enumerate(sizes)}
        self._declare(states, base.name, len(base.hidden) + len(sizes))
        old, new = base.graph, FactorGraph.pack(gates.cardinality, gates.scopes, gates.tables)
        self.graph = FactorGraph(
            new.cardinality,
            starts(np.concatenate([old.arities, new.arities])),
            np.concatenate([old.scope_variables, new.scope_variables]),
            starts(np.concatenate([old.table_sizes, new.table_sizes])),
            np.concatenate([old.weights, new.weights]),
        )
        written = np.concatenate([base.written.weights, new.weights])
        self.written, self._exact = self.graph._replace(weights=written), dict(base._exact)

    def _new_exact_graph(self, check: Callable[[], object]) -> ExactGraph:
        symbols, meaning = self._base.exact_graph(check)
        weights = np.concatenate([symbols.weights, self.graph.weights[len(symbols.weights) :]])
        return ExactGraph(self.graph._replace(weights=weights), meaning)

    def exact_tables(self) -> list[Numbers]:
        gates = self.tables[self._base.graph.factor_count :]
        return self._base.exact_tables() + list(map(as_fractions, gates))


class _ExtendedField(_Extended, MarkovRandomField):
    pass


class _ExtendedNetwork(_Extended, BayesianNetwork):
    """Each gate is a deterministic node."""

    def __init__(self, base: Model, gates: Gates) -> None:
        assert isinstance(base, BayesianNetwork)
        super().__init__(base, gates)
        self._parents = base._parents
