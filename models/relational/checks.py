"""What can be found wrong with formulas before anything is grounded."""

from collections.abc import Mapping

from bayesat.models.checks import suggestion
from bayesat.models.errors import ModelError, UnknownName
from bayesat.models.relational.domain import Domain
from bayesat.models.relational.formulas import (
    MEAN,
    Atom,
    Combination,
    Constant,
    Definition,
    Formula,
    Operand,
    Sum,
    Variable,
    as_formula,
)


class FormulaError(ModelError):
    """`line` is the formula's place in its file, if it came from one."""

    def __init__(self, message: str, variable: str | None = None, line: int | None = None) -> None:
        super().__init__(message, variable)
        self.line = line


def checked(formulas: Mapping[Atom, Operand], domain: Domain) -> dict[str, Definition]:
    definitions: dict[str, Definition] = {}
    for head, body in formulas.items():
        if not isinstance(head, Atom):
            raise ModelError(f"a formula is given for an atom, such as r(X), not for {head!r}")
        parameters = head.arguments
        if len({term for term in parameters if isinstance(term, Variable)}) < len(parameters):
            raise _error(head, head, "its arguments must be distinct logical variables")
        if head.relation in definitions or head.relation in domain.facts:
            raise _error(head, head, "it is defined twice, or is also a known relation")
        definitions[head.relation] = Definition(parameters, as_formula(body))

    for head in formulas:
        parameters, body = definitions[head.relation]
        for formula in body.subformulas():
            if cause := _fault(formula, definitions, domain):
                raise _error(head, formula, cause)
        if free := sorted(body.free - set(parameters)):
            uses = (f for f in body.subformulas() if free[0] in f.own_terms)
            raise _error(head, next(uses), f"the logical variable {free[0]} is free")
    return definitions


def _fault(formula: Formula, definitions: Mapping[str, Definition], domain: Domain) -> str | None:
    try:
        for term in formula.own_terms:
            if not isinstance(term, Variable):
                domain.find(term)
    except UnknownName as error:
        return str(error)
    if isinstance(formula, Atom):
        name, given = formula.relation, len(formula.arguments)
        if name in definitions:
            arity = len(definitions[name].parameters)
        elif name in domain.facts:
            arity = next(map(len, domain.facts[name]), given)
        else:
            advice = suggestion(name, [*definitions, *domain.facts])
            return f"the relation {name!r} has neither a formula nor facts{advice}"
        return (
            None if arity == given else f"{name} has arity {arity}, and {formula} gives it {given}"
        )
    if isinstance(formula, Constant) and not 0 <= formula.value <= 1:
        return f"{formula.value} lies outside [0, 1]"
    if isinstance(formula, Sum):
        for sign in (-1, 1):
            reach = formula.constant + sum(w for w, _ in formula.terms if sign * w > 0)
            if not 0 <= reach <= 1:
                return (
                    f"a sum reaches {reach} if its terms vary freely; for a choice, use when (WIF)"
                )
    if isinstance(formula, Combination):
        for part in formula.where.subformulas():
            if isinstance(part, Atom) and part.relation in definitions:
                return f"{part} is random, and a condition takes equalities and known relations"
            if not _keeps_truth_values(part):
                return "a condition must be true or false, and not a probability"
    return None


def _keeps_truth_values(formula: Formula) -> bool:
    if isinstance(formula, Constant):
        return formula.value.denominator == 1
    if isinstance(formula, Sum):
        return all(n.denominator == 1 for n in (formula.constant, *(w for w, _ in formula.terms)))
    if isinstance(formula, Combination):
        return isinstance(formula.function, str) and formula.function != MEAN
    return True


def _error(head: Atom, formula: Formula, cause: str) -> FormulaError:
    return FormulaError(f"the formula of {head}: {cause}", head.relation, formula.line or head.line)
