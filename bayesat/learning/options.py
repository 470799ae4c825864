"""The options that every structure search takes."""

import dataclasses
import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bayesat.arguments import budget_of, positive, whole
from bayesat.encoders.budget import Budget
from bayesat.learning import GRAPH_CLASSES, SCORES, SEARCHES
from bayesat.models.checks import require_choice, suggestion
from bayesat.models.errors import QueryError
from bayesat.models.learning.arc_rules import ArcRules
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.reading import read_data

DEFAULT_MAX_PARENTS = 3

Arcs = Iterable[tuple[Any, Any]]


@dataclass(frozen=True)
class Options:
    """docs/learning.md explains each."""

    score: str | None = None
    ess: float = 1.0
    unlisted_zero: bool = False
    max_parents: int | None = None
    required: Arcs = ()
    forbidden: Arcs = ()
    tiers: Sequence[Iterable[Any]] | None = None
    super_structure: Arcs | None = None
    graph_class: str = "dag"
    k: int | None = None
    max_treewidth: int | None = None
    solver: str = "auto"
    validate: bool = False
    threads: int | None = None
    time_limit: float | None = None
    memory_limit: float | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        own = [each.name for each in dataclasses.fields(cls)][:-1]
        reading = reading_options({k: v for k, v in given.items() if k not in own}, own)
        options = cls(**{key: given[key] for key in own if key in given}, reading=reading)
        require_choice("solver", options.solver, SEARCHES)
        require_choice("graph_class", options.graph_class, GRAPH_CLASSES)
        require_choice("score", options.score_name, SCORES)
        positive("ess", options.ess)
        if (options.k is None) == options.graph_class.startswith("k-"):
            raise QueryError(
                "k goes with the classes k-branching and k-node-branching, which need it"
            )
        return options

    @property
    def score_name(self) -> str:
        return "bic" if self.score is None else str(self.score).lower()

    @property
    def shape(self) -> GraphClass:
        k = None if self.k is None else whole("k", self.k, 0)
        width = self.max_treewidth
        return GraphClass(
            polytree=self.graph_class == "polytree",
            extra_parents=k if self.graph_class == "k-branching" else None,
            removed_nodes=k if self.graph_class == "k-node-branching" else None,
            treewidth=None if width is None else whole("max_treewidth", width, 0),
        )

    def budget(self) -> Budget:
        return budget_of(self.threads, self.time_limit, self.memory_limit)

    def parent_limit(self, default: int | None) -> int | None:
        """The user's limit or else the default, lowered to what the class allows anyway."""
        limit = default if self.max_parents is None else whole("max_parents", self.max_parents, 0)
        implied = [limit, self.shape.treewidth, 1 if self.graph_class == "branching" else None]
        if self.shape.extra_parents is not None:
            implied.append(1 + self.shape.extra_parents)
        return min((each for each in implied if each is not None), default=None)

    def rules(self, names: Sequence[str], limit: int | None) -> ArcRules:
        arcs = self.required, self.forbidden, self.tiers, self.super_structure
        return ArcRules.of(names, limit, *arcs)


def reading_options(given: Mapping[str, Any], others: Sequence[str] = ()) -> Mapping[str, Any]:
    """Those of `read_data`. Any other is a mistake."""
    known = list(inspect.signature(read_data).parameters)[1:]
    for key in given:
        if key not in known:
            advice = suggestion(key, [*known, *others])
            raise QueryError(f"there is no option {key!r}{advice}")
    return given
