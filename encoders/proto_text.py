"""CP-SAT models in protobuf's text format, and the way from that text back to its rows."""

import json
import re
from collections.abc import Iterator, Sequence

from bayesat.encoders.structure_program import Row, StructureProgram
from bayesat.models.errors import LimitExceeded

_CONSTRAINT = re.compile(r"^constraints\{(?:enforcement_literal:(\d+) )?(\w+)\{(.*)\}\}", re.M)


def program_lines(program: StructureProgram) -> Iterator[str]:
    """The variables and constraints, without an objective."""
    for largest in program.largest:
        yield f"variables{{domain:[0,{largest}]}}\n"
    for row in program.rows:
        when = "" if row.when is None else f"enforcement_literal:{row.when} "
        yield f"constraints{{{when}{_constraint(row, program.largest)}}}\n"


def objective_line(costs: Sequence[int]) -> str:
    """Minimise the sum of these costs of the first variables."""
    if sum(map(abs, costs)) >= 2**62:
        raise LimitExceeded("the costs would add up to 2^62 or more, which CP-SAT does not allow")
    priced = [variable for variable, cost in enumerate(costs) if cost]
    return f"objective{{vars:{priced} coeffs:{[int(costs[v]) for v in priced]}}}\n"


def rows_in(text: str) -> Iterator[Row]:
    """The constraints of a model that our encoders wrote, one to a line."""
    for when, kind, body in map(re.Match.groups, _CONSTRAINT.finditer(text)):
        lists = [json.loads(each) for each in re.findall(r"\[.*?\]", body)]
        if kind == "linear":
            variables, factors, (least, most) = lists
            row = Row(variables, factors, most, least == most)
        else:
            literals = [~each for each in lists[0]] if kind == "bool_or" else lists[0]
            most = len(literals) - 1 if kind == "bool_or" else 1
            signs = [-1 if literal < 0 else 1 for literal in literals]
            variables = [max(literal, ~literal) for literal in literals]
            row = Row(variables, signs, most - signs.count(-1), kind == "exactly_one")
        yield row._replace(when=int(when) if when else None)


def _constraint(row: Row, largest: list[int]) -> str:
    """Rows that only count literals get the forms that CP-SAT propagates fastest."""
    terms = list(zip(row.variables, row.coefficients, strict=True))
    if all(abs(factor) == 1 == largest[variable] for variable, factor in terms):
        literals = [variable if factor > 0 else ~variable for variable, factor in terms]
        most = row.most + row.coefficients.count(-1)
        if most == 1:
            return f"{'exactly_one' if row.is_equation else 'at_most_one'}{{literals:{literals}}}"
        if most == len(literals) - 1 and not row.is_equation:
            return f"bool_or{{literals:{[~literal for literal in literals]}}}"
    domain = [row.most if row.is_equation else -(2**61), row.most]
    return f"linear{{vars:{row.variables} coeffs:{row.coefficients} domain:{domain}}}"
