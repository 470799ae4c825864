"""From some atoms to the ordinary network of their ancestors.

A combination over a large domain tells apart only the *special* objects: those that the facts, the
formulas, the query or its own binding name. For the rest it looks at one stand-in. If that input
depends on no atom about other plain objects, all those inputs are the same. If it depends only on
atoms about the stand-in, they are independent, and have a closed form provided that nothing else
reads those atoms. That is assumed and checked afterwards; if it fails, grounding starts again.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction

from bayesat.models.chances import Builder, Chance
from bayesat.models.errors import LimitExceeded, ModelError
from bayesat.models.relational.bindings import Binding, guards_of, joined, objects_of
from bayesat.models.relational.closed_forms import FEWEST_PLAIN, Roots, distribution, extreme_of
from bayesat.models.relational.combining import Combiner, Input
from bayesat.models.relational.domain import Domain, Objects
from bayesat.models.relational.formulas import (
    MAX,
    MEAN,
    MIN,
    NOISY_OR,
    Atom,
    Combination,
    Constant,
    Convex,
    Definition,
    Equal,
    Formula,
    Sum,
    Variable,
)

MAX_ENTRIES = 4_000_000
"""Of the tables of a ground network, where a binding that is tried counts as 4."""

_BINDING_PRICE = 4
_PROBE_ENTRIES, _PROBE_ASSIGNMENTS = 400, 1024
_MOST_PROBES = 4  # within one another; a cycle would nest them for ever

GroundAtom = tuple[str, Objects]


def atom_name(atom: GroundAtom) -> str:
    return f"{atom[0]}({','.join(atom[1])})"


def ground(
    definitions: Mapping[str, Definition],
    domain: Domain,
    atoms: Sequence[GroundAtom],
    check: Callable[[], None],
) -> "Grounder":
    """The atoms and their ancestors."""
    parts = (part for _, formula in definitions.values() for part in formula.subformulas())
    terms = (term for part in parts for term in part.own_terms)
    special = {domain.find(term) for term in terms if not isinstance(term, Variable)}
    special |= domain.mentioned | {each for _, objects in atoms for each in objects}
    explicit: set[str] = set()
    while True:
        grounder = Grounder(definitions, domain, special, explicit, Builder(MAX_ENTRIES, check))
        for atom in atoms:
            grounder.node_of(atom)
        grounder.finish()
        if not (shared := grounder.wrongly_private()):
            return grounder
        explicit |= shared


class Grounder:
    def __init__(
        self,
        definitions: Mapping[str, Definition],
        domain: Domain,
        special: set[str],
        explicit: set[str],
        builder: Builder,
        probes: int = _MOST_PROBES,
    ) -> None:
        """The atoms of the `explicit` relations are never left to a closed form."""
        self._definitions, self._domain, self._special = definitions, domain, special
        self._explicit, self._probes = explicit, probes
        self.builder = builder
        self.roots = Roots(self.builder)
        self._combiner = Combiner(builder, self.roots)
        self.nodes: dict[GroundAtom, int] = {}
        self._undefined: list[GroundAtom] = []
        self._known: dict[tuple[Formula, Objects, bool], Chance] = {}
        self._claims: list[tuple[set[str], set[str]]] = []  # relations, and the objects left out

    def node_of(self, atom: GroundAtom) -> int:
        if atom not in self.nodes:
            self.nodes[atom] = self.builder.declare()
            self._undefined.append(atom)
        return self.nodes[atom]

    def finish(self) -> None:
        """Define every atom that has been mentioned, and so its ancestors."""
        while self._undefined:
            relation, objects = atom = self._undefined.pop()
            parameters, formula = self._definitions[relation]
            try:
                chance = self.chance(formula, dict(zip(parameters, objects, strict=True)), True)
            except ModelError as error:
                raise ModelError(f"{atom_name(atom)}: {error}", relation) from None
            self.builder.toss(self.nodes[atom], chance)

    def wrongly_private(self) -> set[str]:
        """The relations whose atoms a closed form took for its own, and something else reads."""
        left_out: dict[str, set[str]] = {}
        shared = set()
        for relations, objects in self._claims:
            shared |= relations & left_out.keys()
            left_out |= dict.fromkeys(relations, objects)
        for relation, arguments in self.nodes:
            if relation in left_out and not set(arguments) - self._special <= left_out[relation]:
                shared.add(relation)
        return shared

    def chance(self, formula: Formula, binding: Binding, linear: bool) -> Chance:
        """The formula's value; or, if it is only used in a `linear` way, its expectation."""
        if isinstance(formula, Constant):
            return Chance.of(formula.value)
        if isinstance(formula, Atom | Equal):
            objects = objects_of(formula.arguments, binding, self._domain)
            if isinstance(formula, Equal):
                return Chance.of(Fraction(objects[0] == objects[1]))
            if formula.relation in self._definitions:
                return Chance.truth_of(self.node_of((formula.relation, objects)))
            return Chance.of(Fraction(objects in self._domain.facts[formula.relation]))
        key = formula, tuple(binding[variable] for variable in formula.free), linear
        if key in self._known:
            return self._known[key]
        chance = self._composite(formula, binding, linear)
        if self.builder.coins.isdisjoint(chance.nodes):  # a coin must not be tossed for two uses
            self._known[key] = chance
        return chance

    def _composite(self, formula: Formula, binding: Binding, linear: bool) -> Chance:
        apply = self.builder.apply
        if isinstance(formula, Combination):
            return self._combiner.combined(formula, self._inputs(formula, binding, linear), linear)
        if isinstance(formula, Sum):
            terms = [(weight, self.chance(term, binding, linear)) for weight, term in formula.terms]
            return self._combiner.mixture(formula.constant, terms, linear)
        assert isinstance(formula, Convex)
        condition = self.chance(formula.condition, binding, linear)
        if not condition.nodes and condition.is_certain:  # the other branch is never taken
            return self.chance(
                formula.then if condition.table else formula.otherwise, binding, linear
            )
        branches = [self.chance(branch, binding, linear) for branch in formula.parts[1:]]
        return apply(
            lambda c, then, other: other + c * (then - other), [condition, *branches], linear
        )

    def _inputs(self, formula: Combination, outer: Binding, linear: bool) -> list[Input]:
        domain, inputs = self._domain, list[Input]()
        used = frozenset[str]().union(*(part.free for part in formula.parts))
        for binding in joined(guards_of(formula, domain), formula.over, outer, domain):
            unbound = [variable for variable in formula.over if variable not in binding]
            ranging = [variable for variable in unbound if variable in used]
            copies = domain.size ** (len(unbound) - len(ranging))
            if not ranging:
                inputs += self._at(formula, binding, copies, linear)
                continue
            *outermost, last = ranging
            self.builder.spend(_BINDING_PRICE * min(domain.size ** len(outermost), MAX_ENTRIES))
            for objects in itertools.product(*[domain] * len(outermost)):
                wider = binding | dict(zip(outermost, objects, strict=True))
                inputs += self._along(formula, wider, last, copies, linear)
        return inputs

    def _at(self, formula: Combination, binding: Binding, copies: int, linear: bool) -> list[Input]:
        self.builder.spend(_BINDING_PRICE)
        admitted = self.chance(formula.where, binding, False).table
        linear &= formula.function == MEAN or (formula.function == NOISY_OR and copies == 1)
        return [(self.chance(each, binding, linear), copies) for each in formula.inputs if admitted]

    def _along(
        self,
        formula: Combination,
        binding: dict[str, str],
        variable: str,
        copies: int,
        linear: bool,
    ) -> list[Input]:
        """The inputs as one variable runs through the domain."""
        own = set(binding.values()) - self._special
        plain = self._domain.size - len(self._special) - len(own)
        objects: Iterable[str] = self._domain
        rest = None
        if plain >= FEWEST_PLAIN and self._probes:
            stand_in = next(o for o in self._domain if o not in self._special and o not in own)
            rest = self._for_all_plain(
                formula, binding | {variable: stand_in}, stand_in, own, plain, copies, linear
            )
        if rest is not None:
            objects = sorted(self._special | own)
        elif _BINDING_PRICE * self._domain.size > MAX_ENTRIES:
            self.builder.spend(math.inf)
        found = [
            i for o in objects for i in self._at(formula, binding | {variable: o}, copies, linear)
        ]
        return found + (rest or [])

    def _for_all_plain(
        self,
        formula: Combination,
        binding: Binding,
        stand_in: str,
        own: set[str],
        plain: int,
        copies: int,
        linear: bool,
    ) -> list[Input] | None:
        """Inputs that stand for those of all plain objects, if there is a closed form."""
        probe = Grounder(
            self._definitions,
            self._domain,
            self._special,
            set(self._definitions),
            Builder(_PROBE_ENTRIES),
            self._probes - 1,
        )

        def plain_objects() -> list[set[str]]:
            return [set(objects) - self._special - own for _, objects in probe.nodes]

        try:
            inputs = probe._at(formula, binding, copies, linear=False)
            if not any(plain_objects()):
                inputs = []
            elif formula.function not in (NOISY_OR, MAX, MIN):
                return None
            else:
                value = probe._combiner.combined(formula, inputs, linear=False)
                probe.finish()
        except LimitExceeded:
            return None
        if not inputs:
            return self._at(formula, binding, copies * plain, linear)

        relations = {relation for relation, _ in probe.nodes}
        if (
            any(objects != {stand_in} for objects in plain_objects())
            or relations & self._explicit
            or probe.roots.extreme
            or math.prod(probe.builder.sizes) > _PROBE_ASSIGNMENTS
            or probe.builder.cycle()
            or (formula.function == NOISY_OR and not linear and not value.is_certain)
        ):
            return None
        self._claims.append((relations, own))
        self.roots.is_rounded |= probe.roots.is_rounded
        single = distribution(probe.builder, value)
        if formula.function == NOISY_OR and linear:
            return [
                (
                    self._combiner.fired(
                        sum((v * p for v, p in single.items()), Fraction()), plain
                    ),
                    1,
                )
            ]
        return [(self.roots.add(extreme_of(single, plain, largest=formula.function != MIN)), 1)]
