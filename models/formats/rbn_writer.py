"""The formulas of a generated relational network as `.rbn` text, in the syntax of `primula`.

Names are written as they are, so they must be plain words, and functions must be built in.
"""

from bayesat.models.formats import FilePath, opened
from bayesat.models.formats.text import write_text
from bayesat.models.relational.formulas import (
    ONE,
    ZERO,
    Atom,
    Combination,
    Constant,
    Convex,
    Equal,
    Formula,
    Sum,
)
from bayesat.models.relational.network import RelationalNetwork


def save(network: RelationalNetwork, path: FilePath) -> None:
    """The domain is no part of the file."""
    lines = (
        f"{Atom(name, definition.parameters)} = {_text(definition.formula)};\n"
        for name, definition in network.definitions.items()
    )
    with opened(path, "a relational network", {".rbn": None}) as (file, _):
        write_text(file, "".join(lines))


def _text(formula: Formula) -> str:
    """It can stand as an operand anywhere. The recursion is bounded by `formulas.MAX_DEPTH`."""
    if isinstance(formula, Constant):
        return str(formula.value)
    if isinstance(formula, Atom):
        return str(formula)
    if isinstance(formula, Equal):
        return f"[{' = '.join(formula.arguments)}]"
    parts = list(map(_text, formula.parts))
    if isinstance(formula, Convex):
        if formula.otherwise is ZERO:
            return f"({parts[0]} * {parts[1]})"
        if formula.then is ONE:
            return f"({parts[0]} | {parts[2]})"
        return f"(WIF {parts[0]} THEN {parts[1]} ELSE {parts[2]})"
    if isinstance(formula, Sum):
        weights = [weight for weight, _ in formula.terms]
        if formula.constant == 1 and weights == [-1]:
            return f"~{parts[0]}"
        terms = (f" {'-+'[w > 0]} {abs(w)} * {p}" for w, p in zip(weights, parts, strict=True))
        return f"({formula.constant}{''.join(terms)})"
    assert isinstance(formula, Combination)
    over = f" FORALL {', '.join(formula.over)}" if formula.over else ""
    where = "" if formula.where is ONE else f" WHERE {parts[-1]}"
    return f"(COMBINE {', '.join(parts[:-1])} WITH {formula.function}{over}{where})"
