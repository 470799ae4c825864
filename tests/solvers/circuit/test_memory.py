"""Threads, recomputation and slices, each forced on fields that einsum can check."""

import math
import tracemalloc

import numpy as np
import psutil
import pytest

from bayesat import Engine, Factor, LimitExceeded, MarkovRandomField
from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import elimination_tree
from bayesat.encoders.ordering import find_order
from bayesat.solvers.circuit import passes, slicing, storage, workspace
from bayesat.solvers.circuit.dense import dense_circuit
from bayesat.solvers.circuit.evaluator import Evaluator, least_bytes
from tests.medium import complete_field, log_total_and_marginals, random_field

FIELDS = {
    "complete": lambda: complete_field(1, 17),
    "three states": lambda: complete_field(2, 10, states=3),
    "zeros": lambda: random_field(2, 15, 80, zeros=0.01),
}


@pytest.fixture(params=FIELDS)
def field(request):
    return FIELDS[request.param]()


def circuit_of(graph):
    return dense_circuit(graph, elimination_tree(graph, find_order(graph, Budget(), passes=0)))


def grid(rows, columns):
    random, factors = np.random.default_rng(0), []
    for v in range(rows * columns):
        right = [v + 1] if (v + 1) % columns else []
        below = [v + columns] if v + columns < rows * columns else []
        factors += [Factor([v, u], random.uniform(0.5, 2, 4)) for u in right + below]
    return MarkovRandomField(dict.fromkeys(range(rows * columns), 2), factors)


@pytest.mark.parametrize("room", [math.inf, 0], ids=["stored", "recomputed"])
@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize("tiny", [1, 1e-200], ids=["plain", "logarithms"])
def test_parts_and_segments_change_nothing(field, threads, room, tiny, monkeypatch):
    monkeypatch.setattr(passes, "WORTH_SHARING", 300)
    monkeypatch.setattr(passes, "ELEMENTS_PER_CALL", 1500)
    monkeypatch.setattr(storage, "FEW_CELLS", 0)
    ban = np.ones(field.graph.cardinality[:2])
    ban[-1, -1] = 0
    cancelling = [Factor([0, 1], np.where(ban, tiny, 1))] * 3  # its 1 keeps it from being scaled
    plain = MarkovRandomField(field.variables, [*field.factors, Factor([0, 1], ban)])
    graph = MarkovRandomField(field.variables, [*plain.factors, *cancelling]).graph
    log_total, marginals = log_total_and_marginals(plain)

    circuit = circuit_of(graph)
    for descend in (False, True):
        schedule = passes.Schedule.of(
            circuit, storage.plan_storage(circuit, descend, room), threads
        )
        assert any(stage.parts is not None for segment in schedule.segments for stage in segment)
        evaluator, ones = Evaluator(circuit, graph.weights), np.ones(len(marginals))
        found = evaluator.count(ones, Budget(threads), descend, schedule)
        assert found.log_total == pytest.approx(log_total + 3 * math.log(tiny), abs=1e-10)
    assert found.marginals == pytest.approx(marginals, abs=1e-10)


@pytest.mark.parametrize("tiers", [1, 2, 3])
@pytest.mark.parametrize("parts", [1, 2, 5])
def test_no_value_is_overwritten_before_its_last_use(parts, tiers):
    random, count = np.random.default_rng(parts), 300
    sizes = random.integers(1, 30, count)
    reader = np.minimum(np.arange(count) + random.geometric(0.2, count), count - 1)
    cuts, resume, places = storage._checkpoints(sizes, reader, parts, tiers)
    memory = np.full((places + sizes).max(), -1)
    cells = [memory[at : at + size] for at, size in zip(places, sizes, strict=True)]

    def visit(turns, compute):
        for turn in turns:
            if compute:
                cells[turn][:] = turn
            for needed in [turn, *np.flatnonzero(reader == turn)]:
                assert (cells[needed] == needed).all()

    for _ in range(2):  # the second time from what the first left behind
        for segment in reversed(range(len(resume))):
            visit(range(cuts[resume[segment]], cuts[segment + 1]), compute=True)
            visit(range(cuts[segment], cuts[segment + 1]), compute=False)
    assert parts == 1 or len(memory) < 0.6 * sizes.sum()


