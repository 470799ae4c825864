"""The Bayesian Interchange Format, as JavaBayes, bnlearn, aGrUM and pgmpy write it.

One pass blanks the comments and percent-encodes what stands in quotes. After it every bracket,
comma and semicolon is syntax, so that one pattern takes a whole declaration or row. Patterns match
at a given offset, and each open-ended part stops at a delimiter, which keeps reading linear.
"""

import functools
import itertools
import json
import math
import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote, unquote

from bayesat.models.formats.decimals import EntryError, decimal_rows
from bayesat.models.formats.declared import Declarations
from bayesat.models.formats.spelling import check_expansion, writable
from bayesat.models.formats.text import MAX_BYTES, FormatError, last_line, line_at
from bayesat.models.labels import Labels
from bayesat.models.model import MAX_SCOPE, Model
from bayesat.models.network import BayesianNetwork

MAX_DEFAULT_ENTRIES = 10_000_000  # what all `default` rows of a file may fill in

_UNNAMED = "unknown"
_BARE_NAME = re.compile(r"(?:[\w.+<>=-]|/(?!/))+")
_QUOTE_OR_COMMENT = re.compile(
    r'"(?:[^"\\]*(?:\\.[^"\\]*)*")?|/(?<!:/)/[^\n]*|/\*(?:.*?\*/)?', re.S
)

_PROPERTIES = r"(?:property\b[^;]*;\s*)*"
_NETWORK = re.compile(rf"network\b([^{{}};]*)\{{\s*{_PROPERTIES}\}}\s*")
_VARIABLE = re.compile(
    rf"variable\b([^{{}};]*)\{{\s*{_PROPERTIES}"
    r"type\s+discrete\s*\[\s*([0-9]{1,18})\s*\]\s*\{([^{};]*)\}\s*(?:;\s*)?"
    rf"{_PROPERTIES}\}}\s*"
)
_PROBABILITY = re.compile(rf"probability\s*\(([^(){{}};]*)\)\s*\{{\s*{_PROPERTIES}")
_STATEMENT = re.compile(  # it matches anywhere: with nothing, if there is no statement
    rf"(?:\(([^(){{}};]*)\)|(table|default)\b)([^(){{}};]*);\s*{_PROPERTIES}|(\}}\s*)|"
)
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
    names = {name: _spelt(name) for name in model.variables}
    spelt = {states: list(map(_spelt, states)) for states in set(model.variables.values())}
    states = {name: spelt[labels] for name, labels in model.variables.items()}
    lines = [f"network {title} {{\n}}"]
    for name, labels in states.items():
        declaration = f"type discrete [ {len(labels)} ] {{ {', '.join(labels)} }};"
        lines.append(f"variable {names[name]} {{\n  {declaration}\n}}")
    for child, parents in model.parents.items():
        rows = decimal_rows(model.table(child), ", ")
        if parents:
            given = ", ".join([names[parent] for parent in parents])
            keys = _row_labels([states[parent] for parent in parents])
            body = ";\n  (".join(map(") ".join, zip(keys, rows, strict=True)))
            lines.append(f"probability ( {names[child]} | {given} ) {{\n  ({body};\n}}")
        else:
            lines.append(f"probability ( {names[child]} ) {{\n  table {rows[0]};\n}}")
    return "\n".join([*lines, ""])


