"""A count or an explanation as it is exported.

A query becomes one factor graph whose last tables hold the evidence and the constraints, so that
every format states the same problem by itself.
"""

from collections.abc import Set
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesat.encoders.encodings import StateCode
from bayesat.engine_base import Variables
from bayesat.exchange.key import Key
from bayesat.models.arrays import Ints, starts
from bayesat.models.evidence import likelihoods
from bayesat.models.graph import FactorGraph
from bayesat.models.model import Model, names_in
from bayesat.routes.question import Condition, Conditions, Question


class Query(NamedTuple):
    task: str
    graph: FactorGraph
    explained: list[tuple[str, int, list[str]]]
    """The name, the number and the remaining states of each variable that an answer names."""
    observed: Ints
    """The cells of the graph that evidence fixes."""

    @classmethod
    def of(
        cls,
        model: Model,
        task: str,
        evidence: Condition | None,
        variables: Variables | None,
        constraints: Conditions | None,
        presolve: bool,
    ) -> "Query":
        question = Question.of(model, evidence, constraints)
        asked = _asked(question, task, variables)
        model, findings = question.restricted[:2]
        graph, weights = model.graph, likelihoods(model, findings)
        cells = np.arange(len(weights))
        if presolve:
            from bayesat.encoders.simplify import simplify

            # Impossible evidence leaves nothing to write, so the solver gets it whole.
            if simple := simplify(graph, weights > 0, model.barren([*findings, *asked])):
                graph, cells = simple.graph, simple.cells
        elif task == "count":  # whoever evaluates a circuit will want to set states by name
            asked = list(range(len(model.variables)))

        labels = [state for states in model.states for state in states.names]
        kept, first = [labels[cell] for cell in cells.tolist()], starts(graph.cardinality).tolist()
        explained = [(model.names.names[v], v, kept[first[v] : first[v + 1]]) for v in asked]
        seen = [model.first_cell[v] + s for v, s in findings.items() if isinstance(s, int)]
        graph, named = graph.with_unary(weights[cells]), len(model.variables)
        summed = ~model.defined & (graph.cardinality > 1)
        summed[:named] = False
        if task == "mpe" and summed.any():
            from bayesat.exchange.hidden import summed_out

            graph, cells = summed_out(graph, named, summed), cells[: first[named]]
        return cls(task, graph, explained, np.flatnonzero(np.isin(cells, seen)))

    @property
    def variables(self) -> list[int]:
        return [variable for _, variable, _ in self.explained]

    def key(self, format: str, largest: list[int], code: StateCode | None = None) -> Key:
        key: Key = {"task": self.task, "format": format}
        if code is not None:
            rows = [[literal for literal in row if literal] for row in code.literals.tolist()]
            key["literals"] = [rows[start:end] for start, end in pairwise(code.first_cell.tolist())]
        key["explained"] = self.explained
        if self.task != "count":
            key |= {"largest": largest, "tables": self.graph._asdict()}
        return key


def _asked(question: Question, task: str, variables: Variables | None) -> list[int]:
    model = question.model
    if variables is not None:
        asked = list(dict.fromkeys(map(model.names.position, names_in(variables))))
        return sorted(asked) if isinstance(variables, Set) else asked
    if task == "count":
        return []
    named = len(model.variables)
    return [v for v in range(named) if not isinstance(question.findings.get(v), int)]
