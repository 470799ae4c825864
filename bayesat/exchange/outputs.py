"""What solvers write, as the values of a file's variables or as a count.

The competitions' conventions are read by `solvers.competition`. Here are the dialects of toulbar2,
HiGHS, CP-SAT and the UAI competitions. Each is known by a line that only it has.
"""

import math
import re
from typing import Any, NamedTuple

from bayesat.encoders.problem import TOLERANCE
from bayesat.models.errors import SolverError
from bayesat.solvers.competition import Status, parse_count, parse_solution

_INTEGRALITY = 1e-5
_TOULBAR2 = r"^(New solution:|Optimum:|No solution |Read \d+ variables, with)"


class Answer(NamedTuple):
    """What a solver claims. Nothing here has been checked."""

    solver: str
    status: Status
    values: dict[int, int]
    """By variable, counting from 0."""
    cost: float | None = None
    """What it says that the values cost under the file's objective. A whole number is exact."""
    energy: float | None = None
    """What it says that their log weight is, negated and to three decimals."""


def answer_in(output: str, format: str, booleans: int | None) -> Answer:
    """`booleans` is how many a `v` line has to cover, if that is known."""
    try:
        if _find(r"^Model status", output):
            return _highs(output)
        if format == "cpsat":
            return _cpsat(output)
        if _find(_TOULBAR2, output) and not _find(r"^s [A-Z]", output):
            return _toulbar2(output)
        if format == "uai":
            return _uai(output)
    except (ValueError, OverflowError) as error:
        raise SolverError(f"the solver's output cannot be read: {error}") from None
    status, cost, model = parse_solution(output, booleans)
    model = model or []
    if status == "optimal" and booleans:  # all the values, to notice an answer to a larger file
        model += (parse_solution(output).model or [])[booleans:]
    values = {abs(literal) - 1: int(literal > 0) for literal in model}
    return Answer("external", status, values, cost)


def log_count_in(output: str) -> float:
    """The natural log of a count. Bounds that differ are no count."""
    try:
        if bounds := re.findall(r"(?<!\S)(\S+) <= Log\(Z\) <= (\S+)", output):
            lower, upper = map(float, bounds[-1])
            if lower != upper:
                raise SolverError(f"toulbar2 only bounds the log count, by {lower} and {upper}")
            return _possible(lower)
        if logs := re.findall(r"^PR\s+(?:1\n)?(\S+)", output, re.MULTILINE):
            return _possible(float(logs[-1]) * math.log(10))
    except ValueError as error:
        raise SolverError(f"the counter's output cannot be read: {error}") from None
    return parse_count(output).log


def _possible(log: float) -> float:
    if not log < math.inf:
        raise ValueError(f"{log} is the logarithm of no count")
    return log


def _highs(output: str) -> Answer:
    said = _find(r"^Model status\s+(.*\S)", output)
    if said == ["Infeasible"]:
        return Answer("highs", "unsatisfiable", {})
    primal = output.partition("# Dual solution values")[0]
    if not _find(r"^Feasible$", primal):
        return Answer("highs", "unknown", {})
    columns = {int(v) - 1: float(value) for v, value in _find(r"^x(\d+) (\S+)$", primal)}
    if any(abs(value - round(value)) > _INTEGRALITY for value in columns.values()):
        raise SolverError("the solution has fractions, where the file asks for whole numbers")
    # HiGHS says "Optimal" within its relative gap, which is far wider than ours by default.
    cost, bound = (_number(rf"^{key} (\S+)", primal) for key in ("Objective", "Objective_bound"))
    is_proven = said == ["Optimal"] and _is_closed(cost, bound, TOLERANCE)
    values = {variable: round(value) for variable, value in columns.items()}
    return Answer("highs", "optimal" if is_proven else "feasible", values, cost)


def _cpsat(output: str) -> Answer:
    said = _find(r"^status: *(\w+)", output)[-1:]
    if said not in (["OPTIMAL"], ["FEASIBLE"]):
        return Answer("cpsat", "unsatisfiable" if said == ["INFEASIBLE"] else "unknown", {})
    listed = " ".join(_find(r"^solution: *\[?([-\d, ]*)", output)).replace(",", " ")
    # CP-SAT too says "OPTIMAL" within a gap, if it is given one.
    cost = _number(r"^objective_value: *(\S+)", output)
    bound = _number(r"^best_objective_bound: *(\S+)", output)
    is_proven = said == ["OPTIMAL"] and (bound is None or _is_closed(cost or 0.0, bound, 0.5))
    return Answer("cpsat", "optimal" if is_proven else "feasible", _in_order(listed), cost)


def _toulbar2(output: str) -> Answer:
    is_cut_short = bool(_find(r"(?i)limit expired|aborting|interrupt", output))
    is_proven = bool(_find(r"^Optimum:", output)) and not is_cut_short
    if solutions := _find(r"^New solution:.*\n([ \d]*)$", output):
        status: Status = "optimal" if is_proven else "feasible"
        energy = _number(r"^Optimum: \S+ energy: (\S+)", output)
        return Answer("toulbar2", status, _in_order(solutions[-1]), energy=energy)
    if _find(r"^New solution:", output):
        raise SolverError("toulbar2 found a solution and did not print it; run it with -s")
    has_none = _find(r"^No solution (in \d|found by initial)", output) and not is_cut_short
    return Answer("toulbar2", "unsatisfiable" if has_none else "unknown", {})


def _uai(output: str) -> Answer:
    """A result file has no place for a proof. Of several solutions the last counts."""
    results = _find(r"^(MPE|MAP|MMAP)\s((?:[\d\s]|-BEGIN-)*)", output)
    if not results:
        return Answer("external", "unknown", {})
    task, text = results[-1]
    count, *numbers = list(map(int, text.rpartition("-BEGIN-")[2].split())) or [-1]
    if len(numbers) != count * (2 if task == "MMAP" else 1):
        raise SolverError(f"the {task} result does not hold as many values as it announces")
    pairs = zip(numbers[::2], numbers[1::2], strict=True) if task == "MMAP" else enumerate(numbers)
    return Answer("external", "feasible", dict(pairs))


def _is_closed(cost: float | None, bound: float | None, gap: float) -> bool:
    return cost is not None and bound is not None and cost - bound <= gap


def _number(pattern: str, output: str) -> float | None:
    found = _find(pattern, output)
    return float(found[-1]) if found else None


def _in_order(text: str) -> dict[int, int]:
    return dict(enumerate(map(int, text.split())))


def _find(pattern: str, output: str) -> list[Any]:
    return re.findall(pattern, output, re.MULTILINE)
