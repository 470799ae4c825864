"""Networks that compute: a deterministic node for each operator of a constraint.

Negations are folded into the tables that read them. An operator with many operands becomes a
chain, so that no node has more than three parents and the network is linear in the formula.
"""

import itertools
from collections.abc import Callable, Container, Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

from bayesat.models.constraints.expressions import And, Constraint, Is, Not
from bayesat.models.errors import QueryError
from bayesat.models.labels import Labels, states_of
from bayesat.models.network import BayesianNetwork, Node
from bayesat.models.reductions.formulas import operands
from bayesat.models.reductions.records import check_size
from bayesat.models.walks import bottom_up

FALSE, TRUE = "False", "True"
_FAN_IN = 3


class Literal(NamedTuple):
    """A statement about one variable, with its truth in each state."""

    variable: str
    truth: tuple[bool, ...] = (False, True)


class Wiring:
    """A network under construction. New nodes are false or true, and never reuse a name."""

    def __init__(self, nodes: Iterable[Node] = ()) -> None:
        self._nodes = {node.name: node for node in nodes}
        self._states: dict[str, Labels] = {}

    def network(self) -> BayesianNetwork:
        return BayesianNetwork(self._nodes.values())

    def add(self, name: str, parents: Sequence[str], chances: Iterable[Fraction | int]) -> Literal:
        """A node, from the probability that it is true in each row."""
        check_size(len(self._nodes) + 1)
        name = unused(name, self._nodes)
        self._nodes[name] = Node(name, (FALSE, TRUE), [[1 - p, p] for p in chances], parents)
        return Literal(name)

    def gate(
        self, name: str, inputs: Sequence[Literal], chance: Callable[[list[bool]], Fraction | int]
    ) -> Literal:
        """A node whose probability of being true is a function of the truth of its inputs."""
        sizes = {literal.variable: len(literal.truth) for literal in inputs}
        rows = itertools.product(*map(range, sizes.values()))
        states = (dict(zip(sizes, row, strict=True)) for row in rows)
        chances = (chance([truth[state[v]] for v, truth in inputs]) for state in states)
        return self.add(name, list(sizes), chances)

    def junction(self, kind: Callable[[list[bool]], bool], inputs: Sequence[Literal]) -> Literal:
        """A node that is true when `all`, or `any`, of the inputs are."""
        stem = "and" if kind is all else "or"
        last = self.gate(f"{stem}{len(self._nodes)}", inputs[:_FAN_IN], kind)
        for at in range(_FAN_IN, len(inputs), _FAN_IN - 1):
            last = self.gate(
                f"{stem}{len(self._nodes)}", [last, *inputs[at : at + _FAN_IN - 1]], kind
            )
        return last

    def literal(self, constraint: Constraint) -> Literal:
        """A literal that holds exactly where the constraint does."""
        built: dict[int, Literal] = {}
        nodes = list(bottom_up(constraint, operands))
        check_size(len(self._nodes) + sum(chain_length(len(operands(node))) for node in nodes))
        for node in nodes:
            inputs = [built[id(operand)] for operand in operands(node)]
            if isinstance(node, Is):
                built[id(node)] = self._finding(node)
            elif isinstance(node, Not):
                built[id(node)] = inputs[0]._replace(truth=tuple(not t for t in inputs[0].truth))
            elif len(inputs) == 1:
                built[id(node)] = inputs[0]
            else:
                built[id(node)] = self.junction(all if isinstance(node, And) else any, inputs)
        return built[id(constraint)]

    def _finding(self, finding: Is) -> Literal:
        name, given = str(finding.variable), finding.state
        if name not in self._nodes:
            name = list(self._nodes)[Labels(self._nodes).position(finding.variable)]
        if name not in self._states:
            self._states[name] = states_of(name, self._nodes[name].states)
        if hasattr(given, "items"):
            raise QueryError(f"{name!r} takes a state or a set of states here, not a likelihood")
        states = self._states[name]
        allowed = set(
            map(states.position, given if isinstance(given, frozenset | tuple) else [given])
        )
        return Literal(name, tuple(state in allowed for state in range(len(states.names))))


def chain_length(inputs: int) -> int:
    """The nodes that it takes to join that many inputs into one."""
    return (inputs + _FAN_IN - 3) // (_FAN_IN - 1)


def unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name
