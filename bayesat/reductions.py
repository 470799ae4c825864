"""Other problems as queries to a model, each with its way back, and seeded benchmark models."""

from typing import TypeVar

import bayesat
from bayesat.models.generators import grid, noisy_or, random_network, random_query
from bayesat.models.reductions.formulas import Formula
from bayesat.models.reductions.graphs import Graph
from bayesat.models.reductions.quantified import QuantifiedFormula, pi_k_sat, qbf
from bayesat.models.reductions.records import (
    Assignment,
    Count,
    Explain,
    Improve,
    Learn,
    Query,
    Reduction,
)
from bayesat.models.reductions.satisfiability import (
    kth_num_sat,
    kth_sat,
    lex_num_sat,
    lex_sat,
    maj_2monsat,
    majsat,
    three_sat,
)
from bayesat.models.reductions.structures import (
    clique_by_branching,
    clique_by_treewidth,
    feedback_arc_set,
    independent_set,
)
from bayesat.models.reductions.transformations import (
    majority_test,
    remove_condition,
    to_field,
    to_network,
)

__all__ = [
    "Count",
    "Explain",
    "Formula",
    "Graph",
    "Improve",
    "Learn",
    "QuantifiedFormula",
    "Reduction",
    "answer",
    "clique_by_branching",
    "clique_by_treewidth",
    "feedback_arc_set",
    "grid",
    "independent_set",
    "kth_num_sat",
    "kth_sat",
    "lex_num_sat",
    "lex_sat",
    "maj_2monsat",
    "majority_test",
    "majsat",
    "noisy_or",
    "pi_k_sat",
    "qbf",
    "random_network",
    "random_query",
    "remove_condition",
    "solve",
    "three_sat",
    "to_field",
    "to_network",
]

_Answer = TypeVar("_Answer")


def solve(reduction: Reduction[_Answer]) -> _Answer:
    """The answer to the source problem."""
    return reduction.back(answer(reduction.query))


def answer(query: Query) -> object:
    """The answer to a query, as a reduction's `back` takes it."""
    if isinstance(query, Count):
        return bayesat.Engine(query.model).partition(query.evidence, exact=True)
    if isinstance(query, Explain):
        return _explanation(query)
    if isinstance(query, Improve):
        return bayesat.local_search(
            query.scores, start=query.start, moves="reverse", radius=query.reversals, steps=1
        ).parents
    found = bayesat.learn(query.scores, graph_class=query.graph_class, k=query.k)
    if found.status != "optimal":  # the way back would read it as "there is none"
        raise bayesat.LimitExceeded("the search stopped before it proved a graph best")
    return found.parents


def _explanation(query: Explain) -> Assignment | None:
    engine, evidence, variables = bayesat.Engine(query.model), query.evidence, query.variables
    try:
        if query.exceeds is None:
            rank = query.rank or 1
            found = engine.kth_mpe(rank, evidence, variables=variables, between=query.between)
        else:
            found = engine.mpe_exceeds(query.exceeds, evidence, variables=variables).witness
    except bayesat.ImpossibleEvidence:
        return None
    return None if found is None else found.assignment
