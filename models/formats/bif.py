"""The Bayesian Interchange Format, as JavaBayes, bnlearn, aGrUM and pgmpy write it.

One pass blanks the comments and percent-encodes what stands in quotes. After it every bracket,
comma and semicolon is syntax, so that one pattern takes a whole declaration or row. Patterns match
at a given offset, and each open-ended part stops at a delimiter, which keeps reading linear.
"""

import itertools
import json
import math
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from bayesat.models.arrays import Numbers
from bayesat.models.entries import Entry
from bayesat.models.errors import ModelError
from bayesat.models.formats.decimals import Entries, decimal_rows
from bayesat.models.formats.declared import check_expansion, writable
from bayesat.models.formats.text import FormatError, last_line, line_at
from bayesat.models.labels import Labels
from bayesat.models.model import MAX_SCOPE, Model, states_of
from bayesat.models.network import BayesianNetwork, Node

MAX_DEFAULT_ENTRIES = 10_000_000  # what all `default` rows of a file may fill in

_UNNAMED = "unknown"
_BARE_NAME = re.compile(r"(?:[\w.+<>=-]|/(?!/))+")
_QUOTE_OR_COMMENT = re.compile(
    r'"(?:[^"\\]*(?:\\.[^"\\]*)*")?|/(?<!:/)/[^\n]*|/\*(?:.*?\*/)?', re.S
)

_PROPERTIES = r"(?:property\b[^;]*;\s*)*"
_SPACE = re.compile(r"\s*")
_NETWORK = re.compile(rf"network\b([^{{}};]*)\{{\s*{_PROPERTIES}\}}\s*")
_VARIABLE = re.compile(
    rf"variable\b([^{{}};]*)\{{\s*{_PROPERTIES}"
    r"type\s+discrete\s*\[\s*([0-9]{1,18})\s*\]\s*\{([^{};]*)\}\s*(?:;\s*)?"
    rf"{_PROPERTIES}\}}\s*"
)
_PROBABILITY = re.compile(r"probability\s*\(([^(){};]*)\)\s*\{\s*")
_STATEMENT = re.compile(r"(?:\(([^(){};]*)\)|(table|default)\b)([^(){};]*);\s*|property\b[^;]*;\s*")
_CLOSE = re.compile(r"\}\s*")
_FORMS = {
    "network": "network NAME { }",
    "variable": "variable NAME { type discrete [ COUNT ] { STATES }; }",
    "probability": "probability ( CHILD | PARENTS ) {",
}


def read(text: str) -> BayesianNetwork:
    return _Reader(text).network()


def write(model: Model) -> str:
    model = writable(model, "BIF")
    check_expansion(model, model.noisy)
    title = f'"{_UNNAMED}"' if model.name == _UNNAMED else _spelt(model.name or _UNNAMED)
    lines = [f"network {title} {{", "}"]
    states = {name: list(map(_spelt, labels)) for name, labels in model.variables.items()}
    for name, labels in states.items():
        declaration = f"  type discrete [ {len(labels)} ] {{ {', '.join(labels)} }};"
        lines += [f"variable {_spelt(name)} {{", declaration, "}"]
    for child, parents in model.parents.items():
        given = f" | {', '.join(map(_spelt, parents))}" if parents else ""
        lines.append(f"probability ( {_spelt(child)}{given} ) {{")
        keys = itertools.product(*(states[parent] for parent in parents))
        for key, row in zip(keys, decimal_rows(model.table(child), normalised=False), strict=True):
            label = f"({', '.join(key)})" if parents else "table"
            lines.append(f"  {label} {', '.join(row)};")
        lines.append("}")
    return "\n".join(lines) + "\n"


class _Block(NamedTuple):
    """A `probability` block, kept until all variables are known."""

    head: re.Match[str]
    statements: list[re.Match[str]]


