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
    status, _, model = parse_solution(output, booleans)
    model = model or []
    if (
        status == "optimal" and booleans
    ):  # all the values, so that the answer to a larger file is noticed
        model += (parse_solution(output).model or [])[booleans:]
    return Answer("external", status, {abs(literal) - 1: int(literal > 0) for literal in model})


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
    gaps = _find(r"^Objective (\S+)\nObjective_bound (\S+)", primal)
    is_proven = said == ["Optimal"] and all(float(a) - float(b) <= TOLERANCE for a, b in gaps)
    values = {variable: round(value) for variable, value in columns.items()}
    return Answer("highs", "optimal" if is_proven else "feasible", values)


def _cpsat(output: str) -> Answer:
    said = _find(r"^status: *(\w+)", output)[-1:]
    if said not in (["OPTIMAL"], ["FEASIBLE"]):
        return Answer("cpsat", "unsatisfiable" if said == ["INFEASIBLE"] else "unknown", {})
    listed = " ".join(_find(r"^solution: *\[?([-\d, ]*)", output)).replace(",", " ")
    return Answer("cpsat", "optimal" if said == ["OPTIMAL"] else "feasible", _in_order(listed))


def _toulbar2(output: str) -> Answer:
    is_cut_short = bool(_find(r"(?i)limit expired|aborting|interrupt", output))
    is_proven = bool(_find(r"^Optimum:", output)) and not is_cut_short
    if solutions := _find(r"^New solution:.*\n([ \d]*)$", output):
        return Answer("toulbar2", "optimal" if is_proven else "feasible", _in_order(solutions[-1]))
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


def _in_order(text: str) -> dict[int, int]:
    return dict(enumerate(map(int, text.split())))


def _find(pattern: str, output: str) -> list[Any]:
    return re.findall(pattern, output, re.MULTILINE)
