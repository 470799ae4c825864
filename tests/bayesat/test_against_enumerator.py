"""Every solver, through the engine, against sums and maxima of the enumerator's weights."""

import itertools
import math
from fractions import Fraction

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesat import Engine, ImpossibleEvidence
from bayesat.encoders.budget import Budget
from bayesat.models.entries import log_of
from bayesat.models.evidence import resolve
from bayesat.models.jit import interpret_up_to
from bayesat.solvers.enumerator import weighted_assignments
from tests.bayesat.answers import each_counter, each_maximiser
from tests.strategies import evidence_for, models

EXAMPLES = {
    "sdd": 50,
    "search": 30,
    "maxsat": 60,
    "cpsat": 20,
    "pysdd": 15,
    "auto": 10,
    "enumerate": 6,
}


class Truth:
    """The answers under some evidence, by their definitions."""

    def __init__(self, model, evidence):
        self.model, self.evidence = model, evidence
        self.weighted = [
            ({v: model.variables[v][s] for v, s in zip(model.variables, states, strict=True)}, w)
            for states, w in weighted_assignments(model, resolve(model, evidence), Budget())
        ]
        self.total = sum((weight for _, weight in self.weighted), Fraction())

    def joint(self, variables):
        domains = [self.model.variables[name] for name in variables]
        table = dict.fromkeys(itertools.product(*domains), Fraction())
        for assignment, weight in self.weighted:
            table[tuple(assignment[name] for name in variables)] += weight
        return {states: weight / self.total for states, weight in table.items()}

    def marginals(self, variables):
        return {(v, s): p for v in variables for (s,), p in self.joint([v]).items()}

    def probability(self, event):
        sets = [{given} if isinstance(given, str) else given for given in event.values()]
        joint = self.joint(list(event))
        return sum(joint[states] for states in itertools.product(*sets))

    def assert_refuses(self, query):
        """The query raises, with findings that clash and would not without any one of them."""
        with pytest.raises(ImpossibleEvidence) as raised:
            query()
        conflict = raised.value.conflict
        assert Truth(self.model, conflict).total == 0
        assert Truth(self.model, {name: self.evidence[name] for name in conflict}).total == 0
        for dropped in conflict:
            assert Truth(self.model, {v: conflict[v] for v in conflict if v != dropped}).total > 0


def close(expected):
    """Small probabilities must be as right, relatively, as large ones."""
    return pytest.approx({key: float(p) for key, p in expected.items()}, rel=1e-9, abs=1e-300)


def close_log(expected):
    return pytest.approx(log_of(expected), abs=1e-9, rel=0)


def some_variables(model, **sizes):
    return st.lists(st.sampled_from(list(model.variables)), unique=True, **sizes)


def frames_for(model):
    """Rows of states and gaps, at times more than the evaluator takes side by side."""

    def frame(columns, length, random):
        choices = {name: [*model.variables[name], None] for name in columns}
        cells = {name: random.choices(states, k=length) for name, states in choices.items()}
        return pd.DataFrame(cells, random.sample(range(1000), length), dtype=object)

    columns, random = some_variables(model, min_size=1), st.randoms(use_true_random=True)
    return st.builds(frame, columns, st.sampled_from([4, 1, 2, 37]), random)


def truths_of(model, frame):
    rows = [tuple((v, s) for v, s in row.items() if s) for row in frame.to_dict("records")]
    distinct = {row: Truth(model, dict(row)) for row in set(rows)}
    return [distinct[row] for row in rows]


def check_marginals(draw, engine, truth):
    variables = draw(st.none() | some_variables(engine.model, min_size=1))
    if not truth.total:
        truth.assert_refuses(lambda: engine.marginals(truth.evidence, variables=variables))
        return
    found = engine.marginals(truth.evidence, variables=variables)
    expected = truth.marginals(variables or engine.model.variables)
    assert {(v, s): p for v in found for s, p in found[v].items()} == close(expected)


def check_probability(draw, engine, truth):
    event = draw(evidence_for(engine.model, kinds=["hard", "set"]))
    assert engine.log_partition(truth.evidence) == close_log(truth.total)
    if not truth.total:
        truth.assert_refuses(lambda: engine.probability(event, truth.evidence))
        return
    assert engine.probability(event, truth.evidence).log == close_log(truth.probability(event))


def check_joint(draw, engine, truth):
    variables = draw(some_variables(engine.model, min_size=1, max_size=3))
    if not truth.total:
        truth.assert_refuses(lambda: engine.joint(variables, truth.evidence))
        return
    assert dict(engine.joint(variables, truth.evidence)) == close(truth.joint(variables))


