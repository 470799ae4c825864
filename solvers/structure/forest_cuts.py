"""A tight linear relaxation for polytrees.

The families of a polytree, each taken as one set with its child, form a hyperforest. So for every
set S of variables, the sum of |family ∩ S| - 1 over the families that meet S is at most |S| - 1.
These rows imply the cluster cuts and the forest rows on edges. The most violated one that holds a
given variable is a minimum cut (as in Warme's spanning trees in hypergraphs, 1998).
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from ortools.graph.python.max_flow import SimpleMaxFlow
from ortools.linear_solver import pywraplp

from bayesat.encoders.budget import Budget
from bayesat.encoders.structure_program import Cut, extra_parent_cuts, losses
from bayesat.models.arrays import Flags, Floats, Ints
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.local_scores import LocalScores

_ROUNDS = 200
_UNIT = 2**30
_VIOLATION = 1e-4
_BYTES_PER_TERM = 100


class Relaxation(NamedTuple):
    shares: Floats
    """Of each family, in the fractional optimum."""
    least_losses: Floats
    """For each family, the least by which a graph with it falls short of every child's best."""
    cuts: list[Cut]
    """Those that hold the optimum in place."""


def relaxations(scores: LocalScores, shape: GraphClass, budget: Budget) -> Iterator[Relaxation]:
    """One for each round of cuts. Every child must have a family."""
    loss, children = losses(scores), scores.children
    unit = max(float(loss.max()), 1.0) / 1000
    solver = pywraplp.Solver.CreateSolver("GLOP")
    solver.SetSolverSpecificParametersAsString("use_preprocessing:false use_dual_simplex:true")
    objective, ones = solver.Objective(), [solver.Constraint(1, 1) for _ in scores.names]
    columns = [solver.NumVar(0, math.inf, "") for _ in loss]
    for column, child, cost in zip(columns, children.tolist(), (loss / unit).tolist(), strict=True):
        ones[child].SetCoefficient(column, 1)
        objective.SetCoefficient(column, cost)

    cuts: list[Cut] = []
    rows, fresh = [], extra_parent_cuts(scores, shape)
    for _ in range(_ROUNDS):
        cuts += fresh
        budget.check_memory(_BYTES_PER_TERM * sum(len(cut[0]) for cut in cuts), "the relaxation")
        for families, coefficients, most in fresh:
            budget.check_time()
            rows.append(solver.Constraint(-math.inf, float(most)))
            for family, coefficient in zip(families.tolist(), coefficients.tolist(), strict=True):
                rows[-1].SetCoefficient(columns[family], coefficient)
        if budget.time_limit < math.inf:
            solver.SetTimeLimit(int(1000 * min(max(budget.seconds_left, 0), 1e9)) + 100)
        status = solver.Solve()
        budget.check_time()
        if status != solver.OPTIMAL:
            return
        shares = np.array([column.solution_value() for column in columns])
        prices = [-unit * row.dual_value() for row in rows]
        tight = [(cut, price) for cut, price in zip(cuts, prices, strict=True) if price > 0]
        yield Relaxation(shares, _least_losses(scores, tight), [cut for cut, _ in tight])
        fresh = list(_violated(scores, shares, budget))
        if not fresh:
            return


def _least_losses(scores: LocalScores, priced: list[tuple[Cut, float]]) -> Floats:
    """Lagrangian bounds, which hold for any positive prices however inexact."""
    reduced, refund = losses(scores), 0.0
    for (families, coefficients, most), price in priced:
        reduced[families] += price * coefficients
        refund += price * most
    least = np.minimum.reduceat(reduced, scores.family_start[:-1])
    rounding = np.finfo(float).eps * (len(priced) + len(least)) * (reduced + least.sum() + refund)
    return reduced - least[scores.children] + (least.sum() - refund) - rounding


def _violated(scores: LocalScores, shares: Floats, budget: Budget) -> Iterator[Cut]:
    sizes = np.diff(scores.parent_start)
    owners = np.concatenate([np.arange(len(sizes)), np.repeat(np.arange(len(sizes)), sizes)])
    members = np.concatenate([scores.children, scores.parent_variables])
    used = ((shares > 1e-9) & (sizes > 0))[owners]
    support, edges = np.unique(owners[used], return_inverse=True)
    hypergraph = len(scores.names), members[used], edges, shares[support]
    for inside in itertools.chain(_dense_pairs(*hypergraph), _dense_sets(*hypergraph, budget)):
        excess = np.bincount(owners[inside[members]], minlength=len(sizes)) - 1
        families, most = np.flatnonzero(excess > 0), int(inside.sum()) - 1
        if shares[families] @ excess[families] > most + _VIOLATION:
            yield families, excess[families], most


def _dense_pairs(count: int, members: Ints, edges: Ints, weights: Floats) -> Iterator[Flags]:
    """Their rows are short, and save many rounds of long ones."""
    incidence = np.zeros((count, len(weights)))
    incidence[members, edges] = 1
    for pair in np.argwhere(np.triu((incidence * weights) @ incidence.T, 1) > 1 + _VIOLATION):
        yield np.isin(np.arange(count), pair)


def _dense_sets(
    count: int, members: Ints, edges: Ints, weights: Floats, budget: Budget
) -> Iterator[Flags]:
    """For each variable, the set with the least slack of those in which it is the first.

    Up to a constant, slack is 1 - degree for each variable plus the weight of each edge touched.
    """
    capacity = np.rint(weights * _UNIT).astype(np.int64)
    profit = np.bincount(members, capacity[edges], count).astype(np.int64) - _UNIT
    endless = int(np.abs(profit).sum() + capacity.sum()) + 1
    source, sink, nodes = count + len(weights), count + len(weights) + 1, np.arange(count)
    flow = SimpleMaxFlow()

    def connect(tails: Ints | int, heads: Ints | int, capacities: Ints | int) -> list[int]:
        return list(flow.add_arcs_with_capacity(*np.broadcast_arrays(tails, heads, capacities)))

    taken = connect(source, nodes, np.maximum(profit, 0))
    left = connect(nodes, sink, np.maximum(-profit, 0))
    connect(members, count + edges, endless)
    connect(count + np.arange(len(weights)), sink, capacity)
    for first in range(count):
        budget.check_time()
        flow.set_arc_capacity(taken[first], endless)
        flow.solve(source, sink)
        yield np.isin(nodes, flow.get_source_side_min_cut())
        flow.set_arc_capacity(taken[first], 0)
        flow.set_arc_capacity(left[first], endless)