def test_recomputing_a_long_strip_needs_a_fraction_of_its_values():
    graph = grid(60, 10).graph
    circuit = dense_circuit(graph, elimination_tree(graph, np.arange(600)))
    stored, recomputed = (storage.plan_storage(circuit, True, room) for room in (math.inf, 0))
    assert recomputed.value_cells < stored.value_cells / 8
    evaluator, ones = Evaluator(circuit, graph.weights), np.ones(1200)
    found = evaluator.count(ones, Budget(), True, passes.Schedule.of(circuit, recomputed, 1))

    row, log_total = np.ones([2] * 10), 0.0  # a transfer matrix, applied one table at a time
    for factor in grid(60, 10).factors:
        v, u = map(int, factor.scope)
        axes, column = list(range(10)), v % 10
        if u == v + 1:
            row = np.einsum(row, axes, factor.table, [column, column + 1], axes)
        else:
            row = np.einsum(
                row, axes, factor.table, [column, 10], [*axes[:column], 10, *axes[column + 1 :]]
            )
        log_total, row = log_total + math.log(row.sum()), row / row.sum()
    assert found.log_total == pytest.approx(log_total)
    assert found.marginals[-2:] == pytest.approx(row.reshape(-1, 2).sum(axis=0))


def test_slices_add_up_to_the_whole(field):
    engine = Engine(field, memory_limit=3.1 * least_bytes(field.graph))
    assert engine.plan().slices > 1
    seen = {"0": dict(zip(field.variables["0"], [0.2, 3, 1], strict=False))}
    likelihoods = np.ones(field.first_cell[-1])
    likelihoods[: field.first_cell[1]] = list(seen["0"].values())
    log_total, marginals = log_total_and_marginals(field, likelihoods)
    assert engine.log_partition(seen) == pytest.approx(log_total, abs=1e-11)
    found = [p for posterior in engine.marginals(seen).values() for p in posterior.values()]
    assert found == pytest.approx(marginals, abs=1e-12)


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_a_large_count_is_sliced_among_threads(threads, monkeypatch):
    monkeypatch.setattr(slicing, "_AMPLE_BYTES", 4e6)
    field, budget = complete_field(0, 20), Budget(threads)
    graph, ones = field.graph, np.ones(40)
    whole, plan = slicing.plan_slices(graph, np.arange(20), True, budget)
    assert plan.at_once(budget) == (threads if plan.variables else 1)
    assert (plan.bytes < whole.bytes) == (threads < 3)  # three cannot share two slices
    log_total, marginals = log_total_and_marginals(field)
    found = slicing.count_in_slices(graph, plan, ones, budget, True)
    assert found.log_total == pytest.approx(log_total, abs=1e-11)
    assert found.marginals == pytest.approx(marginals, abs=1e-12)


@pytest.mark.parametrize("limit", [4e6, 4e7])
def test_the_memory_limit_holds(limit, monkeypatch):
    monkeypatch.setattr(workspace, "MAPPED_BYTES", math.inf)  # or tracemalloc would not see them
    field = complete_field(0, 23)
    assert Engine(field).plan().needed_bytes > 2 * limit
    Engine(field, memory_limit=limit).marginals()  # loads the kernels
    tracemalloc.start()
    try:
        Engine(field, memory_limit=limit).marginals()
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


def test_large_cells_go_back_to_the_system_at_once():
    process, size = psutil.Process(), 3 * workspace.MAPPED_BYTES
    for _ in range(3):  # by the second time, the heap would keep them
        cells = workspace._cells(size // 8, 1)
        cells.fill(1)
        held = process.memory_info().rss
        del cells
        assert process.memory_info().rss < held - size / 2


def test_a_limit_too_small_for_any_slice_is_refused():
    with pytest.raises(LimitExceeded, match="memory limit") as caught:
        Engine(complete_field(0, 12), memory_limit=1000).marginals()
    assert caught.value.needed_bytes > 1000
