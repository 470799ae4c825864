"""Integer programs as OPB and as LP text, and the way from that text back to its rows.

Variable `v` of a program is called `x{v + 1}`, so that a Boolean of a formula keeps its number.
Every row is written as `>=` or `=`, the two relations that OPB knows.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from bayesat.encoders.structure_program import Row

_TERMS_PER_LINE = 8  # some readers of LP take 255 characters to a line
_ROW = re.compile(r"^((?:[+-]\d+ x\d+\s)+)(>?=) (-?\d+)", re.MULTILINE)


def clause_row(clause: Sequence[int]) -> Row:
    """At least one literal holds."""
    signs = [1 if literal < 0 else -1 for literal in clause]
    return Row([abs(literal) - 1 for literal in clause], signs, signs.count(1) - 1)


def unconditional(row: Row, largest: Sequence[int]) -> Row:
    """Without `when`, by the smallest big M that lets the row fail when that Boolean is off."""
    if row.when is None:
        return row
    terms = zip(row.variables, row.coefficients, strict=True)
    big = max(sum(largest[v] * factor for v, factor in terms if factor > 0) - row.most, 0)
    return Row([*row.variables, row.when], [*row.coefficients, big], row.most + big)


def opb_lines(
    count: int, costs: Iterable[tuple[int, int]], rows: Iterable[Row], row_count: int
) -> Iterator[str]:
    """Minimise the costs of `count` Booleans. Comments may follow the first line."""
    yield f"* #variable= {count} #constraint= {row_count}\n"
    yield f"min: {' '.join(f'{cost:+} x{v + 1}' for v, cost in costs) or '+0 x1'} ;\n"
    for row in rows:
        yield f"{' '.join(_terms(row))} {_relation(row)} ;\n"


def lp_lines(largest: Sequence[int], costs: Sequence[float], rows: Iterable[Row]) -> Iterator[str]:
    """The objective names every variable, which fixes the order of a solver's columns."""
    yield "Minimize\nobj:\n"
    yield from (f" {cost:+} x{v}\n" for v, cost in enumerate(costs, 1))
    yield "Subject To\n"
    for row in (unconditional(row, largest) for row in rows):
        terms = _terms(row)
        lines = (terms[at : at + _TERMS_PER_LINE] for at in range(0, len(terms), _TERMS_PER_LINE))
        yield "\n".join(map(" ".join, lines)) + f" {_relation(row)}\n"
    integers = [(v, most) for v, most in enumerate(largest, 1) if most != 1]
    if integers:
        yield "Bounds\n"
        yield from (f"0 <= x{v} <= {most}\n" for v, most in integers)
        yield "General\n"
        yield from (f"x{v}\n" for v, _ in integers)
    yield "Binary\n"
    yield from (f"x{v}\n" for v, most in enumerate(largest, 1) if most == 1)
    yield "End\n"


def rows_in(text: str) -> Iterator[Row]:
    """The rows of an OPB or LP file that this module wrote."""
    for terms, relation, least in map(re.Match.groups, _ROW.finditer(text)):
        words = terms.split()
        variables = [int(word[1:]) - 1 for word in words[1::2]]
        yield Row(variables, [-int(word) for word in words[::2]], -int(least), relation == "=")


def _terms(row: Row) -> list[str]:
    terms = zip(row.variables, row.coefficients, strict=True)
    return [f"{-factor:+} x{v + 1}" for v, factor in terms] or ["+0 x1"]


def _relation(row: Row) -> str:
    return f"{'=' if row.is_equation else '>='} {-row.most}"