class _Reader:
    """`at` follows the part being read, so that any ValueError is reported with its line."""

    def __init__(self, text: str) -> None:
        self.text = _QUOTE_OR_COMMENT.sub(_masked, text) if '"' in text or "/" in text else text
        self.at = 0
        self.title = ""
        self.states: dict[str, Labels] = {}
        self.offsets: dict[str, int] = {}  # of a variable's table, or else of its declaration
        self.entries = Entries()
        self.default_entries = 0

    def network(self) -> BayesianNetwork:
        try:
            nodes = self._nodes(self._blocks())
        except FormatError:
            raise
        except ValueError as error:
            raise FormatError(str(error), line_at(self.text, self.at)) from None
        try:
            return BayesianNetwork(nodes, self.title)
        except ModelError as error:
            offset = self.offsets.get(str(error.variable), 0)
            raise FormatError(str(error), line_at(self.text, offset)) from None

    def _blocks(self) -> list[_Block]:
        blocks = []
        self._take(_SPACE)
        while self.at < len(self.text):
            if declaration := _VARIABLE.match(self.text, self.at):
                self._declare(*declaration.groups())
                self.at = declaration.end()
            elif head := self._take(_PROBABILITY):
                blocks.append(_Block(head, self._statements()))
            elif network := self._take(_NETWORK):
                self.title = "" if network[1].strip() == _UNNAMED else _name(network[1])
            else:
                forms = [
                    form for word, form in _FORMS.items() if self.text.startswith(word, self.at)
                ]
                raise self._expected(" or ".join(map(repr, forms or _FORMS)), bool(forms))
        if not self.states:
            raise FormatError(
                "the file declares no variables; is it cut off?", last_line(self.text)
            )
        return blocks

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def _statements(self) -> list[re.Match[str]]:
        statements = []
        while statement := self._take(_STATEMENT):
            if statement.lastindex:  # not a property
                statements.append(statement)
        if not self._take(_CLOSE):
            raise self._expected("'(STATES) NUMBERS;', 'table NUMBERS;' or '}'", True)
        return statements

    def _expected(self, form: str, in_block: bool) -> ValueError:
        rest = self.text[self.at :]
        if in_block and rest.count("}") < 1 + rest.startswith("variable"):
            return FormatError("the file ends inside a block; is it cut off?", last_line(self.text))
        return ValueError(f"expected {form}, found {unquote(' '.join(rest[:80].split()))!r}")

    def _declare(self, spelling: str, count: str, listed: str) -> None:
        if not spelling.strip():
            raise ValueError("a variable has no name")
        name = _name(spelling)
        if name in self.states:
            raise ValueError(f"the variable {name!r} is defined twice")
        states = _names(listed, int(count))
        if len(states) != int(count):
            raise ValueError(f"{name!r} declares {count} states and lists {len(states)}")
        self.states[name] = states_of(name, states)
        self.offsets[name] = self.at

    def _nodes(self, blocks: list[_Block]) -> list[Node]:
        variables = Labels(self.states)
        nodes = {}
        for head, statements in blocks:
            self.at = head.start()
            child, *parents = self._family(head[1], variables)
            if child in nodes:
                raise ValueError(f"{child!r} has a second table")
            self.offsets[child] = self.at
            try:
                table = self._table(
                    statements, [self.states[p] for p in parents], self.states[child]
                )
            except ValueError as error:
                raise ValueError(f"the table of {child!r}: {error}") from None
            nodes[child] = Node(child, self.states[child].names, table, parents)
        for name in self.states:
            if name not in nodes:
                self.at = self.offsets[name]
                raise ValueError(f"{name!r} has no table; is the file cut off?")
        return [nodes[name] for name in self.states]

    def _family(self, listed: str, variables: Labels) -> list[str]:
        """The child, then its parents. JavaBayes parts them by spaces alone."""
        family = []
        for part in listed.replace("|", ",").split(","):
            whole = '"' not in part and part.strip() in self.states
            for word in [part] if whole else part.split():
                family.append(variables.names[variables.position(_name(word))])
        if not 1 <= len(family) <= MAX_SCOPE:
            raise ValueError(f"a table has 1 to {MAX_SCOPE} variables, not {len(family)}")
        return family

    def _table(
        self, statements: list[re.Match[str]], parents: list[Labels], child: Labels
    ) -> Numbers:
        start, width = self.at, len(child.names)
        keys = itertools.product(*(parent.names for parent in parents))
        height = math.prod(len(parent.names) for parent in parents)
        # A shortcut for labels in their usual spelling, no larger than the block.
        usual = dict(zip(keys, range(height), strict=True)) if height <= len(statements) else {}
        rows: dict[int, list[Entry]] = {}
        whole: dict[str, list[Entry]] = {}
        for statement in statements:
            self.at = statement.start()
            label, keyword, numbers = statement.groups()
            values = list(map(self.entries.__getitem__, numbers.replace(",", " ").split()))
            needed = height * width if keyword == "table" else width
            if len(values) != needed:
                what = keyword or f"({unquote(label)})"
                raise ValueError(f"'{what}' needs {needed} entries, and has {len(values)}")
            if keyword:
                if keyword in whole:
                    raise ValueError(f"'{keyword}' is given twice")
                whole[keyword] = values
                continue
            row = None if '"' in label else usual.get(tuple(label.split(", ")))
            if row is None:
                row = _row_number(label, parents)
            if row in rows:
                raise ValueError(f"the row ({unquote(label)}) is given twice")
            rows[row] = values

        self.at = start
        if "table" in whole:
            if rows:
                raise ValueError("it has both a 'table' and rows")
            return np.array(whole["table"]).reshape(width, height).T  # the child changes slowest
        if len(rows) < height:
            if "default" not in whole:
                missing = _first_missing(rows, parents)
                raise ValueError(f"the row ({missing}) is missing" if parents else "it is empty")
            self.default_entries += (height - len(rows)) * width
            if self.default_entries > MAX_DEFAULT_ENTRIES:
                limit = f"the limit of {MAX_DEFAULT_ENTRIES:,} entries"
                raise ValueError(f"'default' rows would fill in more than {limit}")
        return np.array(list(map(rows.get, range(height), itertools.repeat(whole.get("default")))))