class _Reader:
    """`at` follows the part being read, so that any ValueError is reported with its line."""

    def __init__(self, text: str) -> None:
        self.text = _QUOTE_OR_COMMENT.sub(_masked, text) if '"' in text or "/" in text else text
        self.at = len(self.text) - len(self.text.lstrip())
        self.title = ""
        self.nodes = Declarations(functools.partial(line_at, self.text), needs_names=False)
        self.states = self.nodes.states
        self.blocks: list[tuple[re.Match[str], list[re.Match[str]]]] = []  # heads and statements
        self.filled_entries = self.filled_bytes = 0

    def network(self) -> BayesianNetwork:
        try:
            self._take_blocks()
            for head, statements in self.blocks:
                self._add_table(head, statements)
        except FormatError:
            raise
        except ValueError as error:
            raise FormatError(str(error), line_at(self.text, self.at)) from None
        try:
            return self.nodes.network(self.title)
        except EntryError as error:
            for statement in itertools.chain.from_iterable(own for _, own in self.blocks):
                if error.word in _words(statement[3]):
                    raise self.nodes.error(error, statement.start()) from None
            raise

    def _take_blocks(self) -> None:
        while self.at < len(self.text):
            if head := _PROBABILITY.match(self.text, self.at):
                self.blocks.append((head, self._statements(head.end())))
            elif declaration := _VARIABLE.match(self.text, self.at):
                self._declare(*declaration.groups())
                self.at = declaration.end()
            elif network := _NETWORK.match(self.text, self.at):
                self.title = "" if network[1].strip() == _UNNAMED else _name(network[1])
                self.at = network.end()
            else:
                forms = [
                    form for word, form in _FORMS.items() if self.text.startswith(word, self.at)
                ]
                raise self._expected(" or ".join(map(repr, forms or _FORMS)), bool(forms))
        if not self.states:
            raise FormatError(
                "the file declares no variables; is it cut off?", last_line(self.text)
            )

    def _statements(self, start: int) -> list[re.Match[str]]:
        statements = []
        for found in _STATEMENT.finditer(self.text, start):
            if found.lastindex != 3:
                break
            statements.append(found)
        self.at = found.end()
        if not found[4]:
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
        states = _names(listed, int(count))
        if len(states) != int(count):
            raise ValueError(f"{name!r} declares {count} states and lists {len(states)}")
        self.nodes.declare(name, states, self.at)

    def _add_table(self, head: re.Match[str], statements: list[re.Match[str]]) -> None:
        self.at = head.start()
        child, *parents = self._family(head[1])
        try:
            entries = self._entries(statements, parents, len(self.states[child]))
        except ValueError as error:
            raise ValueError(f"the table of {child!r}: {error}") from None
        self.nodes.add_text([*parents, child], entries, head.start())

    def _family(self, listed: str) -> list[str]:
        """The child, then its parents. JavaBayes parts them by spaces alone."""
        family = []
        for part in listed.replace("|", ",").split(","):
            if '"' not in part and (whole := part.strip()) in self.states:
                family.append(whole)
            else:
                variables = self._variables
                family += [variables.names[variables.position(_name(w))] for w in part.split()]
        if not 1 <= len(family) <= MAX_SCOPE:
            raise ValueError(f"a table has 1 to {MAX_SCOPE} variables, not {len(family)}")
        return family

    @functools.cached_property
    def _variables(self) -> Labels:
        return Labels(self.states)

    @functools.cached_property
    def _labels(self) -> dict[str, Labels]:
        return {name: Labels(states, name) for name, states in self.states.items()}

    def _entries(self, statements: list[re.Match[str]], parents: list[str], width: int) -> str:
        """The table's numbers, with the child changing fastest."""
        domains = [self.states[parent] for parent in parents]
        height = math.prod(map(len, domains))
        # A shortcut for labels in their usual spelling, no larger than the block.
        labels = _row_labels(domains) if height <= len(statements) else ()
        usual = dict(zip(labels, itertools.count()))
        rows: dict[int, str] = {}
        whole: dict[str, list[str]] = {}
        try:
            for statement in statements:
                label, keyword, numbers, _ = statement.groups()
                words = _words(numbers)
                if len(words) != (needed := height * width if keyword == "table" else width):
                    what = keyword or f"({unquote(label)})"
                    raise ValueError(f"'{what}' needs {needed} entries, and has {len(words)}")
                if keyword:
                    if whole.setdefault(keyword, words) is not words:
                        raise ValueError(f"'{keyword}' is given twice")
                    continue
                if (row := usual.get(label)) is None or '"' in label:
                    row = _row_number(label, [self._labels[parent] for parent in parents])
                if row in rows:
                    raise ValueError(f"the row ({unquote(label)}) is given twice")
                rows[row] = " ".join(words)
        except ValueError:
            self.at = statement.start()
            raise

        if "table" in whole:  # the child changes slowest
            if rows:
                raise ValueError("it has both a 'table' and rows")
            return " ".join([" ".join(whole["table"][row::height]) for row in range(height)])
        default = " ".join(whole.get("default", ()))
        if len(rows) < height:
            if not default:
                missing = next(k for row, k in enumerate(_row_labels(domains)) if row not in rows)
                raise ValueError(f"the row ({missing}) is missing" if parents else "it is empty")
            self._count_default(height - len(rows), width, len(default))
        return " ".join(map(rows.get, range(height), itertools.repeat(default)))

    def _count_default(self, rows: int, width: int, length: int) -> None:
        self.filled_entries += rows * width
        self.filled_bytes += rows * length
        if self.filled_entries > MAX_DEFAULT_ENTRIES or self.filled_bytes > MAX_BYTES:
            limit = f"{MAX_DEFAULT_ENTRIES:,} entries or {MAX_BYTES >> 20} MiB"
            raise ValueError(f"'default' rows would fill in more than the limit of {limit}")


def _row_labels(domains: Sequence[Sequence[str]]) -> Iterator[str]:
    return map(", ".join, itertools.product(*domains))


def _row_number(label: str, parents: Sequence[Labels]) -> int:
    states = _names(label, len(parents))
    if len(states) != len(parents):
        raise ValueError(f"the row ({unquote(label)}) should name {len(parents)} parent states")
    row = 0
    for parent, state in zip(parents, states, strict=True):
        row = row * len(parent.names) + parent.position(state)
    return row


def _words(listed: str) -> list[str]:
    return listed.replace(",", " ").split()


def _masked(match: re.Match[str]) -> str:
    """A comment as a space, and a quoted name as one word, on as many lines as before."""
    found = match[0]
    if found in ('"', "/*"):
        raise FormatError(f"this {found} is never closed", line_at(match.string, match.start()))
    word = ' "' + quote(found[1:-1], safe="") + '" ' if found[0] == '"' else " "
    return word + "\n" * found.count("\n")


def _names(listed: str, count: int) -> list[str]:
    """Names parted by commas or spaces. Between commas, a name may hold spaces without quotes."""
    words = _words(listed)
    if '"' in listed:
        return list(map(_name, words))
    if len(words) > count and listed.count(",") == count - 1:
        return list(map(str.strip, listed.split(",")))
    return words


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
