"""The choice of a search, and its cross-check. Only the chosen one is imported."""

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.errors import QueryError, SolverError
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.structure import enumerator
from bayesat.solvers.structure.best import TOLERANCE, BestGraph

_FEW_VARIABLES, _MOST_SUBSET_VARIABLES = 12, 26
_SUBSETS_PER_FAMILY = 2000  # above this, cuts and branching are quicker
_DENSE = 20  # families for each variable


def check(solver: str, shape: GraphClass) -> None:
    if solver in ("subsets", "treewidth") and not shape.is_any_dag:
        raise QueryError(f"{solver} searches all acyclic graphs; for a class use auto or cpsat")


def search(
    solver: str, scores: LocalScores, shape: GraphClass, best: BestGraph, budget: Budget
) -> None:
    if best.bound == -np.inf:  # a variable has no family
        return
    if solver == "auto":
        solver = _suited(scores, shape, budget)
    if solver == "enumerate":
        enumerator.search(scores, shape, best, budget)
    elif solver == "matroid":
        from bayesat.solvers.structure import branching

        branching.search(scores, shape, best, budget)
    elif solver == "subsets":
        from bayesat.solvers.structure import subsets

        subsets.search(scores, best, budget)
    elif solver == "treewidth":
        from bayesat.solvers.structure import tree_decomposition

        tree_decomposition.search(scores, best, budget)
    elif solver == "cuts":
        from bayesat.solvers.structure import branch_and_cut

        branch_and_cut.search(scores, best, budget)
    else:
        from bayesat.solvers.structure import branch_and_cut, cpsat

        cuts = branch_and_cut.root_cuts(scores, best, budget) if shape.is_any_dag else ()
        cpsat.search(scores, shape, best, budget, cuts)


def enumerated_optimum(scores: LocalScores, shape: GraphClass, budget: Budget) -> float:
    oracle = BestGraph(scores)
    search("enumerate", scores, shape, oracle, budget)
    return oracle.score


def confirm(best: BestGraph, optimum: float) -> None:
    if not best.score - TOLERANCE <= optimum <= best.bound + TOLERANCE:
        found = f"{best.solver} found {best.score} with the bound {best.bound}"
        raise SolverError(f"validation failed: {found}, and the enumerator's optimum is {optimum}")


def _suited(scores: LocalScores, shape: GraphClass, budget: Budget) -> str:
    if not shape.is_any_dag:
        return "cpsat"
    count, families = len(scores.names), len(scores.scores)
    is_dense = families >= _DENSE * count and 2**count <= _SUBSETS_PER_FAMILY * families
    most = _MOST_SUBSET_VARIABLES if is_dense else _FEW_VARIABLES
    if count <= most and 16 * 2**count < budget.memory_limit:
        return "subsets"
    return "cuts"
