"""What a relational network's formulas say about its cost (Mauá and Cozman 2016)."""

from typing import NamedTuple

from bayesat.models.relational.formulas import MAX, MIN, Combination, Formula
from bayesat.models.relational.network import RelationalNetwork


class Profile(NamedTuple):
    relations: int
    objects: int
    arity: int
    nesting_level: int
    """The depth of combinations."""
    bound_variables: int
    """The most that are bound at once."""
    is_plate_model: bool
    complexity: str
    """Of inference over all networks of this kind."""
    atoms: int
    most_inputs: int
    """To all combinations in the whole grounding, before facts and closed forms cut them down."""


def profile(network: RelationalNetwork) -> Profile:
    """Takes time for the formulas only."""
    size, definitions = network.domain.size, network.definitions.values()
    measures: dict[Formula, tuple[int, int, int]] = {}  # nesting, bound variables, inputs
    parts = {part for _, formula in definitions for part in formula.subformulas()}
    for part in sorted(parts, key=lambda formula: formula.depth):
        nesting, bound, inputs = zip(
            (0, 0, 0), *(measures[each] for each in part.parts), strict=True
        )
        measures[part] = max(nesting), max(bound), sum(inputs)
        if isinstance(part, Combination):
            each = len(part.inputs) + sum(inputs)
            measures[part] = (
                max(nesting) + 1,
                max(bound) + len(part.over),
                size ** len(part.over) * each,
            )

    functions = {part.function for part in parts if isinstance(part, Combination)}
    tops = [measures[formula] for _, formula in definitions]
    if not functions:
        complexity = "#P, whatever the domain, if no relation is used with its arguments permuted"
    elif functions <= {MAX, MIN}:
        complexity = (
            "#P at this arity and number of bound variables; the counting hierarchy at bounded "
            "arity and nesting; polynomial space at bounded arity; #EXP in general"
        )
    else:
        complexity = (
            "FEXP at bounded arity; the grounding is polynomial at this number of bound variables"
        )
    return Profile(
        relations=len(definitions),
        objects=size,
        arity=max((len(parameters) for parameters, _ in definitions), default=0),
        nesting_level=max((top[0] for top in tops), default=0),
        bound_variables=max((top[1] for top in tops), default=0),
        is_plate_model=not functions,
        complexity=complexity,
        atoms=network.atom_count,
        most_inputs=sum(
            size ** len(d.parameters) * top[2] for d, top in zip(definitions, tops, strict=True)
        ),
    )
