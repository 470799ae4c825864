"""Seeded benchmark models. Every entry is a positive decimal, so any evidence is possible.

Only `Random.random` is drawn from: Python keeps its sequence the same from version to version.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from random import Random

from bayesat.models.checks import at_least
from bayesat.models.errors import QueryError
from bayesat.models.field import MarkovRandomField
from bayesat.models.model import Factor, Model
from bayesat.models.network import BayesianNetwork, Node
from bayesat.models.reductions.records import Explain, check_size

_GRAIN = 10**6
_TOO_MANY_PARENTS = 64  # past every limit, and small enough to raise a number to


def grid(rows: int, columns: int, *, states: int = 2, seed: int = 0) -> MarkovRandomField:
    """A table for each cell and each pair of neighbours, with log entries uniform in [-1, 1]."""
    rows, columns = at_least(1, "the number of rows", rows), at_least(1, "the width", columns)
    states, random = at_least(2, "the number of states", states), _seeded(seed)
    cells = rows * columns
    check_size(cells, cells * states + (2 * cells - rows - columns) * states**2)
    names = [[f"x{row}_{column}" for column in range(columns)] for row in range(rows)]
    variables = {name: states for row in names for name in row}
    scopes: list[tuple[str, ...]] = [(name,) for name in variables]
    scopes += [pair for line in (*names, *zip(*names, strict=True)) for pair in pairwise(line)]
    factors = [
        Factor(s, [round(math.exp(2 * random.random() - 1), 4) for _ in range(states ** len(s))])
        for s in scopes
    ]
    return MarkovRandomField(variables, factors)


def random_network(
    nodes: int, *, parents: int = 2, states: int = 2, seed: int = 0
) -> BayesianNetwork:
    """Parents are uniform among the earlier nodes, and rows are uniform on the simplex."""
    nodes, states = at_least(1, "the number of nodes", nodes), at_least(2, "the states", states)
    parents, random = min(at_least(0, "the number of parents", parents), nodes - 1), _seeded(seed)
    if states > _GRAIN:
        raise QueryError(f"a node has at most {_GRAIN:,} states")
    check_size(nodes, (nodes - parents) * states ** (min(parents, _TOO_MANY_PARENTS) + 1))
    built = []
    for node in range(nodes):
        chosen = [f"x{parent}" for parent in _sample(random, node, min(parents, node))]
        table = [_row(random, states) for _ in range(states ** len(chosen))]
        built.append(Node(f"x{node}", states, table, chosen))
    return BayesianNetwork(built)


def noisy_or(causes: int, effects: int, *, parents: int = 3, seed: int = 0) -> BayesianNetwork:
    """Rare causes, and effects that each of some causes, or a leak, brings about independently.

    Priors are from 0.01 to 0.2, strengths from 0.1 to 0.9, and the leak is 0.01.
    """
    causes, effects = at_least(1, "the causes", causes), at_least(1, "the effects", effects)
    parents, random = min(at_least(1, "the number of parents", parents), causes), _seeded(seed)
    check_size(causes + effects, 2 * causes + (2 * effects << min(parents, _TOO_MANY_PARENTS)))
    priors = [Fraction(1 + _below(random, 20), 100) for _ in range(causes)]
    built = [Node(f"cause{i}", 2, [1 - p, p]) for i, p in enumerate(priors)]
    for effect in range(effects):
        chosen = [f"cause{cause}" for cause in _sample(random, causes, parents)]
        absent = [Fraction(99, 100)]
        for _ in chosen:
            failure = Fraction(10 + _below(random, 81), 100)
            absent = [p for so_far in absent for p in (so_far, so_far * failure)]
        built.append(Node(f"effect{effect}", 2, [[p, 1 - p] for p in absent], chosen))
    return BayesianNetwork(built)


def random_query(
    model: Model,
    observed: int = 0,
    explained: int = 0,
    *,
    among: Sequence[str] | None = None,
    seed: int = 0,
) -> Explain:
    """Uniform states for some variables from `among`; marginal MAP on some others, or else MPE."""
    random, pool = _seeded(seed), list(model.variables if among is None else among)
    evidence = {}
    for name in _some(random, pool, observed, "observed"):
        states = model.states[model.names.position(name)].names
        evidence[name] = states[_below(random, len(states))]
    others = [name for name in model.variables if name not in evidence]
    return Explain(model, evidence, tuple(_some(random, others, explained, "explained")) or None)


def _seeded(seed: int) -> Random:
    return Random(at_least(0, "the seed", seed))


def _below(random: Random, bound: int) -> int:
    return int(random.random() * bound)


def _sample(random: Random, population: int, size: int) -> list[int]:
    """Distinct numbers below `population`, ascending (Floyd's algorithm)."""
    chosen: set[int] = set()
    for top in range(population - size, population):
        drawn = _below(random, top + 1)
        chosen.add(top if drawn in chosen else drawn)
    return sorted(chosen)


def _some(random: Random, names: Sequence[str], size: int, role: str) -> list[str]:
    if at_least(0, f"the number of {role} variables", size) > len(names):
        raise QueryError(
            f"{size} variables cannot be {role}: there are {len(names)} to choose from"
        )
    return [names[i] for i in _sample(random, len(names), size)]


def _row(random: Random, states: int) -> list[float]:
    cuts = [-1, *_sample(random, _GRAIN - 1, states - 1), _GRAIN - 1]
    return [(high - low) / _GRAIN for low, high in pairwise(cuts)]
