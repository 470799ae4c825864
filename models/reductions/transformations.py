"""Between networks and fields, and between threshold questions.

After Kwisthout and de Campos, "Computational Complexity of Bayesian Networks and Markov Random
Fields". Variables keep their names and states, so an assignment needs no translation.
"""

from fractions import Fraction

from bayesat.models.constraints.expressions import Constraint, as_constraint
from bayesat.models.errors import QueryError
from bayesat.models.evidence import Evidence, describe, resolve
from bayesat.models.field import MarkovRandomField
from bayesat.models.model import Factor, Model
from bayesat.models.network import BayesianNetwork, Node
from bayesat.models.reductions.records import Count, Reduction, exactly
from bayesat.models.reductions.wiring import TRUE, Literal, Wiring

_HALF = Fraction(1, 2)


def to_field(network: BayesianNetwork, evidence: Evidence | None = None) -> Reduction[Fraction]:
    """Each table becomes a potential, so Z = 1 and every weight stays as it was."""
    factors = [Factor([*node.parents, node.name], node.table) for node in _nodes(network)]
    field = MarkovRandomField(network.variables, factors, network.name)
    query = Count(field, describe(network, resolve(network, evidence)))
    return Reduction(query, Fraction, "Z(e) is the network's Pr(e)")


def to_network(field: Model, evidence: Evidence | None = None) -> Reduction[Fraction]:
    """Uniform roots, and for each potential f an observed child that is true with f / max f.

    The way back rescales a weight: that of the evidence, or that of an explanation under it.
    """
    observed = describe(field, resolve(field, evidence))
    variables = {**field.variables, **field.hidden}
    wiring = Wiring(Node(v, s, [Fraction(1, len(s))] * len(s)) for v, s in variables.items())
    scale = Fraction(1)
    for states in variables.values():
        scale *= len(states)
    for number, (factor, table) in enumerate(zip(field.factors, field.exact_tables(), strict=True)):
        largest = max(table.flat) or 1
        child = wiring.add(f"z{number + 1}", factor.scope, (f / largest for f in table.flat))
        observed[child.variable] = TRUE
        scale *= largest
    return Reduction(
        Count(wiring.network(), observed),
        lambda weight: weight * scale,
        "Z(e) is Pr(e) times the product of all domain sizes and of each table's largest entry",
    )


def remove_condition(
    network: BayesianNetwork,
    event: Evidence | Constraint,
    threshold: object,
    evidence: Evidence | Constraint | None = None,
) -> Reduction[bool]:
    """Whether Pr(h | e) > q, from one node that is true with Pr(h, e) + q (1 - Pr(e))."""
    wiring, q = Wiring(_nodes(network)), _threshold(threshold)
    given = {} if evidence is None else evidence
    inputs = [wiring.literal(as_constraint(each)) for each in (event, given)]
    output = wiring.gate("H", inputs, lambda truth: truth[0] if truth[1] else q)
    return above(q, wiring, [output], "the event's conditional probability exceeds the threshold")


def majority_test(
    network: BayesianNetwork, event: Evidence | Constraint, threshold: object, bias: object = _HALF
) -> Reduction[bool]:
    """Whether Pr(h) > q, from one node that accepts with 1/2 + bias ([h] - q)."""
    wiring, q, epsilon = Wiring(_nodes(network)), _threshold(threshold), exactly("the bias", bias)
    if not 0 < epsilon <= _HALF:
        raise QueryError(f"the bias must be above 0 and at most 1/2, not {bias}")
    holds = wiring.literal(as_constraint(event))
    output = wiring.gate("accept", [holds], lambda truth: _HALF + epsilon * (truth[0] - q))
    return above(_HALF, wiring, [output], "the event's probability exceeds the threshold")


def above(q: Fraction, wiring: Wiring, outputs: list[Literal], claim: str) -> Reduction[bool]:
    """The claim holds if the outputs are all true with a probability above q."""
    query = Count(wiring.network(), {output.variable: TRUE for output in outputs})
    return Reduction(query, lambda probability: probability > q, f"{claim} iff Pr(e) > {q}")


def _nodes(network: BayesianNetwork) -> list[Node]:
    if not isinstance(network, BayesianNetwork):
        raise QueryError(f"this takes a Bayesian network, not {network!r}")
    network.require_true_tables("a transformation")
    if network.hidden:  # written out as full tables
        named = network.variables.items()
        network = BayesianNetwork(
            Node(n, s, network.table(n), network.parents[n]) for n, s in named
        )
    tables = zip(network.variables.items(), network.exact_tables(), strict=True)
    return [Node(name, states, table, network.parents[name]) for (name, states), table in tables]


def _threshold(threshold: object) -> Fraction:
    q = exactly("the threshold", threshold)
    if not 0 <= q < 1:
        raise QueryError(f"the threshold must be at least 0 and below 1, not {threshold}")
    return q
