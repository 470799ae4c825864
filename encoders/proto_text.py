"""Whole CP-SAT models in protobuf's text format, and the way from that text back to its rows."""

import json
import re
from collections.abc import Iterator, Sequence

from bayesat.encoders.structure_program import Row
from bayesat.models.errors import LimitExceeded

_CONSTRAINT = re.compile(r"^constraints\{(?:enforcement_literal:(\d+) )?(\w+)\{(.*)\}\}", re.M)


def objective_line(costs: Sequence[int]) -> str:
    """Minimise the sum of these costs of the first variables."""
    if sum(map(abs, costs)) >= 2**62:
        raise LimitExceeded("the costs would add up to 2^62 or more, which CP-SAT does not allow")
    priced = [variable for variable, cost in enumerate(costs) if cost]
    return f"objective{{vars:{priced} coeffs:{[int(costs[v]) for v in priced]}}}\n"


def on_separate_lines(text: str) -> str:
    return text.replace("}variables", "}\nvariables").replace("}constraints", "}\nconstraints")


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
