"""pyAgrum and pgmpy as contestants. Each translates a problem, and returns the call to be timed.

They get our tables, so no reader of theirs is compared. Variables and states go by number.
"""

import math
from collections.abc import Callable
from typing import Any

from bayesat.comparison.instances import Problem
from bayesat.models.errors import ImpossibleEvidence
from bayesat.models.evidence import resolve
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork


def pyagrum_network(network: BayesianNetwork) -> Any:
    import pyagrum as gum

    bn = gum.BayesNet()
    for name, states in network.variables.items():
        bn.add(gum.LabelizedVariable(name, "", len(states)))
    for child, parents in network.parents.items():
        for parent in reversed(parents):  # its tables list the child first, and fastest
            bn.addArc(parent, child)
        bn.cpt(child).fillWith(_table(network, child).ravel().tolist())
    return bn


def with_pyagrum(problem: Problem, threads: int) -> Callable[[], object]:
    import pyagrum as gum

    gum.setNumberOfThreads(threads)
    network = _network(problem)
    bn, evidence = pyagrum_network(network), _observed(network, problem)

    def solve() -> object:
        engine = gum.LazyPropagation(bn)
        try:
            engine.setEvidence(evidence)
            if problem.task == "count":
                probability = engine.evidenceProbability()
                return math.log(probability) if probability else -math.inf
            if problem.task == "mpe":
                return _named(network, engine.mpe().todict(withLabels=False), problem)
            engine.makeInference()
            return {name: engine.posterior(name).toarray() for name in network.variables}
        except gum.pyagrumcpp.IncompatibleEvidence as error:
            raise ImpossibleEvidence(str(error)) from None

    return solve


def with_pgmpy(problem: Problem, threads: int) -> Callable[[], object]:
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    network, bn = _network(problem), DiscreteBayesianNetwork()
    bn.add_nodes_from(network.variables)
    for child, parents in network.parents.items():
        bn.add_edges_from((parent, child) for parent in parents)
        table = _table(network, child)
        *sizes, size = table.shape
        bn.add_cpds(TabularCPD(child, size, table.reshape(-1, size).T, list(parents), sizes))
    evidence = _observed(network, problem)
    free = [name for name in problem.query or network.variables if name not in evidence]

    def solve() -> object:
        engine = VariableElimination(bn)

        def posterior(name: str, given: dict[str, int]) -> Any:
            return engine.query([name], given, show_progress=False).values

        if problem.task == "marginals":
            return {name: posterior(name, evidence) for name in free}
        if problem.task != "count":
            return _named(network, engine.map_query(free, evidence, show_progress=False), problem)
        total, given = 0.0, dict[str, int]()
        for name, state in evidence.items():  # the chain rule
            probability = posterior(name, given)[state]
            if not probability:
                return -math.inf
            total, given[name] = total + math.log(probability), state
        return total

    return solve


PEERS = {
    "pyagrum": (with_pyagrum, ("count", "marginals", "mpe")),
    "pgmpy": (with_pgmpy, ("count", "marginals", "mpe", "map")),
}


def _network(problem: Problem) -> BayesianNetwork:
    if not isinstance(problem.model, BayesianNetwork):
        raise NotImplementedError("this contestant takes Bayesian networks only")
    return problem.model


def _table(network: BayesianNetwork, child: str) -> Any:
    """Rows in files sum to 1 only roughly."""
    table = network.table(child).astype(float)
    return table / table.sum(axis=-1, keepdims=True)


def _observed(model: Model, problem: Problem) -> dict[str, Any]:
    return {model.names.names[v]: state for v, state in resolve(model, problem.evidence).items()}


def _named(model: Model, states: dict[str, int], problem: Problem) -> dict[str, str]:
    free = (name for name in states if name not in problem.evidence)
    return {name: model.variables[name][states[name]] for name in free}
