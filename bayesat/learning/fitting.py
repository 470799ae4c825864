"""Tables for a given graph."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from bayesat.arguments import budget_of, fraction, positive, whole
from bayesat.encoders.budget import Budget
from bayesat.learning.options import reading_options
from bayesat.learning.parents import Structure, parents_of
from bayesat.models.arrays import Floats
from bayesat.models.cells import MISSING, states_in, variables_among
from bayesat.models.errors import QueryError
from bayesat.models.labels import Labels, states_of
from bayesat.models.learning.dataset import Dataset
from bayesat.models.learning.reading import read_data
from bayesat.models.network import BayesianNetwork, Node
from bayesat.solvers.parameters.estimation import Stopping, bdeu_prior, estimate, structure_of


def fit(
    graph: Structure,
    data: Any,
    *,
    prior: float = 0,
    ess: float | None = None,
    hidden: Mapping[Any, Iterable[object] | int] | None = None,
    iterations: int | None = None,
    tolerance: float = Stopping().tolerance,
    threads: int | None = None,
    time_limit: float | None = None,
    memory_limit: float | None = None,
    **reading: Any,
) -> BayesianNetwork:
    """The network with this graph whose tables fit the data, by EM if cells are missing.

    By default that is maximum likelihood. `prior` is added to every count, and `ess` spreads a
    BDeu prior over each table. `hidden` gives the states of variables that have no column. If
    `graph` is a network, its states are kept, its variables without a column are hidden, and EM
    starts from its tables. `header`, `missing` and `bins` say how to read the data.
    """
    if prior and ess:
        raise QueryError("give either `prior` or `ess`")
    budget = budget_of(threads, time_limit, memory_limit)
    most = Stopping().iterations if iterations is None else whole("iterations", iterations, 1)
    stopping = Stopping(most, float(fraction("tolerance", tolerance)))
    if isinstance(graph, BayesianNetwork) and reading.get("bins") is None:
        reading["bins"] = {"*": None}  # its states are declared, however many they are
    declared = graph if isinstance(graph, BayesianNetwork) else None
    dataset, start = read_data(data, **reading_options(reading), model=declared), None
    if isinstance(graph, BayesianNetwork):
        if graph.noisy or graph.hidden:
            raise QueryError(
                "noisy and hidden nodes cannot be fitted; to fit full tables over the same arcs, "
                "pass `network.parents`"
            )
        if hidden:
            raise QueryError("a network declares its own variables, so `hidden` has no use")
        dataset, start = _recoded(dataset, graph), graph.graph.weights
    elif hidden:
        dataset = _with_hidden(dataset, hidden)
    parents = parents_of(graph, dataset.names)
    added, spread = float(fraction("prior", prior)), positive("ess", ess) or 0
    return fitted(dataset, budget, parents, added, spread, stopping, start)


def fitted(
    data: Dataset,
    budget: Budget,
    parents: Mapping[str, Sequence[str]],
    prior: float = 0,
    ess: float = 0,
    stopping: Stopping = Stopping(),  # noqa: B008
    start: Floats | None = None,
) -> BayesianNetwork:
    number = {name: variable for variable, name in enumerate(data.names)}
    structure = structure_of(
        data, [[number[p] for p in parents[name]] for name in data.names], budget
    )
    found = estimate(structure, data, prior + bdeu_prior(structure, ess), budget, stopping, start)
    if not found.converged:
        message = f"EM was still improving after {stopping.iterations} iterations"
        warnings.warn(message, stacklevel=3)
    named = enumerate(zip(data.names, data.states, strict=True))
    return BayesianNetwork(
        Node(n, states, found.graph.table(v), parents[n]) for v, (n, states) in named
    )


def _with_hidden(data: Dataset, hidden: Mapping[Any, Iterable[object] | int]) -> Dataset:
    names = Labels([*data.names, *hidden]).names
    states = [states_of(str(name), given).names for name, given in hidden.items()]
    codes = np.vstack([data.codes, np.full((len(hidden), data.codes.shape[1]), -1, np.int32)])
    return Dataset(names, (*data.states, *states), codes, data.weights)


def _recoded(data: Dataset, network: BayesianNetwork) -> Dataset:
    """The same cases, over the network's variables and states."""
    variables = variables_among(network, data.names)
    codes = np.full((len(network.variables), data.codes.shape[1]), MISSING, np.int32)
    for place, variable in variables.items():
        cells, states = (data.codes[place], data.states[place]), network.states[variable]
        codes[variable] = states_in(cells, states, data.names[place], lambda row: f"row {row + 1}")
    return Dataset(network.names.names, tuple(network.variables.values()), codes, data.weights)
