"""One run, as its own process sees it: warm up, load, start the clock, solve, and judge."""

import contextlib
import functools
import itertools
import math
import numbers
import pkgutil
import random
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import bayesat
from bayesat.comparison.contestants import Contestant
from bayesat.comparison.instances import Instance, Problem
from bayesat.comparison.peers import PEERS
from bayesat.comparison.timing import DEADLINE, Steps
from bayesat.encoders.budget import Budget
from bayesat.encoders.dimacs import counting_formula, maxsat_formula
from bayesat.encoders.posing import pose
from bayesat.encoders.simplify import simplify
from bayesat.models.errors import BayesatError, ImpossibleEvidence, LimitExceeded, SolverError
from bayesat.models.evidence import conjoin, describe, likelihoods, resolve
from bayesat.results import Explanation

_GRACE_SECONDS = 1.0  # to hand over the best answer so far
_JUDGING_SECONDS = 60.0


def trial(
    contestant: Contestant,
    instance: Instance,
    task: str,
    options: Mapping[str, Any],
    limits: Budget,
) -> Steps:
    """The steps are named after the fields of a `Run`."""
    try:
        problem = instance.problem(task, options)
        if not contestant.is_function:
            _warm_up(contestant, problem, limits)
        if contestant.is_ours and task not in ("learn", "map"):
            yield from _formula_size(contestant, problem)
        solve = _prepared(contestant, problem, limits)
        yield DEADLINE, limits.time_limit + _GRACE_SECONDS
        started, answer = time.perf_counter(), None
        try:
            answer = solve()
        except ImpossibleEvidence:
            answer = -math.inf
        except LimitExceeded as error:
            is_late = time.perf_counter() - started >= limits.time_limit
            yield "message", str(error)
            yield "status", "timeout" if is_late else "memout"
            return
        seconds = time.perf_counter() - started
        yield "seconds", seconds
        yield DEADLINE, _JUDGING_SECONDS
        value = _value(answer, problem)
    except NotImplementedError as error:
        yield "message", str(error)
        yield "status", "unsupported"
        return
    if value > -math.inf:
        yield "value", value
    if getattr(answer, "status", None) == "feasible":
        yield "status", "feasible"
    elif seconds > limits.time_limit:
        yield "status", "timeout"
    else:
        yield "status", "solved" if value > -math.inf else "impossible"


def _prepared(contestant: Contestant, problem: Problem, limits: Budget) -> Callable[[], object]:
    """The call that is timed."""
    if contestant.is_function:
        return functools.partial(pkgutil.resolve_name(str(contestant.solver)), problem)
    if not contestant.is_ours:
        return PEERS[str(contestant.solver)][0](problem, limits.threads)
    options: dict[str, Any] = {
        "solver": contestant.solver,
        "threads": limits.threads,
        "time_limit": limits.time_limit,
        "memory_limit": limits.memory_limit,
    }
    if problem.model is None:
        return functools.partial(bayesat.learn, problem.path, **problem.options, **options)
    engine = bayesat.Engine(
        problem.model, encoding=contestant.encoding, at_most_one=contestant.at_most_one, **options
    )
    queries: dict[str, Callable[..., object]] = {
        "count": engine.log_partition,
        "marginals": engine.marginals,
        "mpe": engine.mpe,
        "map": functools.partial(engine.marginal_map, problem.query),
    }
    return functools.partial(queries[problem.task], problem.evidence)


def _warm_up(contestant: Contestant, problem: Problem, limits: Budget) -> None:
    """Load the contestant's libraries and kernels, on problems that it cannot reuse."""
    unhurried = replace(limits, time_limit=math.inf)
    rounds = [(contestant, unhurried)]
    if not isinstance(contestant.solver, str):  # a command may never end
        rounds = [(Contestant("sdd"), unhurried), (contestant, replace(limits, time_limit=1))]
    with tempfile.TemporaryDirectory() as folder:
        for exercise in _exercises(contestant, problem, Path(folder)):
            for who, budget in rounds:
                with contextlib.suppress(BayesatError):  # the run itself will report it
                    _prepared(who, exercise, budget)()


