"""DIMACS CNF: plain, quantified, or weighted as by the Counting Competition, Cachet or miniC2D."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bayesat.models.clauses import clause_graph
from bayesat.models.entries import SMALLEST, Entry, as_entries, as_entry, as_fraction
from bayesat.models.field import MarkovRandomField
from bayesat.models.formats.decimals import Entries
from bayesat.models.formats.text import FormatError, last_line
from bayesat.models.labels import states_of_each
from bayesat.models.model import Model

MAX_SPARE_VARIABLES = 1_000_000  # a variable in no clause costs the file nothing

_HEADER = "the header 'p cnf VARIABLES CLAUSES'"
_NOT_FOR_COUNTING = "this is a MaxSAT file, whose weights are on clauses; a model has " + _HEADER
# Other comments that happen to open with "ind" or "weights" go on in words.
_ANNOTATION = re.compile(r"c\s+(p\s+weight\b|p\s+show\b|(?:ind|weights)(?=\s+[-+.\d]))|w\b")


class Clauses(NamedTuple):
    variable_count: int
    clauses: list[list[int]]
    prefix: dict[int, str]
    """Each quantified variable, outermost first, with "a" (for all) or "e" (exists)."""


def read(text: str) -> Model:
    lines = _lines(text)
    formula = _Formula(*_header(lines, len(text)))
    formula.take_all(lines, last_line(text))
    return formula.field()


def read_clauses(
    text: str, check_size: Callable[[int], None], *, quantified: bool = False
) -> Clauses:
    """A formula without weights. `check_size` sees the header's larger number, and may raise."""
    lines = _lines(text)
    formula = (_Quantified if quantified else _Unweighted)(*_header(lines, len(text)))
    check_size(max(formula.variable_count, formula.clause_count))
    formula.take_all(lines, last_line(text))
    return Clauses(formula.variable_count, list(formula.clauses()), formula.prefix)


def _lines(text: str) -> list[str]:
    return re.split(r"(?m)^[ \t]*%", text, maxsplit=1)[0].split("\n")  # SATLIB's trailer


def _header(lines: list[str], size: int) -> tuple[int, int, int]:
    """The numbers of variables and of clauses, and the line that gives them."""
    for number, line in enumerate(lines, 1):
        words = line.split()
        if not words or words[0][0] == "c":
            continue
        if words[:2] == ["p", "wcnf"] or words[0] == "h":
            raise FormatError(_NOT_FOR_COUNTING, number)
        if words[:2] != ["p", "cnf"] or not re.fullmatch(r"\d{1,18} \d{1,18}", " ".join(words[2:])):
            is_maxsat = any(later.startswith("h ") for later in lines)
            cause = f"expected {_HEADER}, found {line.strip()[:40]!r}"
            raise FormatError(_NOT_FOR_COUNTING if is_maxsat else cause, number)
        variables, clauses = int(words[2]), int(words[3])
        if variables > size + MAX_SPARE_VARIABLES:
            cause = f"{variables:,} variables are more than a file of this size can describe"
            raise FormatError(cause, number)
        return variables, clauses, number
    raise FormatError(f"the file ends before {_HEADER}", last_line("\n".join(lines)))


