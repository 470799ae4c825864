"""The contestants of `benchmarks.wide`. Each yields its `seconds` and its answer."""

import contextlib
import itertools
import math
import signal
import sys
from pathlib import Path

import numpy as np
import psutil

import bayesat
from bayesat.comparison.timing import Steps, peak_bytes, timed
from bayesat.models.evidence import resolve
from bayesat.models.graph import FactorGraph
from benchmarks.harness import median_of

MOST_FLOPS = 2e11  # per second: more than one core reaches
SLOW_SECONDS, ROUNDS = 5, 9


def load(path: Path):
    model = bayesat.load(path)
    return model, bayesat.load_evidence(beside(path, ".evid"), model)


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name.removesuffix(".gz") + suffix)


def with_bayesat(path: Path, query: str, threads: int, memory_limit: float) -> Steps:
    def ask(model, evidence, limit):
        return _answer(bayesat.Engine(model, threads=threads, memory_limit=limit), query, evidence)

    random = np.random.default_rng(0)
    pairs = itertools.combinations(range(18), 2)
    factors = [bayesat.Factor(pair, random.uniform(0.5, 1.5, (2, 2))) for pair in pairs]
    warm_up = bayesat.MarkovRandomField(dict.fromkeys(range(18), 2), factors)
    for limit in (1e9, 1e6):  # whole, and in slices
        with contextlib.suppress(bayesat.LimitExceeded):
            ask(warm_up, {}, limit)

    model, evidence = load(path)
    if sys.platform == "linux":  # forget the peaks of warming up and loading
        Path("/proc/self/clear_refs").write_text("5")
    resident = psutil.Process().memory_info().rss
    seconds, answer = timed(ask, model, evidence, memory_limit)
    yield "growth", peak_bytes() - resident
    if seconds < SLOW_SECONDS:
        seconds = median_of(lambda: timed(ask, model, evidence, memory_limit)[0], seconds=2, most=5)
    yield "seconds", seconds
    if query == "marginals":
        answer = [np.array(list(answer[name].values())) for name in model.variables]
    yield "answer", answer


def with_one_thread_and_two(path: Path, query: str) -> Steps:
    """They take turns, since fresh memory can double the time of a process's first runs."""
    model, evidence = load(path)

    def trial(threads):
        return timed(_answer, bayesat.Engine(model, threads=threads), query, evidence)[0]

    _, *rounds = ([trial(1), trial(2)] for _ in range(1 + ROUNDS))
    yield from zip(("one", "two"), np.median(rounds, axis=0).tolist(), strict=True)


def _answer(engine: bayesat.Engine, query: str, evidence):
    if query == "partition":
        return engine.log_partition(evidence)
    return engine.marginals(evidence).to_dict()


def with_pyagrum(path: Path, cap: float) -> Steps:
    import pyagrum as gum

    gum.setNumberOfThreads(1)
    graph, kept, _ = _conditioned(path)
    field = gum.MarkovRandomField()
    for variable, size in enumerate(graph.cardinality.tolist()):
        field.add(gum.LabelizedVariable(str(variable), "", size))
    for factor in range(graph.factor_count):
        scope = graph.scope(factor).tolist()
        tensor = field.addFactor([str(variable) for variable in scope])
        axes = [scope.index(int(name)) for name in reversed(tensor.names)]  # its first is fastest
        tensor.fillWith(graph.table(factor).transpose(axes).ravel().tolist())

    def ask():
        engine = gum.ShaferShenoyMRFInference(field)
        engine.makeInference()
        return [engine.posterior(node).toarray() for node in range(len(kept))]

    seconds, posteriors = _timed_within(cap, ask)
    yield "seconds", seconds
    yield "answer", dict(zip(kept, posteriors, strict=True))