def _exercises(contestant: Contestant, problem: Problem, folder: Path) -> Iterator[Problem]:
    """A tiny problem for everyone, and one that takes our own solvers down their longer routes."""
    generator, task = np.random.default_rng(1), problem.task
    if task == "learn":
        for count in (4, 30) if contestant.solver == "auto" else (4,):
            noise, path = generator.random((200, count + 2)), folder / "exercise.csv"
            rows = noise[:, 2:] + noise[:, 1:-1] + noise[:, :-2] > 1.5
            header = ",".join(f"v{column}" for column in range(count))
            np.savetxt(path, rows, "%d", ",", header=header, comments="")
            yield Problem(task, path, options={"max_parents": 2})
        return
    yield Problem(task, folder, bayesat.example("asia"), {"xray": "yes"}, ("lung", "asia"))
    if contestant.solver in ("auto", "sdd", "maxsat", "cpsat") and not contestant.choice().encoding:
        count = 32 if task == "mpe" and contestant.solver != "sdd" else 18
        pairs = itertools.combinations(range(count), 2)
        factors = [bayesat.Factor(pair, generator.random((2, 2)) + 4 * np.eye(2)) for pair in pairs]
        clique = bayesat.MarkovRandomField(dict.fromkeys(range(count), 2), factors)
        yield Problem(task, folder, clique, {}, ("0", "1"))


def _formula_size(contestant: Contestant, problem: Problem) -> Steps:
    """Of a named encoding, with the evidence folded in. Soft clauses count."""
    model, encoding = problem.model, contestant.choice().encoding
    if model is None or encoding is None:
        return
    findings = resolve(model, problem.evidence)
    if problem.task == "mpe":
        free = [v for v in range(len(model.variables)) if v not in findings]
        if posed := pose(model, findings, free):
            costs = maxsat_formula(posed[0].graph, encoding)
            yield "variables", costs.boolean_count
            yield "clauses", costs.clause_count + len(costs.prices)
    elif simple := simplify(model.graph, likelihoods(model, findings) > 0, model.barren(findings)):
        formula = counting_formula(simple.graph, encoding)
        yield "variables", formula.boolean_count
        yield "clauses", formula.clause_count


def _value(answer: Any, problem: Problem) -> float:
    """The one number by which answers are compared; -inf if the evidence is impossible."""
    if isinstance(answer, Explanation):
        return answer.log_weight
    if isinstance(answer, Mapping) and problem.model is not None:
        if problem.task == "marginals":
            free = (name for name in problem.model.variables if name not in problem.evidence)
            answer = _checksum(answer[name] for name in free)
        elif problem.task != "count":
            answer = _log_weight(answer, problem)
    number = getattr(answer, "score", answer)
    if not isinstance(number, numbers.Real) or not float(number) < math.inf:
        raise SolverError(f"{answer!r:.80} is not an answer to the task {problem.task}")
    return float(number)


def _log_weight(assignment: Mapping[str, Any], problem: Problem) -> float:
    """A variable with a likelihood needs a state too, and the likelihood weighs that state."""
    model = problem.model
    assert model is not None
    asked = problem.unobserved(problem.query if problem.task == "map" else model.variables)
    if missing := [name for name in asked if name not in assignment]:
        raise SolverError(f"the answer gives no state to {missing[0]!r}")
    chosen = resolve(model, {name: assignment[name] for name in asked})
    findings = conjoin(model, chosen, resolve(model, problem.evidence))
    return bayesat.Engine(model, threads=1).log_partition(describe(model, findings))


def _checksum(distributions: Iterator[Any]) -> float:
    """A fixed random projection: an error in one probability moves it by at least as much."""
    draw, terms = random.Random(0).random, []  # the one stream that Python keeps across versions
    for distribution in distributions:
        for p in distribution.values() if isinstance(distribution, Mapping) else distribution:
            terms.append(math.copysign(1 + draw(), draw() - 0.5) * p)
    return math.fsum(terms)