class _Formula:
    """What the lines so far have said. A fault in the line at hand raises ValueError."""

    def __init__(self, variable_count: int, clause_count: int, header_line: int) -> None:
        self.variable_count, self.clause_count = variable_count, clause_count
        self.header_line = header_line
        self.literals: list[int] = []  # all clauses, each with its closing 0
        self.closed = 0
        self.entries = Entries()
        self.weights: dict[int, tuple[Entry, int]] = {}  # by literal, with the line
        self.dialect = ""
        self.listed = self.listed_line = 0  # miniC2D's weights
        self.shown: set[int] = set()
        self.shown_line = 0
        self.prefix: dict[int, str] = {}

    def take_all(self, lines: list[str], end: int) -> None:
        for number, line in enumerate(lines, 1):
            try:
                self.take(line.strip(), number)
            except ValueError as error:
                raise FormatError(str(error), number) from None
        self.check_complete(end)

    def take(self, line: str, number: int) -> None:
        if not line or number == self.header_line:
            return
        if line[0] not in "cw":
            literals = self._literals(line.split())
            self.literals += literals
            self.closed += literals.count(0)
            if self.closed > self.clause_count:
                raise ValueError(f"there are more clauses than the header's {self.clause_count}")
        elif annotation := _ANNOTATION.match(line):
            keyword, words = annotation[0].split()[-1], line[annotation.end() :].split()
            if keyword in ("show", "ind"):
                self.shown.update(map(abs, self._literals(words)))
                self.shown_line = self.shown_line or number
            else:
                self._take_weights(keyword, words, number)
        elif line[0] == "w":
            raise ValueError(f"expected a literal, found {line[:40]!r}")

    def check_complete(self, end: int) -> None:
        if self.literals and self.literals[-1]:
            raise FormatError("the last clause does not end in 0; is the file cut off?", end)
        if self.closed < self.clause_count:
            cause = f"the file ends after {self.closed} of {self.clause_count} clauses"
            raise FormatError(f"{cause}; is it cut off?", end)
        if self.listed and self.listed < 2 * self.variable_count:
            cause = f"'c weights' needs {2 * self.variable_count} numbers, and has {self.listed}"
            raise FormatError(cause, self.listed_line)
        if self.shown_line and len(self.shown - {0}) < self.variable_count:
            cause = f"the projection keeps {len(self.shown - {0})} of {self.variable_count}"
            advice = "projected counts are not supported; delete it to count over all variables"
            raise FormatError(f"{cause} variables, and {advice}", self.shown_line)

    def field(self) -> Model:
        count = self.variable_count
        graph = clause_graph(count, self.clauses())
        pairs = np.ones((graph.variable_count, 2))
        pairs[:count] = 0.5 if self.dialect == "w" else 1
        exact = {}
        for variable in set(map(abs, self.weights)):
            pair = self._weight(-variable), self._weight(variable)
            pairs[variable - 1] = pair
            if Fraction in map(type, pair):
                exact[variable - 1] = as_entries(pair)
                if (pairs[variable - 1] == 1).all():  # only by rounding: it still needs its table
                    pairs[variable - 1, 0] = np.nextafter(1, 0)
        factor_of = graph.factor_count - 1 + (pairs != 1).any(axis=1).cumsum()
        tables = {int(factor_of[variable]): table for variable, table in exact.items()}

        hidden = graph.variable_count - count
        names = [*map(str, range(1, count + 1)), *(f"or{link + 1}" for link in range(hidden))]
        states = states_of_each(names, [("False", "True")] * len(names))
        written = graph.with_unary(pairs.ravel())
        return MarkovRandomField.packed(states, written, tables, hidden=hidden)

    def clauses(self) -> Iterator[list[int]]:
        begin = 0
        for _ in range(self.closed):
            end = self.literals.index(0, begin)
            yield self.literals[begin:end]
            begin = end + 1

    def _literals(self, words: list[str]) -> list[int]:
        literals: list[int] = []
        try:
            literals.extend(map(int, words))
        except ValueError:
            raise ValueError(f"expected a literal, found {words[len(literals)][:40]!r}") from None
        if literals and max(map(abs, literals)) > self.variable_count:
            literal = str(max(literals, key=abs))[:40]
            cause = f"is past the header's {self.variable_count} variables"
            raise ValueError(f"the literal {literal} {cause}")
        return literals

    def _take_weights(self, dialect: str, words: list[str], line: int) -> None:
        if self.dialect not in ("", dialect):
            raise ValueError("earlier lines give weights in another dialect; keep only one")
        self.dialect = dialect
        if dialect == "weights":
            if self.listed + len(words) > 2 * self.variable_count:
                raise ValueError(f"'c weights' has more than {2 * self.variable_count} numbers")
            for place, word in enumerate(words, self.listed):
                self._set((place // 2 + 1) * (-1) ** place, word, line)
            self.listed, self.listed_line = self.listed + len(words), line
        elif dialect == "weight":
            if len(words) < 2 or words[2:] != ["0"] or not self._literals(words[:1])[0]:
                raise ValueError("expected 'c p weight LITERAL WEIGHT 0'")
            self._set(int(words[0]), words[1], line)
        elif len(words) != 2 or self._literals(words[:1])[0] <= 0:
            raise ValueError("expected 'w VARIABLE WEIGHT', or 'c p weight LITERAL WEIGHT 0'")
        elif re.fullmatch(r"-1(\.0*)?", words[1]):
            self._set(int(words[0]), "1", line)
            self._set(-int(words[0]), "1", line)
        else:
            self._set(int(words[0]), words[1], line)
            self._set(-int(words[0]), str(self._weight(-int(words[0]))), line)

    def _set(self, literal: int, word: str, line: int) -> None:
        weight = self.entries[word]
        if 0 < weight < SMALLEST:
            raise ValueError(f"the weight {word} is below {SMALLEST:.2g}, where digits are lost")
        if self.weights.setdefault(literal, (weight, line))[0] != weight:
            raise ValueError(f"line {self.weights[literal][1]} gave {literal} another weight")

    def _weight(self, literal: int) -> Entry:
        """As given, or else 1 minus that of the opposite literal."""
        if literal in self.weights:
            return self.weights[literal][0]
        opposite, line = self.weights[-literal]
        rest = 1 - as_fraction(opposite)
        if rest and rest < SMALLEST:
            fault = "negative" if rest < 0 else f"below {SMALLEST:.2g}"
            cause = f"the literal {literal} weighs 1 minus the weight of {-literal}"
            raise FormatError(f"{cause}, which is {fault}", line)
        return as_entry(rest)


class _Unweighted(_Formula):
    def _take_weights(self, dialect: str, words: list[str], line: int) -> None:
        raise ValueError("a reduction takes a formula without weights")


class _Quantified(_Unweighted):
    """QDIMACS: lines such as 'a 1 2 0' and 'e 3 0' come between the header and the clauses."""

    def take(self, line: str, number: int) -> None:
        if line.split(maxsplit=1)[:1] not in (["a"], ["e"]):
            super().take(line, number)
            return
        if self.literals:
            raise ValueError("a quantifier follows a clause; all quantifiers come first")
        variables = self._literals(line.split()[1:])
        if not variables or variables.pop():
            raise ValueError("the list of quantified variables does not end in 0")
        for variable in variables:
            if variable <= 0:
                raise ValueError(f"a quantifier takes variables from 1 up, not {variable}")
            if variable in self.prefix:
                raise ValueError(f"the variable {variable} is quantified twice")
            self.prefix[variable] = line[0]
