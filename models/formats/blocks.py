"""The syntax that Hugin and Netica share: `HEAD { KEY = VALUE; ... }`, nested.

One pass blanks the comments and hides the punctuation inside strings. After it every brace and
semicolon is syntax, and a value is its words, however they are bracketed.
"""

import itertools
import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from bayesat.models.formats.text import FormatError, last_line, line_at

_STRING = r'"(?:[^"\\]*(?:\\.[^"\\]*)*")?'
_HIDDEN = re.compile(r"[\s%{};=(),|]")
_ESCAPE = re.compile(r"\\(?:\n\s*|(.))", re.S)  # Netica breaks long strings with a backslash
_DELIMITER = re.compile(r"([{};])")


class Block(NamedTuple):
    head: list[str]
    line: int
    values: dict[str, str]
    blocks: list["Block"]

    def words(self, key: str) -> list[str]:
        value = self.values.get(key, "")
        return list(map(_unquoted, _words(value))) if '"' in value else _words(value)

    def text(self, key: str) -> str:
        return " ".join(self.words(key))


def parse(text: str, comment: str) -> list[Block]:
    """The outermost blocks. `comment` is a pattern."""
    text = re.sub(f"{_STRING}|{comment}", _masked, text, flags=re.S)
    *parts, rest = _DELIMITER.split(text)
    path, line = [Block([], 1, {}, [])], 1
    for part, delimiter in zip(parts[::2], parts[1::2], strict=True):
        statement = part.lstrip()
        line += part.count("\n")
        start = line - statement.count("\n")
        key, equals, value = statement.partition("=")
        if delimiter == "{":
            block = Block(_words(statement.replace("|", " | ")), start, {}, [])
            path[-1].blocks.append(block)
            path.append(block)
        elif delimiter == ";" and equals and len(key.split()) == 1:
            path[-1].values[key.strip()] = value
        elif statement:
            found = unquote(" ".join(statement[:60].split()))
            raise FormatError(f"expected 'KEY = VALUE;', found {found!r}", start)
        elif delimiter == "}":
            path.pop()
            if not path:
                raise FormatError("this } closes nothing", line)
    if len(path) > 1 or rest.strip():
        raise FormatError("the file ends inside a block; is it cut off?", last_line(text))
    return path[0].blocks


def numbered_states(values: list[str], are_bounds: bool) -> list[str]:
    """Names for states that have only a number each, or an interval."""
    if are_bounds:
        return [f"{low} to {high}" for low, high in itertools.pairwise(values)]
    return values


def _words(value: str) -> list[str]:
    return value.replace("(", " ").replace(")", " ").replace(",", " ").split()


def _masked(match: re.Match[str]) -> str:
    """A comment as a space, and a string as one word, on as many lines as before."""
    found, word = match[0], " "
    if found in ('"', "/*"):
        raise FormatError(f"this {found} is never closed", line_at(match.string, match.start()))
    if found[0] == '"':
        word = f" {_HIDDEN.sub(lambda sign: quote(sign[0]), found)} "
    return word + "\n" * found.count("\n")


def _unquoted(word: str) -> str:
    if word[0] != '"':
        return word
    return _ESCAPE.sub(lambda escape: (escape[1] or "").replace("n", "\n"), unquote(word[1:-1]))
