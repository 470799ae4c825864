"""The numbers of a UAI file, which are parted by white space alone.

A scope or a count in its usual spelling is taken at a glance. Any other is taken word by word,
which finds the word at fault if there is one.
"""

import bisect
import itertools
import re

import numpy as np

from bayesat.models.arrays import Floats, Ints, starts
from bayesat.models.formats.decimals import EntryError, nearest_doubles, tables_at
from bayesat.models.formats.text import FormatError, last_line, line_at
from bayesat.models.graph import FactorGraph
from bayesat.models.model import MAX_SCOPE

_ARITIES = {str(arity): arity for arity in range(MAX_SCOPE + 1)}


class Tokens:
    """The words of a file, taken in order. Lines are only counted for an error."""

    def __init__(self, text: str) -> None:
        self.text = re.sub(r"#.*", "", text) if "#" in text else text
        self.words = self.text.split()
        self.taken = 0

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

    def distinct(self, count: range, variable_count: int) -> list[int]:
        variables: dict[int, None] = {}
        for _ in count:
            variable = self.integer("a variable", 0, variable_count)
            if variable in variables:
                raise self.error(f"variable {variable} is listed twice")
            variables[variable] = None
        return list(variables)

    def sizes(self) -> list[int]:
        """Each variable's number of states."""
        count, known = self.count("variables"), {}
        listed = self.words[self.taken : self.taken + len(count)]
        for word in listed:
            if word not in known:
                known[word] = self.integer("a number of states", 1)
            else:
                self.taken += 1
        return list(map(known.__getitem__, listed))

    def tables(self, sizes: list[int]) -> tuple[FactorGraph, dict[int, str]]:
        """All scopes and then all entries, with the text of each table that may be rounded."""
        scopes = self._scopes(len(sizes))
        words, texts, ends = self.words, [], [0]
        first = self.taken
        try:
            for scope in scopes:
                size, start = 1, self.taken + 1
                for variable in scope:
                    size *= sizes[variable]
                is_plain = start + size <= len(words) and words[start - 1] == str(size)
                if not is_plain and (given := len(self.count("table entries"))) != size:
                    raise self.error(f"this table's scope needs {size} entries, not {given}")
                texts.append(" ".join(words[start : start + size]))
                ends.append(ends[-1] + size)
                self.taken = start + size
        except FormatError:
            self._doubles(texts, first, ends)  # entries that run together put the counts out
            raise
        weights, rounded = self._doubles(texts, first, ends)
        graph = FactorGraph(
            np.array(sizes, np.int64),
            starts(list(map(len, scopes))),
            np.fromiter(itertools.chain.from_iterable(scopes), np.int64),
            np.array(ends, np.int64),
            weights,
        )
        return graph, {table: texts[table] for table in tables_at(rounded, graph.table_start)}

    def _doubles(self, texts: list[str], first: int, ends: list[int]) -> tuple[Floats, Ints]:
        try:
            return nearest_doubles(" ".join(texts))
        except EntryError as error:
            counts = bisect.bisect(ends, error.position)
            self.taken = first + counts + error.position + 1
            raise self.error(str(error)) from None

    def _scopes(self, variable_count: int) -> list[list[int]]:
        words, scopes = self.words, []
        number = {str(variable): variable for variable in range(variable_count)}.__getitem__
        for _ in self.count("tables"):
            at = self.taken
            try:
                arity = _ARITIES[words[at]]
                scope = list(map(number, words[at + 1 : at + 1 + arity]))
                self.taken += 1 + arity
            except LookupError:
                arity, scope = 1, []
            if len(set(scope)) < arity:
                self.taken = at
                arity = self.integer("the size of a scope", 0, MAX_SCOPE + 1)
                scope = self.distinct(range(arity), variable_count)
            scopes.append(scope)
        return scopes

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