def check_rows(draw, engine, _):
    model = engine.model
    frame, variables = draw(frames_for(model)), draw(some_variables(model, min_size=1))
    prior, truths = Truth(model, {}), truths_of(model, frame)
    if not prior.total:
        prior.assert_refuses(lambda: engine.log_likelihood(frame))
        return
    found = engine.log_likelihood(frame)
    assert found.index.equals(frame.index)
    assert found.tolist() == [close_log(truth.total / prior.total) for truth in truths]

    possible = [truth.total > 0 for truth in truths]
    if not all(possible):
        truths[possible.index(False)].assert_refuses(lambda: engine.predict_proba(frame))
    predicted = engine.predict_proba(frame[possible], variables)
    assert predicted.index.equals(frame.index[possible])
    expected = {truth: close(truth.marginals(variables)) for truth in set(truths) if truth.total}
    assert predicted.to_dict("records") == [expected[truth] for truth in truths if truth.total]


def check_exact(draw, engine, truth):
    model, seen = engine.model, truth.evidence
    variables = draw(some_variables(model, min_size=1, max_size=2))
    event = draw(evidence_for(model, kinds=["hard", "set"]))
    assert engine.partition(seen, exact=True) == truth.total
    if not truth.total:
        truth.assert_refuses(lambda: engine.marginals(seen, exact=True))
        truth.assert_refuses(lambda: engine.probability(event, seen, exact=True))
        truth.assert_refuses(lambda: engine.joint(variables, seen, exact=True))
        return
    found = engine.marginals(seen, exact=True)
    cells = {(v, s): p for v in found for s, p in found[v].items()}
    assert cells == truth.marginals(model.variables)
    assert all(isinstance(p, Fraction) for p in cells.values())
    assert engine.probability(event, seen, exact=True) == truth.probability(event)
    assert dict(engine.joint(variables, seen, exact=True)) == truth.joint(variables)


def check_mpe(_, engine, truth):
    seen = truth.evidence
    if not truth.total:
        truth.assert_refuses(lambda: engine.mpe(seen))
        return
    best = engine.mpe(seen)
    fixed = {name: state for name, state in seen.items() if isinstance(state, str)}
    assert list(best.assignment) == [name for name in engine.model.variables if name not in fixed]
    [weight] = [w for each, w in truth.weighted if each == {**fixed, **best.assignment}]
    optimum = max(w for _, w in truth.weighted)
    assert log_of(optimum / weight) <= 1e-6
    assert best.log_weight == close_log(weight)
    assert best.posterior.log == close_log(weight / truth.total)
    assert best.status == "optimal"
    assert best.bound == pytest.approx(log_of(optimum), abs=1e-6, rel=0)
    assert engine.mpe(seen) == best


FLOAT_CHECKS = [check_marginals, check_probability, check_joint, check_rows]


def for_random_queries(check, examples, extreme):
    """Runs `check(draw, truth)`, with the truth about a random model and evidence."""

    @settings(max_examples=examples)
    @given(models(extreme=extreme), st.data())
    def run(model, data):
        check(data.draw, Truth(model, data.draw(evidence_for(model, extreme=extreme))))

    run()


@pytest.fixture(params=[False, True], ids=["ordinary", "extreme"])
def extreme(request):
    return request.param


@each_counter
def test_first_queries(solver, extreme):
    def check(draw, truth):
        for each in [*FLOAT_CHECKS, check_exact]:
            each(draw, Engine(truth.model, solver=solver), truth)

    for_random_queries(check, EXAMPLES[solver], extreme)


@each_counter
def test_queries_that_share_one_compilation(solver, extreme):
    def check(draw, truth):
        engine = Engine(truth.model, solver=solver)
        engine.compile()
        for each in FLOAT_CHECKS:
            each(draw, engine, truth)

    for_random_queries(check, EXAMPLES[solver], extreme)


def test_pysdd_in_its_child_process():
    def check(draw, truth):
        engine = Engine(truth.model, solver="pysdd")
        engine.compile()
        check_marginals(draw, engine, truth)

    for_random_queries(check, 4, extreme=False)


def test_answers_stay_right_when_an_engine_compiles_of_its_own_accord(extreme):
    def check(draw, truth):
        model, engine = truth.model, Engine(truth.model)
        for _ in range(6):
            check_marginals(draw, engine, truth)
            truth = Truth(model, draw(evidence_for(model, extreme=extreme)))

    for_random_queries(check, EXAMPLES["auto"], extreme)


@each_maximiser
def test_mpe_is_an_optimum_with_its_true_weight(solver, extreme):
    def check(draw, truth):
        check_mpe(draw, Engine(truth.model, solver=solver), truth)

    for_random_queries(check, EXAMPLES[solver], extreme)


@pytest.mark.parametrize("check", [check_marginals, check_probability, check_mpe])
def test_kernels_that_python_interprets(check, extreme):
    interpret_up_to(math.inf)
    try:
        for_random_queries(lambda draw, truth: check(draw, Engine(truth.model), truth), 30, extreme)
    finally:
        interpret_up_to(0)
