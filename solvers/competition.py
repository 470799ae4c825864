"""What solvers print, by the rules of the MaxSAT, pseudo-Boolean and model counting competitions.

`s` gives the status, `o` a cost, `v` a model, and `c s ...` a count. Other lines are ignored.
Nothing here is trusted: the caller checks a model and works out its value.
"""

import math
import re
from decimal import MAX_EMAX, MIN_EMIN, Context
from typing import Literal, NamedTuple

from bayesat.models.errors import SolverError

Status = Literal["optimal", "feasible", "unsatisfiable", "unknown"]

EXIT_CODES = 0, 10, 20, 30
"""Those of a solver that has not failed."""

_STATUSES: dict[str, Status] = {
    "OPTIMUM FOUND": "optimal",
    "OPTIMUM": "optimal",
    "SATISFIABLE": "feasible",
    "UNSATISFIABLE": "unsatisfiable",
    "UNKNOWN": "unknown",
    "UNSUPPORTED": "unknown",
}
_CODES_OF = {"optimal": (0, 10, 30), "unsatisfiable": (0, 20)}
_LITERAL = re.compile(r"([-~]?)x?(\d{1,18})")
_EXACT = re.compile(r"^c s exact[ \t]+\S+[ \t]+\S+[ \t]+(\S+)", re.MULTILINE)
_ESTIMATE = re.compile(r"^c s log10-estimate[ \t]+(\S+)", re.MULTILINE)


class Solution(NamedTuple):
    """The last word of an optimiser."""

    status: Status
    """"optimal" and "feasible" come with a model, the others never do."""
    cost: int | None
    model: list[int] | None
    """Signed literals, in the order of their variables."""


class Count(NamedTuple):
    log: float
    """The natural log of the count; -inf if it is zero."""
    is_exact: bool
    """Whether it comes from a `c s exact` line, as opposed to an estimate."""


def parse_solution(
    output: str, variable_count: int | None = None, exit_code: int | None = None
) -> Solution:
    """The status and last model in the output of a MaxSAT or pseudo-Boolean solver.

    A model is a string of bits or signed literals (`-3` or `-x3`), on one or more lines. Given
    `variable_count`, it must cover those variables, and any later ones are dropped. Only a solver
    that claims no optimum may have been cut off in mid-model, and then the one before counts.
    """
    status, cost = _status(output, exit_code), None
    blocks: list[list[str]] = [[]]
    for kind, *words in filter(None, map(str.split, output.splitlines())):
        if kind == "o" and words and re.fullmatch(r"[-+]?\d{1,99}", words[0]):
            cost = int(words[0])
            blocks.append([])
        elif kind == "v":
            blocks[-1] += words
    blocks = [block for block in blocks if block]
    if status == "unsatisfiable":
        if blocks:
            raise SolverError("the solver reports both a solution and that there is none")
        return Solution(status, None, None)
    if status == "optimal":
        if not blocks and variable_count != 0:
            raise SolverError("the solver reports an optimum, but no `v` line with its solution")
        return Solution(status, cost, _model(blocks[-1], variable_count) if blocks else [])
    if not blocks:
        return Solution("unknown", cost, None)
    try:
        return Solution("feasible", cost, _model(blocks[-1], variable_count))
    except SolverError:
        if len(blocks) == 1:
            raise
        return Solution("feasible", None, _model(blocks[-2], variable_count))


def parse_count(output: str, exit_code: int | None = None) -> Count:
    """The count in a model counter's output. It is zero only if the counter says so."""
    exact, estimates = _EXACT.findall(output), _ESTIMATE.findall(output)
    status = _status(output, exit_code)
    if re.search(r"^s\s+UNKNOWN", output, re.MULTILINE):
        raise SolverError("the counter says that it did not finish: `s UNKNOWN`")
    if re.search(r"^c\s+s\s+type\s+p?mc\b", output, re.MULTILINE):
        raise SolverError("the counter ignored the weights: `c s type mc`")
    found = []
    try:
        if exact:
            found.append(Count(_log(exact[-1]), True))
        if estimates:
            found.append(Count(float(estimates[-1]) * math.log(10), False))
    except (ArithmeticError, ValueError):
        raise SolverError(f"the counter reports no valid count: {exact + estimates}") from None
    if status == "unsatisfiable":
        if any(count.log > -math.inf for count in found):
            raise SolverError("the counter reports both a count and that there is no model")
        return Count(-math.inf, True)
    if not found:
        raise SolverError("the counter reports no count: no `c s exact` or `c s log10-estimate`")
    for count in found:  # a double may have left its range where the logarithm has not
        if math.isfinite(count.log):
            return count
    if all(count.log == -math.inf for count in found) and status != "feasible":
        return found[0]
    raise SolverError("the count is too small or too large for the counter's numbers")


def _status(output: str, exit_code: int | None) -> Status:
    lines = re.findall(r"^s[ \t]+(.*\S)", output, re.MULTILINE)
    said = [_STATUSES[line] for line in lines if line in _STATUSES]
    if "unsatisfiable" in said and {"optimal", "feasible"} & set(said):
        raise SolverError("the solver reports both a solution and that there is none")
    status = said[-1] if said else "unknown"
    if exit_code is not None and exit_code not in _CODES_OF.get(status, EXIT_CODES):
        raise SolverError(f"the solver's status is {status}, but it exited with code {exit_code}")
    return status


def _model(words: list[str], variable_count: int | None) -> list[int]:
    bits = "".join(words)
    # The literals "1 0" and "1" are the only ones that pass for bits.
    if not bits.strip("01") and not (words == ["1", "0"] and variable_count == 1):
        if (
            variable_count
            and len(words) > 1
            and {len(word) for word in words[:-1]} == {variable_count}
        ):
            bits = words[-1]  # one whole model after another
        values = {v: bit == "1" for v, bit in enumerate(bits, 1)}
    else:
        values = {}
        for word in words:
            if not (literal := _LITERAL.fullmatch(word)):
                raise SolverError(f"the solver's `v` line holds {word[:20]!r}, which is no literal")
            variable, value = int(literal[2]), not literal[1]
            if variable and values.setdefault(variable, value) != value:
                raise SolverError(f"the solver gives variable {variable} both values")
    if variable_count is None:
        return [v if values[v] else -v for v in sorted(values)]
    wanted = range(1, variable_count + 1)
    if missing := next((v for v in wanted if v not in values), None):
        raise SolverError(f"the solver gives no value to variable {missing} of {variable_count}")
    return [v if values[v] else -v for v in wanted]


def _log(text: str) -> float:
    """Of a whole number, a decimal or a fraction, of any size."""
    above, _, below = text.partition("/")
    # Rounded first: the logarithm of a long number next to 1 would take minutes.
    rounded = Context(prec=40, Emin=MIN_EMIN, Emax=MAX_EMAX).create_decimal
    return float(rounded(above).ln() - rounded(below or 1).ln())
