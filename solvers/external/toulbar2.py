"""The heaviest assignment through toulbar2 (Hurley et al., Constraints 2016), as a weighted CSP."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.costs import Rounded
from bayesat.models.arrays import Numbers
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FactorGraph
from bayesat.solvers.competition import parse_solution
from bayesat.solvers.external.claims import settle
from bayesat.solvers.external.commands import Command
from bayesat.solvers.incumbent import Incumbent

_MAX_COST = 10**17
_SCRIPT = Command([sys.executable, Path(__file__).with_name("toulbar2_main.py")])


def maximise(graph: FactorGraph, incumbent: Incumbent, budget: Budget) -> None:
    """Improve `incumbent` on a graph in logarithms."""
    costs = Rounded.of(graph).costs
    top = 1 + sum(np.maximum.reduceat(costs, graph.table_start[:-1]).tolist())
    if top > _MAX_COST:
        raise LimitExceeded("the weights span more than toulbar2's whole-number costs can hold")
    output = _SCRIPT.run("toulbar2", _wcsp(graph, costs, top), ".wcsp", budget)
    solutions = re.findall(r"^((?: \d+)+)\n", output.text, re.MULTILINE)
    states = np.array(solutions[-1].split(), np.int64) if solutions else None
    status = parse_solution(output.text, 0, output.exit_code).status
    settle("toulbar2", status, states, graph, incumbent, budget)


def _wcsp(graph: FactorGraph, costs: Numbers, top: int) -> Iterator[str]:
    """A cost of `top` forbids. Only the entries that cost something are listed."""
    sizes, costs = graph.cardinality.tolist(), np.where(graph.weights > -np.inf, costs, top)
    yield f"problem {len(sizes)} {max(sizes)} {graph.factor_count} {top}\n"
    yield " ".join(map(str, sizes)) + "\n"
    for factor in range(graph.factor_count):
        scope, table = graph.scope(factor), graph._replace(weights=costs).table(factor)
        if not len(scope):
            yield f"0 {table} 0\n"
            continue
        rows = np.column_stack([np.argwhere(table), table[table != 0]]).tolist()
        heading = [len(scope), *scope, 0, len(rows)]
        yield "".join(" ".join(map(str, row)) + "\n" for row in [heading, *rows])
