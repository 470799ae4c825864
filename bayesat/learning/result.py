"""What structure learning returns."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from bayesat.learning.parents import Structure, parents_of
from bayesat.models.display import Drawable
from bayesat.models.errors import QueryError
from bayesat.models.learning.equivalence import EquivalenceClass
from bayesat.models.network import BayesianNetwork
from bayesat.results import table


@dataclass(frozen=True, repr=False)
class LearnedGraph(Drawable):
    """A graph, its score, and what is proven about it."""

    parents: Mapping[str, tuple[str, ...]]
    score: float
    bound: float
    """No graph within the restrictions, and of this rank, scores more than 1e-6 above this."""
    status: Literal["optimal", "feasible"]
    solver: str
    max_parents: int | None
    """The limit under which the bound holds, if one was applied."""
    note: str
    """What was not proven, where `status` and `bound` do not say it all."""
    _fit: Callable[[Mapping[str, Sequence[str]]], BayesianNetwork] | None = field(compare=False)

    @property
    def gap(self) -> float:
        return self.bound - self.score

    @cached_property
    def network(self) -> BayesianNetwork:
        """With tables fitted to the data, under a BDeu prior so that no case is impossible."""
        if self._fit is None:
            raise QueryError("local scores hold no data for tables; use bayesat.fit(parents, data)")
        return self._fit(self.parents)

    @cached_property
    def equivalence_class(self) -> EquivalenceClass:
        return EquivalenceClass.of(self.parents)

    def distance(self, other: "Structure | LearnedGraph") -> int:
        """The pairs of variables that the two graphs' equivalence classes join differently."""
        theirs = parents_of(other, list(self.parents))
        return self.equivalence_class.distance(EquivalenceClass.of(theirs))

    def to_dict(self) -> dict[str, object]:
        keys = "parents", "score", "bound", "gap", "status", "solver", "max_parents", "note"
        reversible = self.equivalence_class.reversible
        return {**{key: getattr(self, key) for key in keys}, "reversible_arcs": reversible}

    def __repr__(self) -> str:
        reversible = set(self.equivalence_class.reversible)
        rows = [
            (child, ", ".join(f"{p}{'?' * ((p, child) in reversible)}" for p in parents))
            for child, parents in self.parents.items()
        ]
        summary = f"score {self.score:.6f}, {self.status}"
        if self.status != "optimal" and self.bound < math.inf:
            summary += f" (bound {self.bound:.6f}, gap {self.gap:.6g})"
        if self.max_parents is not None:
            summary += f" with at most {self.max_parents} parents"
        legend = "? marks an arc that an equivalent graph reverses" if reversible else ""
        lines = [
            table(("variable", "parents"), rows),
            legend,
            f"{summary}, by {self.solver}",
            self.note,
        ]
        return "\n".join(filter(None, lines))
