"""The independences that a model's graph shows, whatever its tables hold."""

from collections.abc import Set
from itertools import pairwise

from bayesat.models.graph import FactorGraph


class Neighbours:
    """Which variables meet in which tables. Made once, so that a walk costs only what it visits."""

    def __init__(self, graph: FactorGraph) -> None:
        members = graph.scope_variables.tolist()
        self._scopes = [members[first:end] for first, end in pairwise(graph.scope_start.tolist())]
        self._factors: list[list[int]] = [[] for _ in range(graph.variable_count)]
        for factor, scope in enumerate(self._scopes):
            for member in scope:
                self._factors[member].append(factor)

    def are_d_separated(self, sources: Set[int], targets: Set[int], given: Set[int]) -> bool:
        """By Bayes-ball (Shachter 1998), in a network: factor `v` is the family of node `v`."""
        rising, falling = list(sources), list[int]()
        sent_up, sent_down = set[int](), set(given)
        while rising or falling:
            from_child = bool(rising)
            node = (rising or falling).pop()
            if node in targets:
                return False
            if from_child != (node in given) and node not in sent_up:
                sent_up.add(node)
                rising += self._scopes[node][:-1]
            if node not in sent_down:
                sent_down.add(node)
                falling += self._factors[node]  # its children, and itself to no effect
        return True

    def blanket(self, variable: int, visible: int) -> list[int]:
        """The first `visible` variables that share a table with it, or a chain of hidden ones."""
        pending, seen = [variable], {variable}
        for reached in pending:
            for factor in self._factors[reached]:
                for member in self._scopes[factor]:
                    if member >= visible and member not in seen:
                        pending.append(member)
                    seen.add(member)
        return sorted(seen.difference(pending))
