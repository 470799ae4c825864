"""The vtree that follows an elimination tree, over the Booleans of the weighted CNF.

A variable's indicators form one balanced subtree, and so do a table's parameters. A step chains
its inputs to the right, `(a, (b, (c, d)))`: first the indicators of the variable that it sums out,
then the others by their number of Booleans. With the largest last, a path from the root turns
left only a logarithmic number of times, which keeps primes shallow.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bayesat.encoders.cnf import WeightedCnf
from bayesat.models.walks import in_pairs

NOWHERE = -1


@dataclass(frozen=True, eq=False)
class Vtree:
    """Node `b - 1` is the leaf of Boolean `b`. The inner nodes follow, children first.

    *Slots* are numbered like the nodes of an elimination tree: tables, indicators, steps.
    """

    left: list[int]
    right: list[int]
    """The children of each node; `NOWHERE` at a leaf."""
    position: list[int]
    """Each node's place from left to right, by which the SDD library knows it."""
    top: list[int]
    """The subtree of each slot; `NOWHERE` if it has no Booleans."""
    inputs: list[list[int]]
    """The input slots of each step, as they were given."""
    chains: list[list[int]]
    """Those that have Booleans, from left to right."""

    @classmethod
    def of_steps(cls, cnf: WeightedCnf, steps: Iterable[list[int]]) -> "Vtree":
        """From the input slots of each step. A step with one input adds no node."""
        left, right = [NOWHERE] * cnf.boolean_count, [NOWHERE] * cnf.boolean_count
        span = [1] * cnf.boolean_count  # nodes in each subtree

        def join(first: int, second: int) -> int:
            left.append(first)
            right.append(second)
            span.append(span[first] + 1 + span[second])
            return len(span) - 1

        def balanced(booleans: Iterable[int]) -> int:
            return in_pairs(join, [boolean - 1 for boolean in booleans], NOWHERE)

        top = [balanced(cnf.parameters(factor)) for factor in range(cnf.graph.factor_count)]
        for variable in range(cnf.graph.variable_count):
            top.append(balanced(b for b in cnf.indicators.of_variable(variable).tolist() if b > 0))

        indicators = range(cnf.graph.factor_count, len(top))
        inputs, chains = list(steps), []
        for slots in inputs:
            chain = [slot for slot in slots if top[slot] != NOWHERE]
            chain.sort(key=lambda slot: 0 if slot in indicators else span[top[slot]])
            node = top[chain[-1]] if chain else NOWHERE
            for slot in reversed(chain[:-1]):
                node = join(top[slot], node)
            top.append(node)
            chains.append(chain)
        return cls(left, right, _positions(left, right, span), top, inputs, chains)

    def joins(self, step: int) -> list[int]:
        """For each slot of a step's chain but the last, the node that has it as its left child."""
        node, nodes = self.top[step - len(self.chains)], []
        for _ in self.chains[step][1:]:
            nodes.append(node)
            node = self.right[node]
        return nodes

    def lines(self) -> Iterator[str]:
        """The `.vtree` text. The format has no empty tree, so a spare Boolean 1 stands for it."""
        position = self.position
        yield f"vtree {len(position) or 1}\n"
        if not position:
            yield "L 0 1\n"
        for node, (left, right) in enumerate(zip(self.left, self.right, strict=True)):
            if left == NOWHERE:
                yield f"L {position[node]} {node + 1}\n"
            else:
                yield f"I {position[node]} {position[left]} {position[right]}\n"


def _positions(left: list[int], right: list[int], span: list[int]) -> list[int]:
    position = [0] * len(span)  # until its turn, where a node's subtree begins
    for node in reversed(range(len(span))):
        if left[node] != NOWHERE:
            position[left[node]] = position[node]
            position[node] += span[left[node]]
            position[right[node]] = position[node] + 1
    return position
