"""From a solver's output back to an explanation, a probability or a graph.

A solver is trusted for its proofs and counts alone. Its values are checked against the rows of the
file, and weighed with the tables or scores in the key. An optimum must cost what the solver says:
if it does not, the proof is of another problem.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import NoReturn

import numpy as np

from bayesat.arguments import budget_of
from bayesat.encoders import linear_text, proto_text
from bayesat.encoders.problem import Problem
from bayesat.encoders.structure_program import Row
from bayesat.exchange.key import Key, any_file, arrays_in, read_key
from bayesat.exchange.outputs import Answer, answer_in, log_count_in
from bayesat.learning.result import LearnedGraph
from bayesat.models.arrays import Ints, Numbers
from bayesat.models.entries import as_fraction
from bayesat.models.errors import ImpossibleEvidence, QueryError, SolverError
from bayesat.models.formats import FilePath
from bayesat.models.formats.text import FormatError, read_text
from bayesat.models.graph import FactorGraph
from bayesat.models.learning.local_scores import LocalScores
from bayesat.results import Explanation, Weight

_SLACK = 1e-5  # of a cost in floating point, as a solver's values are only nearly whole
_ENERGY_SLACK = 0.01  # toulbar2 rounds each table's costs, and prints three decimals


def decode(path: FilePath, output: str | bytes) -> Explanation | Weight | LearnedGraph:
    """The answer to the problem that `export` wrote to `path`, given the text a solver printed.

    It is "optimal" only if the solver proved that. Output without an answer, or with one that
    does not fit the file, raises SolverError.
    """
    if isinstance(output, bytes):
        output = output.decode(errors="replace")
    if not isinstance(output, str):
        raise QueryError(f"decode takes the text that a solver printed, not {output!r}")
    output = "\n".join(output.removeprefix("\ufeff").splitlines())
    with any_file(path) as file:
        text = read_text(file)
        key = read_key(file, text)
        try:
            return _decoded(key, text, output)
        except (QueryError, FormatError):
            raise
        except (LookupError, TypeError, ValueError, OverflowError, RecursionError):
            raise FormatError("it is damaged, or does not fit its key; export it again") from None


def _decoded(key: Key, text: str, output: str) -> Explanation | Weight | LearnedGraph:
    if key["task"] == "count":
        return Weight.from_log(log_count_in(output))
    if key["format"] == "uai":
        _check_key(key, text)
    is_partial = key["task"] == "map"  # only the maximised variables need values
    free = dict.fromkeys(key.get("free", ()), 0)  # in no clause, so a solver may never see them
    needed = len(key["largest"]) - len(free)
    answer = answer_in(output, key["format"], None if is_partial or (free and needed) else needed)
    answer = answer._replace(values=free | answer.values)
    if answer.status == "unknown":
        raise SolverError("the output holds no solution, and no proof that there is none")
    if answer.status == "unsatisfiable":
        if key["task"] == "learn":
            raise QueryError("the solver reports that no acyclic graph meets the restrictions")
        raise ImpossibleEvidence("the solver reports that no assignment has a positive weight")
    _check_ranges(answer.values, key["largest"], is_partial)
    if not is_partial:
        _check_rows(answer.values, _rows_in(text, key["format"]))
        if answer.status == "optimal" and answer.cost is not None:
            _check_cost(answer.values, answer.cost, _prices_in(text, key["format"]))
    return _graph(key, answer) if key["task"] == "learn" else _explanation(key, answer)


def _check_key(key: Key, text: str) -> None:
    """The key of a UAI file lies beside it, where it may be left from another export."""
    graph = _tables_in(key)
    factors = range(graph.factor_count)
    runs: list[Numbers] = [
        graph.cardinality,
        *map(graph.scope, factors),
        *(graph.table(f).ravel() for f in factors),
    ]
    expected = [number for run in runs for number in (len(run), *run)]
    expected.insert(1 + graph.variable_count, graph.factor_count)
    if list(map(float, re.sub("#.*", "", text).split()[1:])) != expected:
        raise FormatError("its tables are not those of the key beside it; export it again")


def _check_cost(values: dict[int, int], claimed: float, prices: dict[int, float]) -> None:
    cost = sum(values[variable] * price for variable, price in prices.items())
    slack = 0 if isinstance(claimed, int) else _SLACK * (1 + abs(cost))
    if not abs(cost - claimed) <= slack:
        raise _misfit(f"the solver reports an optimum of {claimed}, but it costs {cost}")


def _prices_in(text: str, format: str) -> dict[int, float]:
    """What each variable costs when true."""
    if format == "cpsat":
        [lists] = re.findall(r"^objective\{vars:(\[.*\]) coeffs:(\[.*\])", text, re.MULTILINE)
        return dict(zip(*map(json.loads, lists), strict=True))
    if format == "lp":
        terms = re.findall(r"^ (\S+) x(\d+)$", text, re.MULTILINE)
        return {int(variable) - 1: float(price) for price, variable in terms}
    if format == "opb":
        terms = re.findall(r"(\S+) x(\d+)", "".join(re.findall(r"^min:(.*)", text, re.MULTILINE)))
    else:
        terms = re.findall(rf"^(?!{_hard_mark(text)} )(\d+) -(\d+) 0$", text, re.MULTILINE)
    return {int(variable) - 1: int(price) for price, variable in terms}


def _hard_mark(wcnf: str) -> str:
    [mark] = re.findall(r"^p wcnf \d+ \d+ (\d+)", wcnf, re.MULTILINE) or ["h"]
    return str(mark)


def _check_ranges(values: dict[int, int], largest: list[int], is_partial: bool) -> None:
    if max(values, default=-1) >= len(largest) or (len(values) < len(largest) and not is_partial):
        raise _misfit(f"it has {len(values)} values, and the file has {len(largest)} variables")
    for variable, value in values.items():
        if not 0 <= value <= largest[variable]:
            raise _misfit(f"it gives {value} to a variable that runs from 0 to {largest[variable]}")


def _check_rows(values: dict[int, int], rows: Iterator[Row]) -> None:
    for number, row in enumerate(rows, 1):
        total = sum(values[v] * c for v, c in zip(row.variables, row.coefficients, strict=True))
        holds = total == row.most if row.is_equation else total <= row.most
        if not holds and (row.when is None or values[row.when]):
            raise SolverError(f"the solution breaks hard constraint {number} of the file")


def _rows_in(text: str, format: str) -> Iterator[Row]:
    if format == "cpsat":
        return proto_text.rows_in(text)
    if format in ("opb", "lp"):
        return linear_text.rows_in(text)
    if format == "uai":  # its zeros show in the weight
        return iter(())
    clauses = re.finditer(rf"^{_hard_mark(text)} (.*)", text, re.MULTILINE)
    return (linear_text.clause_row(list(map(int, line[1].split()[:-1]))) for line in clauses)


def _explanation(key: Key, answer: Answer) -> Explanation:
    graph = _tables_in(key)
    logs = graph.in_logs()
    explained = [variable for _, variable, _ in key["explained"]]
    states = np.zeros(graph.variable_count, np.int64)
    for variable in explained if key["task"] == "map" else range(len(states)):
        states[variable] = _state(key, variable, answer.values)
    if (states >= graph.cardinality).any():
        raise ValueError("the tables lack a state")
    if key["task"] == "map":
        log_weight, bound = _summed(graph, logs, np.array(explained, np.int64), states), math.inf
    else:
        log_weight = logs.log_weight(states)
        bound = math.fsum(np.maximum.reduceat(logs.weights, logs.table_start[:-1]))
    if log_weight == -math.inf:
        raise SolverError("the solution has weight zero: it breaks the evidence or a table")
    energy = answer.energy if key["task"] == "mpe" else None
    if energy is not None and abs(energy + log_weight) > _ENERGY_SLACK:
        raise _misfit(f"the solver reports an energy of {energy}, but it has {-log_weight:.3f}")
    # Given a UAI file, toulbar2 maximises over the summed variables too, which proves nothing.
    is_optimal = answer.status == "optimal" and (key["task"], answer.solver) != ("map", "toulbar2")
    return Explanation(
        assignment={name: labels[states[variable]] for name, variable, labels in key["explained"]},
        weight=Weight.from_log(log_weight),
        log_weight=log_weight,
        status="optimal" if is_optimal else "feasible",
        bound=log_weight if is_optimal else bound,
        solver=answer.solver,
        _total=_no_total,
    )


def _tables_in(key: Key) -> FactorGraph:
    """Kernels check no bounds, so the arrays must be those that packing their tables gives."""
    given = FactorGraph(**arrays_in(key["tables"], "weights"))
    cardinality, scoped, weights = given.cardinality, given.scope_variables, given.weights
    scopes = [given.scope(factor).tolist() for factor in range(given.factor_count)]
    tables = [given.table(factor) for factor in range(given.factor_count)]
    graph = FactorGraph.pack(cardinality.tolist(), scopes, tables)
    if not (
        all(array.ndim == 1 for array in given)
        and all(map(np.array_equal, graph, given))
        and all(len(set(scope)) == len(scope) for scope in scopes)
        and (cardinality > 0).all()
        and (scoped >= 0).all()
        and ((weights >= 0) & np.isfinite(weights)).all()
        and all(v >= 0 and len(labels) == cardinality[v] for _, v, labels in key["explained"])
    ):
        raise ValueError("the tables do not fit together")
    return graph


def _state(key: Key, variable: int, values: dict[int, int]) -> int:
    """The first state whose literals all hold. In a UAI file, values are states."""
    if key["format"] == "uai":
        if variable not in values:
            raise _misfit(f"it gives no state to variable {variable}")
        return values[variable]
    for state, literals in enumerate(key["literals"][variable]):
        if all(values.get(abs(literal) - 1) == (literal > 0) for literal in literals):
            return state
    raise _misfit(f"it gives no state to the model's variable {variable}")


def _summed(graph: FactorGraph, logs: FactorGraph, explained: Ints, states: Ints) -> float:
    from bayesat.solvers.marginal_map import log_weight_of

    summed = graph.cardinality > 1
    summed[explained] = False
    problem = Problem(logs, explained, summed, lambda at: as_fraction(graph.weights[at]))
    return log_weight_of(problem, states, budget_of(None, None, None))


def _graph(key: Key, answer: Answer) -> LearnedGraph:
    """The rows have already held the graph to one family each, no cycle, and its class."""
    scores = LocalScores(tuple(key["names"]), **arrays_in(key["families"], "scores"))
    choice = np.flatnonzero([answer.values[family] for family in range(len(scores.scores))])
    names, score = scores.names, scores.total(choice)
    parents = (tuple(names[p] for p in scores.parents(f).tolist()) for f in choice.tolist())
    is_optimal = answer.status == "optimal"
    return LearnedGraph(
        parents=dict(zip(names, parents, strict=True)),
        score=score,
        bound=score if is_optimal else scores.total(scores.family_start[:-1]),
        status="optimal" if is_optimal else "feasible",
        solver=answer.solver,
        max_parents=key["max_parents"],
        note="",
        _fit=None,
    )


def _misfit(cause: str) -> SolverError:
    return SolverError(f"the solution does not fit the file: {cause}")


def _no_total(exact: bool) -> NoReturn:
    raise QueryError("a posterior needs the model: divide the weight by Engine.partition(evidence)")
