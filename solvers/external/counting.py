"""The log of a graph's total weight, by another model counter."""

import math

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.dimacs import counting_formula
from bayesat.encoders.encodings import Encoding
from bayesat.models.errors import SolverError
from bayesat.models.graph import FactorGraph
from bayesat.solvers.child import run_function
from bayesat.solvers.competition import parse_count
from bayesat.solvers.external import ganak
from bayesat.solvers.external.claims import any_assignment
from bayesat.solvers.external.commands import Command
from bayesat.solvers.incumbent import Incumbent

_SLACK = 0.01  # nats; a counter may print only a few digits
_REACH = 1000  # a double holds 2 ** -_REACH to 2 ** _REACH in full


def by_command(command: Command, encoding: Encoding, graph: FactorGraph, budget: Budget) -> float:
    output = command.run(command.name, counting_formula(graph, encoding).lines(), ".cnf", budget)
    if output.exit_code is None:
        budget.check_time()
    count, logs = parse_count(output.text, output.exit_code), _in_logs(graph)
    if count.log > _ceiling(logs) + _SLACK:
        raise SolverError(f"{command.name} reports more than the weights allow; does it read them?")
    if count.log == -math.inf and any_assignment(logs, budget) is not None:
        raise SolverError(f"{command.name} reports a count of zero, but there is a model")
    return count.log


def by_ganak(encoding: Encoding, graph: FactorGraph, budget: Budget) -> float:
    """A count that leaves the range of a double is redone at a scale that bisection finds."""
    formula, logs = counting_formula(graph, encoding), _in_logs(graph)
    clauses, weights = formula.literals.tobytes(), formula.weights.tolist()
    low, high = -math.inf, _ceiling(logs) / math.log(2)  # bounds on the count's exponent
    if high == -math.inf:
        return -math.inf
    exponent = 0 if high > 0 else round(high) - _REACH + 1
    while low <= high + 1:
        scaled = run_function("ganak", ganak.scaled_count, (clauses, weights, -exponent), budget)
        if 2.0**-_REACH <= scaled < math.inf:
            return math.log(scaled) + exponent * math.log(2)
        if scaled > 1:
            low = exponent + _REACH
        else:
            high = exponent - _REACH
        if low == -math.inf:
            if (states := any_assignment(logs, budget)) is None:
                return -math.inf
            low = logs.log_weight(states) / math.log(2)
        exponent = round((low + high) / 2)
    raise SolverError("the counts of ganak contradict each other")


def _in_logs(graph: FactorGraph) -> FactorGraph:
    return graph.in_logs()


def _ceiling(logs: FactorGraph) -> float:
    return Incumbent.on(logs).bound + float(np.log(logs.cardinality).sum())
