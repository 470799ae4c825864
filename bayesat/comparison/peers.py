"""pyAgrum and pgmpy as contestants. Each translates a problem, and returns the call to be timed.

They get our tables, so no reader of theirs is compared.
"""

import math
from collections.abc import Callable
from typing import Any

from bayesat.comparison.instances import Problem
from bayesat.interop.with_pgmpy import to_pgmpy
from bayesat.interop.with_pyagrum import to_pyagrum
from bayesat.models.errors import ImpossibleEvidence
from bayesat.models.evidence import resolve
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork


def with_pyagrum(problem: Problem, threads: int) -> Callable[[], object]:
    import pyagrum as gum

    gum.setNumberOfThreads(threads)
    network = _network(problem)
    bn, evidence = to_pyagrum(network), _observed(network, problem)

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
    from pgmpy.inference import VariableElimination

    network = _network(problem)
    bn, observed = to_pgmpy(network), _observed(network, problem)
    if not all(isinstance(state, int) for state in observed.values()):
        raise NotImplementedError("this contestant takes observed states only")
    evidence = {name: network.variables[name][state] for name, state in observed.items()}
    free = [name for name in problem.query or network.variables if name not in evidence]

    def solve() -> object:
        engine = VariableElimination(bn)

        def posterior(name: str, given: dict[str, str]) -> Any:
            return engine.query([name], given, show_progress=False).values

        if problem.task == "marginals":
            return {name: posterior(name, evidence) for name in free}
        if problem.task != "count":
            return engine.map_query(free, evidence, show_progress=False)
        total, given = 0.0, dict[str, str]()
        for name, state in evidence.items():  # the chain rule
            probability = posterior(name, given)[observed[name]]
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


def _observed(model: Model, problem: Problem) -> dict[str, Any]:
    return {model.names.names[v]: state for v, state in resolve(model, problem.evidence).items()}


def _named(model: Model, states: dict[str, int], problem: Problem) -> dict[str, str]:
    return {name: model.variables[name][states[name]] for name in problem.unobserved(states)}
