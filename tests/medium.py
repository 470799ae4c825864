"""Fields too large for the enumerator, and `numpy.einsum` as their independent oracle."""

import itertools
import math

import numpy as np

from bayesat import Factor, MarkovRandomField


def random_field(seed, variables=16, factors=30, states=(2, 3), zeros=0.0, arity=(1, 2, 3)):
    """The first entry of each table is positive, so Z is."""
    random = np.random.default_rng(seed)
    sizes = random.choice(states, variables)
    tables = []
    for _ in range(factors):
        scope = random.choice(variables, random.choice(arity), replace=False)
        table = random.choice([0.25, 0.5, 1, 1.5, 3], sizes[scope])
        table[random.random(table.shape) < zeros] = 0
        table.flat[0] = 1.25
        tables.append(Factor(scope, table))
    return MarkovRandomField(dict(enumerate(sizes.tolist())), tables)


def complete_field(seed, variables, states=2):
    random = np.random.default_rng(seed)
    pairs = itertools.combinations(range(variables), 2)
    factors = [Factor(pair, random.uniform(0.5, 1.5, (states, states))) for pair in pairs]
    return MarkovRandomField(dict.fromkeys(range(variables), states), factors)


def joint_weights(field, likelihoods=None):
    """The weight of every assignment, with an axis for each variable."""
    shape = [len(states) for states in field.variables.values()]
    axes, joint = list(range(len(shape))), np.ones(shape)
    for factor in field.factors:
        joint = np.einsum(joint, axes, factor.table, [int(name) for name in factor.scope], axes)
    if likelihoods is not None:
        for axis, weights in enumerate(np.split(likelihoods, field.first_cell[1:-1])):
            joint = np.einsum(joint, axes, weights, [axis], axes)
    return joint


def log_total_and_marginals(field, likelihoods=None):
    joint = joint_weights(field, likelihoods)
    axes, total = list(range(joint.ndim)), joint.sum()
    if total == 0:
        return -math.inf, np.zeros(field.first_cell[-1])
    return math.log(total), np.concatenate([np.einsum(joint, axes, [v]) for v in axes]) / total
