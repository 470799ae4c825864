"""The best DAG, by branch and cut over a variable for each family."""

from bayesat.solvers.structure.branch_and_cut.tree import root_cuts, search

__all__ = ["root_cuts", "search"]
