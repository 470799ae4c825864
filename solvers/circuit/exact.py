"""The two passes over a circuit in whole numbers of any size.

Each leaf is brought to one denominator. The circuit is smooth, so every term of the root then has
the same denominator too, and no fraction is reduced until the end.
"""

import itertools
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Ints, Numbers, starts
from bayesat.models.entries import over_one_denominator
from bayesat.solvers.circuit.layers import Circuit

_CHUNK = 1 << 14  # elements between looks at the clock
_OVERHEAD = 40  # bytes of a Python integer and its pointer, digits aside


def count_exactly(
    circuit: Circuit, weights: Numbers, likelihoods: Numbers, budget: Budget, marginals: bool
) -> tuple[Fraction, Numbers | None]:
    """The total, and if asked for and defined, the posterior of every indicator cell."""
    entries, sizes = np.concatenate([weights, likelihoods]), circuit.size[: circuit.leaf_count]
    values, denominator = [], 1
    for first, end in budget.paced(itertools.pairwise(starts(sizes))):
        whole, common = over_one_denominator(entries[first:end])
        values.append(whole)
        denominator *= common
    budget.check_memory(_bytes_needed(circuit, values, marginals), "the exact circuit")

    for layer in range(circuit.layer_count):
        own, *inputs = circuit.slots(layer)
        values.append(np.zeros(circuit.size[own], object))
        for cells, products in _products(circuit, layer, values, budget):
            np.add.at(values[own], cells[0], products)
        for slot in () if marginals else inputs:
            values[slot] = np.empty(0, object)
    total = values[-1][0]
    if not marginals or total == 0:
        return Fraction(total, denominator), None

    flows = {len(values) - 1: values[-1]}
    for layer in reversed(range(circuit.layer_count)):
        own, *inputs = circuit.slots(layer)
        derivatives = flows.pop(own) // np.maximum(values[own], 1)
        targets = {
            port: slot for port, slot in enumerate(inputs, 1) if slot >= circuit.factor_count
        }
        flows |= {slot: np.zeros(circuit.size[slot], object) for slot in targets.values()}
        for cells, products in _products(circuit, layer, values, budget):
            shares = products * derivatives[cells[0]]
            for port, slot in targets.items():
                np.add.at(flows[slot], cells[port], shares)
    parts = (flow for slot in sorted(flows) for flow in flows[slot])
    posterior = [Fraction(part, total) for part in budget.paced(parts)]
    return Fraction(total, denominator), np.array(posterior, object)


def _products(
    circuit: Circuit, layer: int, values: list[Numbers], budget: Budget
) -> Iterator[tuple[Ints, Numbers]]:
    elements = circuit.elements(layer)
    for first in range(0, elements.shape[1], _CHUNK):
        budget.check_time()
        cells = elements[:, first : first + _CHUNK]
        products = np.ones(cells.shape[1], object)
        for slot, column in zip(circuit.slots(layer)[1:], cells[1:], strict=True):
            products *= values[slot][column]
        yield cells, products


def _bytes_needed(circuit: Circuit, leaves: list[Numbers], marginals: bool) -> float:
    """A node has at most the bits of its inputs and of its number of terms; a flow, the root's."""
    bits = [float(sum(leaf).bit_length()) for leaf in leaves]
    for layer in range(circuit.layer_count):
        bits.append(sum(bits[slot] for slot in circuit.slots(layer)[1:]))
    stored = circuit.size * (np.array(bits) / 7.5 + _OVERHEAD)
    passing = 3.0 * circuit.size.max() * (bits[-1] / 7.5 + _OVERHEAD)
    listing = 8.0 * (circuit.element_count * np.diff(circuit.port_start)).max()
    return float(stored.sum() * marginals + passing + 2 * listing)
