"""The formats of the UAI inference competitions: models, evidence and queries.

All three are numbers parted by white space, and refer to variables and states by position. What a
model file has no place for (names, and fractions that no decimal spells) travels as JSON in a
comment after the last table, where other programs have stopped reading.
"""

import contextlib
import itertools
import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from bayesat.models.arrays import Numbers
from bayesat.models.entries import as_fraction
from bayesat.models.errors import ModelError
from bayesat.models.evidence import Findings, is_event
from bayesat.models.field import MarkovRandomField
from bayesat.models.formats.decimals import Entries, decimal_of, decimal_rows, is_decimal
from bayesat.models.formats.text import FormatError, last_line, line_at
from bayesat.models.model import MAX_SCOPE, Factor, Model, states_of
from bayesat.models.network import BayesianNetwork, Node

ROW_TOLERANCE = 1e-6
MAX_SPARE_STATES = 1_000_000  # a variable in no table has states that cost the file nothing

_NOTE = "# bayesat: "


def read(text: str) -> Model:
    tokens = _Tokens(text)
    kind = tokens.word("MARKOV or BAYES").upper()
    if kind not in ("MARKOV", "BAYES"):
        raise tokens.unexpected("MARKOV or BAYES")
    sizes = [tokens.integer("a number of states", 1) for _ in tokens.count("variables")]
    if sum(sizes) > len(tokens.words) + MAX_SPARE_STATES:
        raise tokens.error(f"{sum(sizes):,} states are more than a file of this size can describe")
    scopes = [_scope(tokens, len(sizes)) for _ in tokens.count("tables")]
    tables = [tokens.table([sizes[variable] for variable in scope]) for scope in scopes]
    tokens.finish()

    note = _Note(text)
    variables = note.variables(sizes)
    note.restore_fractions(tables)
    names = list(variables)
    factors = [
        Factor([names[variable] for variable in scope], table)
        for scope, table in zip(scopes, tables, strict=True)
    ]
    named = len(names) - note.hidden(len(names))
    if kind == "BAYES" and (nodes := _as_nodes(variables, factors)) is not None:
        with contextlib.suppress(ModelError):  # tables that form a cycle still make a field
            return BayesianNetwork(nodes[:named], note.name, nodes[named:])
    hidden = {name: variables.pop(name) for name in names[named:]}
    return MarkovRandomField(variables, factors, note.name, hidden=hidden)


def write(model: Model) -> str:
    is_network = isinstance(model, BayesianNetwork)
    graph = model.graph
    lines = ["BAYES" if is_network else "MARKOV", str(graph.variable_count)]
    lines += [" ".join(map(str, graph.cardinality)), str(graph.factor_count)]
    lines += [_counted(graph.scope(factor).tolist()) for factor in range(graph.factor_count)]
    for factor in model.factors:
        table = np.atleast_1d(factor.table)
        rows: Iterable[Iterable[str]]
        if is_network:
            rows = decimal_rows(table, normalised=True)
        else:
            rows = (map(decimal_of, row) for row in table.reshape(-1, table.shape[-1]).tolist())
        lines += ["", str(table.size), *map(" ".join, rows)]
    if note := _note_for(model):
        lines += ["", _NOTE + json.dumps(note)]
    return "\n".join(lines) + "\n"


def read_evidence(text: str, model: Model) -> Findings:
    tokens = _Tokens(text)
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
    tokens = _Tokens(text)
    variables = _distinct(tokens, tokens.count("query variables"), len(model.variables))
    tokens.finish()
    return variables


def write_query(variables: list[int], model: Model) -> str:
    return _counted(variables) + "\n"


