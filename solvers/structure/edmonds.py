"""The cheapest branching (Chu and Liu, 1965; Edmonds, 1967), in Tarjan's dense form of n² steps.

Having no parent is an arc from a root. Each node takes its cheapest arc. A cycle of those becomes
one node, whose arcs cost what they add to the arc of the cycle that they would replace.
"""

from typing import NamedTuple

from bayesat.encoders.budget import Budget
from bayesat.solvers.structure.matroids import Option


class _Arc(NamedTuple):
    cost: int
    family: int
    tail: int
    head: int


def cheapest_branching(options: dict[int, list[Option]], budget: Budget) -> list[int] | None:
    """The family of one option for each child, with no cycle among them, or None."""
    root = len(options)
    entering: dict[int, dict[int, _Arc]] = {child: {} for child in options}  # by their tails
    for child, own in budget.paced(options.items()):
        for cost, parent, family in own:
            tail = root if parent is None else parent
            entering[child][tail] = _Arc(cost, family, tail, child)

    nodes, outermost = list(options), list(range(root + 1))
    taken: dict[int, _Arc] = {}
    merged_into: dict[int, int] = {}
    for node in budget.paced(nodes):  # which grow by one for each cycle
        if not entering[node]:
            return None
        taken[node] = min(entering[node].values())
        path = [node]
        while (source := outermost[taken[path[-1]].tail]) != node and source in taken:
            path.append(source)
        if source != node:
            continue
        nodes.append(cycle := len(nodes) + 1)
        merged_into |= dict.fromkeys(path, cycle)
        outermost = [merged_into.get(each, each) for each in outermost]
        arcs = entering[cycle] = {}
        for member in budget.paced(path):
            for cost, family, tail, head in entering.pop(member).values():
                if outermost[tail] != cycle:
                    arc = _Arc(cost - taken[member].cost, family, tail, head)
                    arcs[tail] = min(arcs.get(tail, arc), arc)

    for node in reversed(nodes):  # a cycle's arc replaces those of the nodes through which it ends
        inner = taken[node].head if node in taken else node
        while inner != node:
            del taken[inner]
            inner = merged_into[inner]
    return [arc.family for arc in taken.values()]
