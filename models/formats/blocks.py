"""The syntax that Hugin and Netica share: `HEAD { KEY = VALUE; ... }`, nested.

One pass blanks the comments and sets the strings aside, each leaving its number behind a quote.
After it every brace and semicolon is syntax, and a value is its words, however they are bracketed.
"""

import itertools
import re
from dataclasses import dataclass

from bayesat.models.formats.text import FormatError, last_line, line_at

_STRING = r'"(?:[^"\\]*(?:\\.[^"\\]*)*")?'
_ESCAPE = re.compile(r"\\(?:\n\s*|(.))", re.S)  # Netica breaks long strings with a backslash
_DELIMITER = re.compile(r"([{};])")


@dataclass(slots=True)
class Block:
    head: list[str]
    number: int  # of the statement that opens it
    values: dict[str, str]
    blocks: list["Block"]


class Source:
    """`blocks` are the outermost ones. `comment` is a pattern."""

    def __init__(self, text: str, comment: str) -> None:
        self._strings: list[str] = []
        text = re.sub(f"{_STRING}|{comment}", self._masked, text, flags=re.S)
        *self._parts, rest = _DELIMITER.split(text)
        path = [Block([], 0, {}, [])]
        for number, delimiter in enumerate(self._parts[1::2]):
            statement = self._parts[2 * number]
            if delimiter == "{":
                block = Block(self._words(statement.replace("|", " | ")), number, {}, [])
                path[-1].blocks.append(block)
                path.append(block)
                continue
            key, equals, value = statement.partition("=")
            if equals and delimiter == ";" and len(keys := key.split()) == 1:
                path[-1].values[keys[0]] = value
            elif statement.strip():
                found = " ".join(map(self._shown, statement.split(maxsplit=20)[:20]))[:60]
                raise FormatError(f"expected 'KEY = VALUE;', found {found!r}", self._line(number))
            elif delimiter == "}":
                path.pop()
                if not path:
                    raise FormatError("this } closes nothing", self._line(number))
        if len(path) > 1 or rest.strip():
            raise FormatError("the file ends inside a block; is it cut off?", last_line(text))
        self.blocks = path[0].blocks

    def words(self, block: Block, key: str) -> list[str]:
        return self._words(block.values.get(key, ""))

    def numbers(self, block: Block, key: str) -> list[str]:
        """Words with no space in them, even where they are quoted."""
        return self.text(block, key).split() if '"' in block.values[key] else self.words(block, key)

    def text(self, block: Block, key: str) -> str:
        return " ".join(self._words(block.values[key])) if key in block.values else ""

    def line_of(self, block: Block) -> int:
        return self._line(block.number)

    def _line(self, number: int) -> int:
        text = "".join(self._parts[: 2 * number + 1])
        return line_at(text, len(text) - len(self._parts[2 * number].lstrip()))

    def _words(self, value: str) -> list[str]:
        words = value.replace("(", " ").replace(")", " ").replace(",", " ").split()
        if '"' in value:
            return [self._strings[int(word[1:])] if word[0] == '"' else word for word in words]
        return words

    def _shown(self, word: str) -> str:
        return f'"{self._strings[int(word[1:])]}"' if word[0] == '"' else word

    def _masked(self, match: re.Match[str]) -> str:
        """A comment as a space, and a string as one word, on as many lines as before."""
        found, word = match[0], " "
        if found in ('"', "/*"):
            raise FormatError(f"this {found} is never closed", line_at(match.string, match.start()))
        if found[0] == '"':
            word = f' "{len(self._strings)} '
            self._strings.append(_ESCAPE.sub(_meant, found[1:-1]) if "\\" in found else found[1:-1])
        return word + "\n" * found.count("\n")


def numbered_states(values: list[str], are_bounds: bool) -> list[str]:
    """Names for states that have only a number each, or an interval."""
    if are_bounds:
        return [f"{low} to {high}" for low, high in itertools.pairwise(values)]
    return values


def _meant(escape: re.Match[str]) -> str:
    return (escape[1] or "").replace("n", "\n")
