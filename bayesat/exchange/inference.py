"""Counts and explanations in each format."""

import dataclasses
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np

from bayesat.arguments import budget_of
from bayesat.encoders import cpsat, linear_text, proto_text
from bayesat.encoders.costs import Rounded
from bayesat.encoders.dimacs import Formula, counting_formula, maxsat_formula
from bayesat.encoders.encodings import Encoding, StateCode
from bayesat.exchange.key import as_json, beside, comment_lines, write
from bayesat.exchange.query import Query
from bayesat.models.formats.text import format_suffix
from bayesat.models.graph import FactorGraph

_Formula = TypeVar("_Formula", bound=Formula)
_Files = dict[Path, Iterable[str]]


def export_query(query: Query, path: Path, format: str, encoding: Encoding) -> list[Path]:
    if format in ("sdd", "nnf"):
        return _export_circuit(query, path, format)
    if format == "uai":
        return write(_uai_files(query, path))
    if format == "cpsat":
        return write({path: _cpsat_lines(query)})
    lines = _cnf_lines if format == "cnf" else _maxsat_lines
    return write({path: lines(query, format, encoding)})


def _with_units(formula: _Formula, query: Query) -> _Formula:
    """An observed state's literals as unit clauses, which not every encoding of a table gives."""
    literals = formula.code.literals[query.observed].ravel()
    units = np.column_stack([literals, 0 * literals])[literals != 0].ravel()
    return dataclasses.replace(formula, literals=np.concatenate([formula.literals, units]))


def _cnf_lines(query: Query, format: str, encoding: Encoding) -> Iterable[str]:
    formula = _with_units(counting_formula(query.graph, encoding), query)
    key = query.key(format, [1] * formula.boolean_count, formula.code)
    lines = formula.lines(query.variables if query.task == "map" else None)
    return chain(lines, comment_lines(key, "c"))


def _maxsat_lines(query: Query, format: str, encoding: Encoding) -> Iterable[str]:
    formula = _with_units(maxsat_formula(query.graph.in_logs(), encoding), query)
    largest = [1] * max(formula.boolean_count, 1)  # OPB and LP cannot be without variables
    key = query.key(format, largest, formula.code)
    uses = np.bincount(np.abs(formula.literals), minlength=len(largest) + 1)
    key["free"] = np.flatnonzero(uses[1:] == 0)
    if format in ("wcnf", "wcnf-old"):
        return chain(comment_lines(key, "c"), formula.lines(old=format == "wcnf-old"))

    rows = map(linear_text.clause_row, formula.clauses())
    prices = {-literal - 1: price for price, literal in formula.soft_clauses()}
    if format == "opb":
        lines = linear_text.opb_lines(len(largest), prices.items(), rows, formula.clause_count)
        return chain(islice(lines, 1), comment_lines(key, "*"), lines)
    costs = [prices.get(v, 0) / formula.rounded.scale for v in range(len(largest))]
    return chain(comment_lines(key, "\\"), linear_text.lp_lines(largest, costs, rows))


def _cpsat_lines(query: Query) -> Iterable[str]:
    logs = query.graph.in_logs()
    program = cpsat.encode(logs, [Rounded.of(logs).costs])
    costs = program.objectives[0].tolist()
    code = StateCode.of(logs.cardinality, Encoding())
    # The model's first variable is a constant, so Boolean 1 is its second.
    code = dataclasses.replace(code, literals=code.literals + np.sign(code.literals))
    key = query.key("cpsat", [1] * len(costs), code)
    return chain(comment_lines(key, "#"), [program.text, proto_text.objective_line(costs)])


def _uai_files(query: Query, path: Path) -> _Files:
    """The `.evid` file is empty. Solvers look for one, and must not find that of another query."""
    key = query.key("uai", (query.graph.cardinality - 1).tolist())
    files: _Files = {path: _uai_lines(query.graph), beside(path, ".evid"): ["0\n"]}
    if query.task == "map":
        files[beside(path, ".query")] = [_counted(query.variables, " ")]
    return files | {beside(path, ".key"): [as_json(key), "\n"]}


def _uai_lines(graph: FactorGraph) -> Iterator[str]:
    yield f"MARKOV\n{_counted(graph.cardinality.tolist())}{graph.factor_count}\n"
    for factor in range(graph.factor_count):
        yield _counted(graph.scope(factor).tolist(), " ")
    for start, end in pairwise(graph.table_start.tolist()):
        yield "\n" + _counted(graph.weights[start:end].tolist())


def _counted(numbers: list[int] | list[float], gap: str = "\n") -> str:
    return f"{len(numbers)}{gap}{' '.join(map(repr, numbers))}\n"


def _export_circuit(query: Query, path: Path, format: str) -> list[Path]:
    """These formats have no weights, so the key holds those of the CNF."""
    from bayesat.encoders.cnf import WeightedCnf
    from bayesat.encoders.elimination import elimination_tree
    from bayesat.encoders.ordering import find_order
    from bayesat.routes.single import circuit_for
    from bayesat.solvers.circuit.nnf_file import write_nnf
    from bayesat.solvers.circuit.sdd_file import write_sdd

    graph, budget = query.graph, budget_of()
    cnf = WeightedCnf.of(graph)
    tree = elimination_tree(graph, find_order(graph, budget, repeatable=True))
    circuit = circuit_for(graph, tree, "sdd", budget, merge=True)
    key = query.key(format, [], StateCode.of(graph.cardinality, Encoding()))
    key["weights"] = cnf.literal_weights(graph.weights, np.ones(graph.cardinality.sum()))[0]
    if format == "nnf":
        second = beside(path, ".key")
        write_nnf(circuit, cnf, path, {second: [as_json(key), "\n"]})
    else:
        second = _vtree_beside(path)
        write_sdd(circuit, cnf, path, second, "".join(comment_lines(key, "c")))
    return [path, second]


def _vtree_beside(path: Path) -> Path:
    plain = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return plain.with_suffix(".vtree") if format_suffix(path) == ".sdd" else beside(path, ".vtree")