def with_ganak(path: Path, expected: float, cap: float) -> Steps:
    from pyganak import WeightedCounter

    from bayesat.encoders.cnf import WeightedCnf

    graph, _, log_scale = _conditioned(path)
    cnf = WeightedCnf.of(graph)
    clauses = [list(map(int, clause)) for clause in cnf.clauses()]
    weights = cnf.literal_weights(graph.weights, np.ones(graph.cardinality.sum()))
    shift = _excess(expected, log_scale)
    shift = shift if abs(shift) > 600 else 0  # weights of one are left alone where possible
    true, false = (side * math.exp(-shift / cnf.boolean_count) for side in weights)

    def count():
        counter = WeightedCounter()
        counter.new_vars(cnf.boolean_count)
        counter.add_clauses(clauses)
        for boolean in np.flatnonzero((true != 1) | (false != 1)).tolist():
            counter.set_lit_weight(boolean + 1, true[boolean])
            counter.set_lit_weight(-boolean - 1, false[boolean])
        return counter.count()

    seconds, total = _timed_within(cap, count)
    yield "seconds", seconds
    yield "answer", _log(total) + shift + log_scale


def with_einsum(path: Path, repeats: int, memory_limit: float, expected: float, cap: float):
    """With the greedy order, or the best of `repeats` randomised ones."""
    import opt_einsum as oe

    graph, _, log_scale = _conditioned(path)
    shift = _excess(expected, log_scale)
    factors = range(graph.factor_count)
    tables = [graph.table(factor) * math.exp(-shift / len(factors)) for factor in factors]
    terms = ("".join(map(oe.get_symbol, graph.scope(factor).tolist())) for factor in factors)
    equation = ",".join(terms) + "->"
    optimiser = oe.RandomGreedy(max_repeats=repeats) if repeats > 1 else "greedy"

    searching, (order, plan) = _timed_within(
        cap, lambda: oe.contract_path(equation, *tables, optimize=optimiser)
    )
    if plan.opt_cost > MOST_FLOPS * cap or 8 * plan.largest_intermediate > memory_limit:
        yield "refused", True
        return

    def plainly():
        return _log(float(oe.contract(equation, *tables, optimize=order)))

    def rescaling():
        operands, log_total = list(tables), 0.0
        for positions, _, step, *_ in plan.contraction_list:
            result = oe.contract(step, *[operands.pop(position) for position in positions])
            largest = float(result.max())
            log_total += _log(largest)
            operands.append(result / (largest or 1))
        return log_total

    with np.errstate(all="ignore"):
        seconds, log_total = _timed_within(cap - searching, plainly)
    if not math.isclose(log_total + shift + log_scale, expected, abs_tol=1e-3):
        seconds, log_total = _timed_within(cap - searching, rescaling)
    yield "seconds", searching + seconds
    yield "answer", log_total + shift + log_scale


def _conditioned(path: Path) -> tuple[FactorGraph, list[int], float]:
    """The graph of the unobserved variables, their former numbers, and the log of its scale.

    It has one table for each scope, whose largest entry is one, and each variable is in some table.
    """
    model, evidence = load(path)
    graph, fixed = model.graph, resolve(model, evidence)
    fixed.update(dict.fromkeys(np.flatnonzero(graph.cardinality == 1).tolist(), 0))
    kept = [variable for variable in range(graph.variable_count) if variable not in fixed]
    number = {variable: position for position, variable in enumerate(kept)}
    tables = {}
    for factor in range(graph.factor_count):
        scope = graph.scope(factor).tolist()
        table = graph.table(factor)[tuple(fixed.get(variable, slice(None)) for variable in scope)]
        free = [number[variable] for variable in scope if variable in number]
        key = tuple(sorted(free))
        tables[key] = tables.get(key, 1) * np.transpose(table, np.argsort(free).tolist())
    sizes = graph.cardinality[kept].tolist()
    for variable in set(range(len(kept))).difference(*tables):
        tables[variable,] = np.ones(sizes[variable])
    log_scale = sum(_log(table.max()) for table in tables.values())
    tables.pop((), None)
    scaled = [table / (table.max() or 1) for table in tables.values()]
    return FactorGraph.pack(sizes, list(tables), scaled), kept, log_scale


def _excess(expected: float, log_scale: float) -> float:
    """The log of what a peer's answer is divided by, to lie well within the range of a double."""
    return expected - log_scale if math.isfinite(expected) else 0.0


def _timed_within(cap: float, work):
    """SIGALRM has no handler, so it ends the process even inside native code."""
    signal.setitimer(signal.ITIMER_REAL, max(cap, 1e-3))
    result = timed(work)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return result


def _log(weight: float) -> float:
    return math.log(weight) if weight else -math.inf