def _row_number(label: str, parents: Sequence[Labels]) -> int:
    states = _names(label, len(parents))
    if len(states) != len(parents):
        raise ValueError(f"the row ({unquote(label)}) should name {len(parents)} parent states")
    row = 0
    for parent, state in zip(parents, states, strict=True):
        row = row * len(parent.names) + parent.position(state)
    return row


def _first_missing(rows: dict[int, list[Entry]], parents: Sequence[Labels]) -> str:
    keys = itertools.product(*(parent.names for parent in parents))
    return next(", ".join(key) for row, key in enumerate(keys) if row not in rows)


def _masked(match: re.Match[str]) -> str:
    """A comment as a space, and a quoted name as one word, on as many lines as before."""
    found = match[0]
    if found in ('"', "/*"):
        raise FormatError(f"this {found} is never closed", line_at(match.string, match.start()))
    word = ' "' + quote(found[1:-1], safe="") + '" ' if found[0] == '"' else " "
    return word + "\n" * found.count("\n")


def _names(listed: str, count: int) -> list[str]:
    """Names parted by commas or spaces. Between commas, a name may hold spaces without quotes."""
    words = listed.replace(",", " ").split()
    if len(words) > count and '"' not in listed and listed.count(",") == count - 1:
        words = listed.split(",")
    return list(map(_name, words))


def _name(word: str) -> str:
    """Quoted names take JSON's escapes. Other tools know none, so other backslashes are kept."""
    word = word.strip()
    if not (word.startswith('"') and word.endswith('"')):
        return word
    quoted = unquote(word)
    try:
        return str(json.loads(quoted, strict=False))
    except ValueError:
        return quoted[1:-1]


def _spelt(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else json.dumps(name, ensure_ascii=False)
