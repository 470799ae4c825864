"""The formats of the UAI inference competitions: models, evidence and queries.

All three are numbers parted by white space, and refer to variables and states by position. What a
model file has no place for (names, and fractions that no decimal spells) travels as JSON in a
comment after the last table, where other programs have stopped reading.
"""

import contextlib
import itertools
import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bayesat.models.arrays import Numbers, spans, starts
from bayesat.models.entries import as_entries, as_fraction, as_fractions, entries_in
from bayesat.models.errors import ModelError
from bayesat.models.evidence import Findings, is_event
from bayesat.models.field import MarkovRandomField
from bayesat.models.formats.decimals import (
    Entries,
    decimal_of,
    decimal_rows,
    is_decimal,
    rescaled,
)
from bayesat.models.formats.text import FormatError, line_at
from bayesat.models.formats.uai_tokens import Tokens
from bayesat.models.graph import FactorGraph
from bayesat.models.labels import Labels, states_of_each
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork, row_sums

ROW_TOLERANCE = 1e-6
MAX_SPARE_STATES = 1_000_000  # a variable in no table has states that cost the file nothing

_NOTE = "# bayesat: "


_Exact = dict[int, Numbers | str]


def read(text: str) -> Model:
    tokens = Tokens(text)
    kind = tokens.word("MARKOV or BAYES").upper()
    if kind not in ("MARKOV", "BAYES"):
        raise tokens.unexpected("MARKOV or BAYES")
    sizes = tokens.sizes()
    if sum(sizes) > len(tokens.words) + MAX_SPARE_STATES:
        raise tokens.error(f"{sum(sizes):,} states are more than a file of this size can describe")
    written, spelt = tokens.tables(sizes)
    tokens.finish()

    note = _Note(text)
    states, hidden = note.variables(sizes), note.hidden(len(sizes))
    exact: _Exact = {**spelt, **note.fractions(written, spelt)}
    if kind == "BAYES" and (by_child := _by_child(written, exact)):
        with contextlib.suppress(ModelError):  # tables that form a cycle still make a field
            return BayesianNetwork.packed(states, *by_child, note.name, hidden)
    try:
        return MarkovRandomField.packed(states, written, exact, note.name, hidden)
    except ModelError as error:
        raise FormatError(str(error)) from None


def write(model: Model) -> str:
    is_network = isinstance(model, BayesianNetwork)
    graph = model.graph
    lines = ["BAYES" if is_network else "MARKOV", str(graph.variable_count)]
    lines += [" ".join(map(str, graph.cardinality.tolist())), str(graph.factor_count)]
    variables = list(map(str, graph.scope_variables.tolist()))
    bounds = itertools.pairwise(graph.scope_start.tolist())
    lines += [" ".join([str(end - start), *variables[start:end]]) for start, end in bounds]
    tables = _normalised_rows(model) if is_network else map(_field_rows, model.tables)
    for table, rows in zip(model.tables, tables, strict=True):
        lines += [f"\n{table.size}", *rows]
    if note := _note_for(model):
        lines += ["", _NOTE + json.dumps(note)]
    return "\n".join([*lines, ""])


def read_evidence(text: str, model: Model) -> Findings:
    tokens = Tokens(text)
    # Older files open with a number of samples, which makes the number of tokens even.
    if len(tokens.words) % 2 == 0 and tokens.words[:1] == ["1"]:
        tokens.word("the number of samples")
    findings: Findings = {}
    for _ in tokens.count("observed variables"):
        variable = tokens.integer("a variable", 0, len(model.variables))
        what = f"a state of variable {variable}"
        state = tokens.integer(what, 0, len(model.states[variable].names))
        if findings.setdefault(variable, state) != state:
            raise tokens.error(f"variable {variable} is given two different states")
    tokens.finish()
    return findings


def write_evidence(findings: Findings, model: Model) -> str:
    pairs = []
    for variable, finding in findings.items():
        if not isinstance(finding, int):
            if not is_event(finding) or sum(finding) != 1:
                name = model.names.names[variable]
                raise FormatError(f".evid holds only single states; save that of {name!r} as .json")
            finding = finding.index(1)
        pairs.append(f"{variable} {finding}")
    return _counted(pairs) + "\n"


def read_query(text: str, model: Model) -> list[int]:
    tokens = Tokens(text)
    variables = tokens.distinct(tokens.count("query variables"), len(model.variables))
    tokens.finish()
    return variables


def write_query(variables: list[int], model: Model) -> str:
    return _counted(variables) + "\n"


def _counted(items: Sequence[object]) -> str:
    return " ".join(map(str, [len(items), *items]))


