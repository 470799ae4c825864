"""Local scores in Jaakkola's format, which GOBNILP and blip read and write.

The number of variables comes first. Each variable has a line `name count` and then `count` lines
`score size parent ...`. A word that starts with `#` begins a comment. Where a name is not a single
word, we number the variables and keep their names in a comment. Another marks pruned scores.
"""

import json
import math
import re
from collections.abc import Iterator
from itertools import islice, pairwise

from bayesat.models.formats import FilePath, opened
from bayesat.models.formats.text import FormatError, line_at, read_text, write_text
from bayesat.models.learning.local_scores import LocalScores, PrunedScores

_FORMATS = dict.fromkeys([".jkl", ".scores"])
_COMMENT = re.compile(r"#(?<!\S#).*")
_NAMES = "# bayesat names: "
_PRUNED = "# bayesat pruned"

_Line = tuple[int, str]


def read_jkl(path: FilePath) -> LocalScores:
    with opened(path, "a score", _FORMATS) as (file, _):
        return _parse(read_text(file))


def save_scores(scores: LocalScores, path: FilePath) -> None:
    with opened(path, "a score", _FORMATS) as (file, _):
        write_text(file, jkl_text(scores))


def jkl_text(scores: LocalScores) -> str:
    words, lines = list(scores.names), [str(len(scores.names))]
    if not all(n.isprintable() and n.split() == [n] and n[0] != "#" for n in words):
        lines.append(_NAMES + json.dumps(words))
        words = list(map(str, range(len(words))))
    parents = [words[parent] for parent in scores.parent_variables.tolist()]
    runs = pairwise(scores.parent_start.tolist())
    families = [
        " ".join([repr(score), str(stop - start), *parents[start:stop]])
        for score, (start, stop) in zip(scores.scores.tolist(), runs, strict=True)
    ]
    for word, (start, stop) in zip(words, pairwise(scores.family_start.tolist()), strict=True):
        lines += [f"{word} {stop - start}", *families[start:stop]]
    lines += [_PRUNED] * isinstance(scores, PrunedScores)
    return "\n".join(lines) + "\n"


def _parse(text: str) -> LocalScores:
    numbered = enumerate(map(str.strip, _COMMENT.sub("", text).split("\n")), 1)
    blocks = _blocks(line for line in numbered if line[1])
    positions = {name: position for position, name in enumerate(blocks)}
    tables = [_table(child, lines, positions) for child, lines in blocks.items()]
    scores = LocalScores.pack(_names(text, list(blocks)), tables)
    return PrunedScores(*scores) if f"\n{_PRUNED}" in text else scores


def _blocks(lines: Iterator[_Line]) -> dict[str, list[_Line]]:
    """The lines of each variable's parent sets."""
    number, line = next(lines, (1, ""))
    if not _is_count(line):
        raise _unexpected("the number of variables", number, line)
    declared = int(line)
    blocks: dict[str, list[_Line]] = {}
    for number, line in lines:
        words = line.split()
        if len(blocks) == declared:
            raise _unexpected(f"the end of the file after {declared} variables", number, line)
        if len(words) != 2 or not _is_count(words[1]):
            raise _unexpected("a variable and its number of parent sets", number, line)
        name, count = words[0], int(words[1])
        if name in blocks:
            raise FormatError(f"the variable {name!r} is defined twice", number)
        blocks[name] = list(islice(lines, count))
        if (found := len(blocks[name])) < count:
            cause = f"the file ends after {found} of the {count} parent sets of {name!r}"
            raise FormatError(cause, number)
    if len(blocks) < declared:
        raise FormatError(f"the file ends after {len(blocks)} of {declared} variables", number)
    return blocks


def _table(
    child: str, lines: list[_Line], positions: dict[str, int]
) -> dict[tuple[int, ...], float]:
    table: dict[tuple[int, ...], float] = {}
    for number, line in lines:
        words = line.split()
        try:
            score, size = float(words[0]), int(words[1])
            parents = tuple(sorted({positions[word] for word in words[2:]}))
        except (ValueError, IndexError):
            raise _unexpected(
                "a score, a number of parents and the parents", number, line
            ) from None
        except KeyError as error:
            raise FormatError(f"the parent {error} is not a variable of the file", number) from None
        if size != len(words) - 2:
            cause = f"{child!r} is said to have {size} parents, but {len(words) - 2} are listed"
            raise FormatError(cause, number)
        if not math.isfinite(score):
            raise FormatError(f"the score {words[0]} is not a finite number", number)
        if len(parents) < size:
            raise FormatError(f"a parent of {child!r} is listed twice", number)
        if positions[child] in parents:
            raise FormatError(f"{child!r} is listed as its own parent", number)
        if parents in table:
            raise FormatError(f"this parent set of {child!r} is listed twice", number)
        table[parents] = score
    return table


def _names(text: str, words: list[str]) -> list[str]:
    """What the variables that the file calls `words` are named."""
    comment = re.search(f"{_NAMES}(.*)", text)
    if comment is None:
        return words
    try:
        listed = {str(number): name for number, name in enumerate(json.loads(comment[1]))}
        names = [str(listed[word]) for word in words]
        if len(set(names)) == len(listed):
            return names
    except (ValueError, TypeError, KeyError, RecursionError):
        pass
    cause = "this comment does not give each numbered variable a name of its own"
    raise FormatError(cause, line_at(text, comment.start()))


def _is_count(word: str) -> bool:
    return word.isdecimal() and len(word) < 19


def _unexpected(expected: str, number: int, line: str) -> FormatError:
    found = repr(line[:60]) if line else "nothing"
    return FormatError(f"expected {expected}, but found {found}", number)
