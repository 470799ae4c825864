"""The heaviest assignment of a graph in logarithms, by a MaxSAT solver on a chosen encoding."""

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.costs import cost_of
from bayesat.encoders.dimacs import MaxSatFormula, maxsat_formula
from bayesat.encoders.encodings import Encoding
from bayesat.models.errors import SolverError
from bayesat.models.graph import FactorGraph
from bayesat.solvers.child import run_function
from bayesat.solvers.competition import Solution, parse_solution
from bayesat.solvers.external import rc2
from bayesat.solvers.external.claims import settle
from bayesat.solvers.external.commands import Command
from bayesat.solvers.incumbent import Incumbent


def by_command(
    command: Command, encoding: Encoding, graph: FactorGraph, incumbent: Incumbent, budget: Budget
) -> None:
    formula = maxsat_formula(graph, encoding)
    output = command.run(command.name, formula.lines(), ".wcnf", budget)
    # The format has no header, so a solver knows of no Boolean past the last that a clause uses.
    last_priced = formula.code.boolean_count + len(formula.prices) if formula.prices else 0
    known = int(np.abs(formula.literals).max(initial=last_priced))
    try:
        solution = parse_solution(output.text, known, output.exit_code)
    except SolverError:
        budget.check_time()  # it was cut off
        raise
    _accept(command.name, solution, formula, graph, incumbent, budget)


def by_rc2(encoding: Encoding, graph: FactorGraph, incumbent: Incumbent, budget: Budget) -> None:
    formula = maxsat_formula(graph, encoding)
    clauses = formula.literals.tobytes(), list(formula.soft_clauses())
    solution = run_function("RC2", rc2.solve, clauses, budget)
    _accept("maxsat", solution, formula, graph, incumbent, budget)


def _accept(
    name: str,
    solution: Solution,
    formula: MaxSatFormula,
    graph: FactorGraph,
    incumbent: Incumbent,
    budget: Budget,
) -> None:
    states = None
    if solution.model is not None:
        if broken := formula.broken_clause(solution.model):
            raise SolverError(f"{name} reports a solution that breaks the hard clause {broken}")
        states = formula.decode(solution.model)
        cost = cost_of(graph, formula.rounded.costs, states)
        if solution.status == "optimal" and solution.cost not in (None, cost):
            raise SolverError(
                f"{name} reports an optimum of {solution.cost}, but its solution costs {cost}"
            )
    settle(name, solution.status, states, graph, incumbent, budget)