def _by_child(written: FactorGraph, exact: _Exact) -> tuple[FactorGraph, _Exact] | None:
    """The tables in the variables' order, if each is last in just one, whose rows sum to 1."""
    cardinality, scope_start, variables, table_start, weights = written
    arities, sizes = written.arities, written.table_sizes
    if not arities.all():
        return None
    children = variables[scope_start[1:] - 1].tolist()
    if sorted(children) != (numbers := list(range(len(cardinality)))):
        return None
    if np.abs(row_sums(written)[0] - 1).max(initial=0) > ROW_TOLERANCE + 1e-12:
        return None
    if children == numbers:
        return written, exact
    order = np.argsort(children)
    variables = variables[spans(scope_start[order], arities[order])]
    weights = weights[spans(table_start[order], sizes[order])]
    graph = FactorGraph(
        cardinality, starts(arities[order]), variables, starts(sizes[order]), weights
    )
    return graph, {children[factor]: table for factor, table in exact.items()}


def _normalised_rows(network: Model) -> list[list[str]]:
    """Each table's rows, of which those that miss 1 by more than rounding are rescaled."""
    tables, graph = list(map(decimal_rows, network.tables)), network.written
    sums, lengths = row_sums(graph)
    uneven = (np.abs(sums - 1) > lengths * np.finfo(float).eps).nonzero()[0]
    if len(uneven):
        firsts = starts(lengths)[uneven]
        factors = graph.table_start.searchsorted(firsts, "right") - 1
        rows = (firsts - graph.table_start[factors]) // lengths[uneven]
        known: dict[str, str] = {}
        for factor, row in zip(factors.tolist(), rows.tolist(), strict=True):
            if (text := tables[factor][row]) not in known:
                known[text] = " ".join(rescaled(text.split()))
            tables[factor][row] = known[text]
    return tables


def _field_rows(table: Numbers) -> list[str]:
    """A field's rows cannot be rescaled, so 1/3 is rounded here and kept in the note."""
    if not table.dtype.hasobject:
        return decimal_rows(table if table.ndim else table.reshape(1))
    rows = table.reshape(-1, *table.shape[-1:] or [1]).tolist()
    return [" ".join(map(decimal_of, row)) for row in rows]


def _are_numbers(names: Iterable[str]) -> bool:
    return all(name == str(number) for number, name in enumerate(names))


def _note_for(model: Model) -> dict[str, object]:
    note: dict[str, object] = {}
    if model.name:
        note["name"] = model.name
    variables = {**model.variables, **model.hidden}
    if not _are_numbers(variables) or not all(map(_are_numbers, set(variables.values()))):
        note["variables"] = variables
    note["hidden"] = len(model.hidden)
    if not isinstance(model, BayesianNetwork):
        note["fractions"] = [
            (number, place, str(entry))
            for number, table in enumerate(model.tables)
            if table.dtype.hasobject
            for place, entry in enumerate(table.flat)
            if not is_decimal(entry)
        ]
    return {key: value for key, value in note.items() if value}


class _Note:
    """The comment that `_note_for` wrote, checked against the numbers above it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.offset = text.rfind(f"\n{_NOTE}") + 1
        self.content: dict[str, Any] = {}
        if self.offset:
            try:
                line = text[self.offset + len(_NOTE) :].partition("\n")[0]
                self.content = {**json.loads(line)}
            except (ValueError, TypeError, RecursionError):
                raise self._error("is damaged or cut off") from None
        self.name = str(self.content.get("name", ""))

    def variables(self, sizes: list[int]) -> dict[str, Labels]:
        if "variables" not in self.content:
            return states_of_each(map(str, range(len(sizes))), sizes)
        named = self.content["variables"]
        with contextlib.suppress(AttributeError, TypeError, ModelError):
            if list(map(len, named.values())) == sizes:
                return states_of_each(named, named.values())
        raise self._error("does not fit the variables")

    def hidden(self, variable_count: int) -> int:
        count = self.content.get("hidden", 0)
        if isinstance(count, int) and 0 <= count <= variable_count:
            return count
        raise self._error("does not fit the variables")

    def fractions(self, written: FactorGraph, spelt: dict[int, str]) -> dict[int, Numbers]:
        """The tables that hold entries which no decimal spells."""
        tables: dict[int, Numbers] = {}
        entries = Entries()
        try:
            for number, place, spelling in self.content.get("fractions", ()):
                if number not in tables:
                    table = written.table(range(written.factor_count).index(number)).ravel()
                    exact = entries_in(spelt[number], table) if number in spelt else table
                    tables[number] = as_fractions(exact)
                if float(tables[number][place]) != float(entries[spelling]):
                    raise ValueError
                tables[number][place] = as_fraction(entries[spelling])
        except (ValueError, TypeError, LookupError):
            raise self._error("does not fit the tables") from None
        return {number: as_entries(table) for number, table in tables.items()}

    def _error(self, fault: str) -> FormatError:
        cause = f"the comment '{_NOTE}...' {fault}; delete it to read the numbers alone"
        return FormatError(cause, line_at(self.text, self.offset))
