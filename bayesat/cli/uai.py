"""Results as the UAI competition takes them: the task's name, and then one line of numbers."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayesat.models.model import Model
    from bayesat.results import Marginals


def pr(log_partition: float) -> str:
    return f"PR\n{log_partition / math.log(10)!r}"


def mar(marginals: Marginals) -> str:
    rows = marginals.to_dict().values()
    return _result("MAR", [[len(row), *map(float, row.values())] for row in rows])


def mpe(model: Model, assignment: Mapping[str, object]) -> str:
    """The state of every variable, observed ones too."""
    return _result("MPE", [_numbered(model, name, assignment)[1:] for name in model.variables])


def mmap(model: Model, assignment: Mapping[str, object]) -> str:
    return _result("MMAP", [_numbered(model, name, assignment) for name in assignment])


def _numbered(model: Model, name: str, assignment: Mapping[str, object]) -> list[float]:
    variable = model.names.positions[name]
    return [variable, model.states[variable].position(assignment[name])]


def _result(task: str, items: list[list[float]]) -> str:
    numbers = [len(items), *(number for item in items for number in item)]
    return f"{task}\n{' '.join(map(str, numbers))}"