class _Tokens:
    """The words of a file, taken in order. Lines are only counted for an error."""

    def __init__(self, text: str) -> None:
        self.text = re.sub(r"#.*", "", text)
        self.words = self.text.split()
        self.taken = 0
        self.entries = Entries()

    def word(self, what: str) -> str:
        if self.taken == len(self.words):
            cause = f"the file ends before {what}; is it cut off?"
            raise FormatError(cause if self.words else "the file is empty", last_line(self.text))
        self.taken += 1
        return self.words[self.taken - 1]

    def integer(self, what: str, least: int = 0, end: int | None = None) -> int:
        word = self.word(what)
        if not word.isdecimal() or len(word) > 18:
            raise self.unexpected(what)
        value = int(word)
        if value < least or (end is not None and value >= end):
            bounds = f"at least {least}" if end is None else f"{least} to {end - 1}"
            raise self.unexpected(f"{what} ({bounds})")
        return value

    def count(self, things: str) -> range:
        count = self.integer(f"the number of {things}")
        if count > len(self.words) - self.taken:
            raise self.error(f"the file is too short for {count} {things}; is it cut off?")
        return range(count)

    def table(self, shape: list[int]) -> Numbers:
        size = len(self.count("table entries"))
        if size != math.prod(shape):
            raise self.error(f"this table's scope needs {math.prod(shape)} entries, not {size}")
        values: list[object] = []
        try:
            values.extend(map(self.entries.__getitem__, self.words[self.taken : self.taken + size]))
        except ValueError as error:
            self.taken += len(values) + 1
            raise self.error(str(error)) from None
        self.taken += size
        return np.array(values).reshape(shape)

    def finish(self) -> None:
        if self.taken < len(self.words):
            self.taken += 1
            raise self.unexpected("the end of the file")

    def unexpected(self, what: str) -> FormatError:
        return self.error(f"expected {what}, found {self.words[self.taken - 1][:40]!r}")

    def error(self, cause: str) -> FormatError:
        """An error at the word last taken."""
        word = next(itertools.islice(re.finditer(r"\S+", self.text), self.taken - 1, None))
        return FormatError(cause, line_at(self.text, word.start()))


def _scope(tokens: _Tokens, variable_count: int) -> list[int]:
    arity = tokens.integer("the size of a scope", 0, MAX_SCOPE + 1)
    return _distinct(tokens, range(arity), variable_count)


def _distinct(tokens: _Tokens, count: range, variable_count: int) -> list[int]:
    variables: dict[int, None] = {}
    for _ in count:
        variable = tokens.integer("a variable", 0, variable_count)
        if variable in variables:
            raise tokens.error(f"variable {variable} is listed twice")
        variables[variable] = None
    return list(variables)


def _counted(items: Sequence[object]) -> str:
    return " ".join(map(str, [len(items), *items]))


def _as_nodes(variables: dict[str, Sequence[str]], factors: list[Factor]) -> list[Node] | None:
    """A node for each variable, if each is last in just one table, whose rows sum to 1."""
    by_child = {factor.scope[-1]: factor for factor in factors if factor.scope}
    if not len(by_child) == len(factors) == len(variables):
        return None
    with np.errstate(over="ignore"):
        sums = (factor.table.astype(float).sum(axis=-1) for factor in factors)
        if any(np.abs(total - 1).max() > ROW_TOLERANCE + 1e-12 for total in sums):
            return None
    return [
        Node(name, states, by_child[name].table, by_child[name].scope[:-1])
        for name, states in variables.items()
    ]


def _numbered(sizes: Iterable[int]) -> dict[str, Sequence[str]]:
    return {str(v): tuple(map(str, range(size))) for v, size in enumerate(sizes)}


def _note_for(model: Model) -> dict[str, object]:
    note: dict[str, object] = {}
    if model.name:
        note["name"] = model.name
    variables = {**model.variables, **model.hidden}
    if list(variables.items()) != list(_numbered(model.graph.cardinality).items()):
        note["variables"] = variables
    note["hidden"] = len(model.hidden)
    if not isinstance(model, BayesianNetwork):
        note["fractions"] = [
            (number, place, str(entry))
            for number, factor in enumerate(model.factors)
            if factor.table.dtype == object
            for place, entry in enumerate(factor.table.flat)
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

    def variables(self, sizes: list[int]) -> dict[str, Sequence[str]]:
        if "variables" not in self.content:
            return _numbered(sizes)
        named = self.content["variables"]
        with contextlib.suppress(AttributeError, TypeError, ModelError):
            if list(map(len, named.values())) == sizes:
                return {name: states_of(name, states).names for name, states in named.items()}
        raise self._error("does not fit the variables")

    def hidden(self, variable_count: int) -> int:
        count = self.content.get("hidden", 0)
        if isinstance(count, int) and 0 <= count <= variable_count:
            return count
        raise self._error("does not fit the variables")

    def restore_fractions(self, tables: list[Numbers]) -> None:
        entries = Entries()
        try:
            for number, place, spelling in self.content.get("fractions", ()):
                table = tables[number] = tables[number].astype(object, copy=False)
                if float(table.flat[place]) != float(entries[spelling]):
                    raise ValueError
                table.flat[place] = as_fraction(entries[spelling])
        except (ValueError, TypeError, LookupError):
            raise self._error("does not fit the tables") from None

    def _error(self, fault: str) -> FormatError:
        cause = f"the comment '{_NOTE}...' {fault}; delete it to read the numbers alone"
        return FormatError(cause, line_at(self.text, self.offset))
