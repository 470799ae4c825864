"""Evidence for benchmarks: the leaves of seeded forward samples."""

import graphlib

import numpy as np

import bayesat

SEED = 1


def leaf_cases(network: bayesat.BayesianNetwork, count: int) -> dict[str, np.ndarray]:
    """A column of state positions for each leaf. No case repeats the one before it.

    The first cases are the same for every `count`.
    """
    inner = {parent for parents in network.parents.values() for parent in parents}
    leaves = [name for name in network.variables if name not in inner]
    for doubling in range(10):
        samples = forward_samples(network, count << doubling)
        table = np.array([samples[leaf] for leaf in leaves])
        table = table[:, np.diff(table, prepend=-1).any(axis=0)]
        if table.shape[1] >= count:
            return dict(zip(leaves, table[:, :count], strict=True))
    raise ValueError("the leaves hardly ever change")


def forward_samples(network: bayesat.BayesianNetwork, count: int) -> dict[str, np.ndarray]:
    samples = {}
    for name in graphlib.TopologicalSorter(network.parents).static_order():
        cumulative = network.table(name).astype(float).cumsum(axis=-1)
        cumulative /= cumulative[..., -1:]
        rows = cumulative[tuple(samples[parent] for parent in network.parents[name])]
        draws = np.random.default_rng([SEED, network.names.position(name)]).random((count, 1))
        samples[name] = (rows <= draws).sum(axis=1, dtype=np.int16)
    return samples
