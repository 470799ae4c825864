"""The bindings of a combination that can matter, found through the facts and not by trying all."""

from collections.abc import Iterator, Mapping, Sequence

from bayesat.models.relational.domain import Domain, Objects
from bayesat.models.relational.formulas import (
    MAX,
    NOISY_OR,
    Atom,
    Combination,
    Constant,
    Convex,
    Equal,
    Formula,
    Sum,
    Variable,
)

Binding = Mapping[str, str]
Guard = Atom | Equal


def guards_of(combination: Combination, domain: Domain) -> list[Guard]:
    """What holds in every binding that is admitted and has an input that is not neutral."""
    guards = _necessary(combination.where, domain)
    if combination.function in (NOISY_OR, MAX) and len(combination.inputs) == 1:
        guards += _necessary(combination.inputs[0], domain)
    return guards


def joined(
    guards: Sequence[Guard], over: Sequence[str], outer: Binding, domain: Domain
) -> Iterator[dict[str, str]]:
    """The extensions of `outer` that satisfy the guards. Other variables stay unbound."""
    pending = [({v: o for v, o in outer.items() if v not in over}, list(guards))]
    while pending:
        binding, rest = pending.pop()
        usable = [
            g
            for g in rest
            if isinstance(g, Atom) or len(g.free - binding.keys()) < len(set(g.arguments))
        ]
        if not usable:
            yield binding
            continue
        guard = max(usable, key=lambda g: len(g.arguments) - len(g.free - binding.keys()))
        rest, terms = [each for each in rest if each is not guard], guard.arguments
        places = tuple(
            i for i, t in enumerate(terms) if t in binding or not isinstance(t, Variable)
        )
        objects = objects_of([terms[place] for place in places], binding, domain)
        if isinstance(guard, Atom):
            facts = domain.matching(guard.relation, places, objects)
        else:
            facts = [(objects[0], objects[0])] if objects[0] == objects[-1] else []
        for fact in reversed(facts):
            extended = binding | {
                t: o for t, o in zip(terms, fact, strict=True) if isinstance(t, Variable)
            }
            if objects_of(terms, extended, domain) == fact:  # a variable may stand twice
                pending.append((extended, rest))


def objects_of(terms: Sequence[str], binding: Binding, domain: Domain) -> Objects:
    return tuple(binding[t] if isinstance(t, Variable) else domain.find(t) for t in terms)


def _necessary(formula: Formula, domain: Domain) -> list[Guard]:
    """Facts and equalities without which the formula is 0."""
    if isinstance(formula, Equal) or (
        isinstance(formula, Atom) and formula.relation in domain.facts
    ):
        return [formula]
    if isinstance(formula, Sum) and formula.constant == 0 and len(formula.terms) == 1:
        return _necessary(formula.terms[0][1], domain)
    if isinstance(formula, Convex):
        otherwise = formula.otherwise
        if isinstance(otherwise, Constant) and otherwise.value == 0:
            return [
                *dict.fromkeys(
                    _necessary(formula.condition, domain) + _necessary(formula.then, domain)
                )
            ]
    return []
