"""The weighted CNF, compiled by PySDD and read back as a circuit.

PySDD's C code exits on errors, recurses as deep as the vtree, and cannot be interrupted. So only
a child process ever loads it.
"""

from typing import TYPE_CHECKING

from bayesat.encoders.budget import Budget
from bayesat.encoders.cnf import WeightedCnf
from bayesat.encoders.vtree import Vtree
from bayesat.models.graph import FactorGraph
from bayesat.solvers.child import run_function
from bayesat.solvers.circuit.layers import Circuit

if TYPE_CHECKING:
    from bayesat.encoders.elimination import EliminationTree


def compile_with_pysdd(graph: FactorGraph, tree: "EliminationTree", budget: Budget) -> Circuit:
    """A listed circuit whose layer `i` has the inputs of step `i` of the tree."""
    steps = [tree.inputs_of(step).tolist() for step in range(tree.step_count)]
    return run_function("PySDD", _in_child, (graph, steps), budget)


def _in_child(graph: FactorGraph, steps: list[list[int]]) -> Circuit:
    from bayesat.solvers.pysdd.compiler import compile_cnf, on_deep_stack
    from bayesat.solvers.pysdd.reader import read_circuit

    cnf = WeightedCnf.of(graph)
    vtree = Vtree.of_steps(cnf, steps)
    return on_deep_stack(lambda: read_circuit(compile_cnf(cnf, vtree), cnf, vtree), vtree)
