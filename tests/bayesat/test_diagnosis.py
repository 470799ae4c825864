"""The next-question queries, held to the enumerator."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bayesat
from bayesat import BayesianNetwork, Engine, Factor, Is, MarkovRandomField, Node
from bayesat.cli import run
from bayesat.relational import RelationalNetwork, relations, variables, when
from tests.strategies import evidence_for, models, networks

quick = settings(max_examples=40)


def oracle(model):
    return Engine(model, solver="enumerate")


@st.composite
def cases(draw, kind=models):
    model = draw(kind(max_variables=4))
    evidence = draw(evidence_for(model))
    assume(oracle(model).partition(evidence, exact=True))
    name = draw(st.sampled_from(list(model.variables)))
    return model, evidence, {name: draw(st.sampled_from(model.variables[name]))}


def entropy(model, names, evidence):
    return -sum(p * math.log2(p) for p in oracle(model).joint(names, evidence).values() if p)


@quick
@given(cases(), st.booleans())
def test_next_findings_are_mutual_information(case, compiled):
    model, evidence, event = case
    targets, engine = list({*event, "v0"}), Engine(model)
    if compiled:
        engine.compile()
    found = engine.next_findings(targets, evidence)
    assert found == pytest.approx(
        {
            name: entropy(model, targets, evidence)
            + entropy(model, [name], evidence)
            - entropy(model, [*targets, name], evidence)
            for name in model.variables
            if name not in targets and not isinstance(evidence.get(name), str)
        },
        abs=1e-9,
    )
    assert list(found.values()) == sorted(found.values(), reverse=True)


@quick
@given(cases(), st.booleans())
def test_impacts_retract_each_finding(case, in_rows):
    model, evidence, event = case
    engine = Engine(model, solver="search" if in_rows else "auto")
    found = engine.finding_impacts(event, evidence)
    posterior = oracle(model).probability(event, evidence)
    assert found.keys() == evidence.keys()
    for name, impact in found.items():
        without = oracle(model).probability(event, {k: v for k, v in evidence.items() if k != name})
        assert impact == pytest.approx((without, posterior - without), abs=1e-9)


def test_impacts_of_thousands_of_findings():
    signs = [Node(f"S{i}", 2, [[0.75, 0.25], [0.25, 0.75]], "C") for i in range(4001)]
    engine = Engine(BayesianNetwork([Node("C", 2, [0.5, 0.5]), *signs]), memory_limit=5e7)
    found = engine.finding_impacts({"C": 0}, {f"S{i}": i % 2 for i in range(4001)})
    assert (found.posterior, found["S0"].without, found["S1"].without) == pytest.approx(
        (0.75, 0.5, 0.9)
    )


def nudged(model, parameter, step):
    tables = model.exact_tables()
    place = tuple(model.variables[name].index(state) for name, state in parameter.states.items())
    table = tables[parameter.factor]
    if isinstance(model, BayesianNetwork):
        row, old = table[place[:-1]], table[place]
        step *= 0 if len(row) == 1 else -1 if old == 1 else 1
        row -= step * row / (1 - old) if old < 1 else step / max(1, len(row) - 1)
        table[place] = old + step
    else:
        table[place] += step
    factors = [Factor(f.scope, t) for f, t in zip(model.factors, tables, strict=True)]
    return MarkovRandomField(model.variables, factors), step


@quick
@given(cases(), st.booleans())
def test_sensitivity_is_a_finite_difference(case, constrained):
    model, evidence, event = case
    if constrained:
        event = Is(*next(iter(event.items()))) | Is("v0", "s0")
    found = Engine(model).sensitivity(event, evidence)
    posterior = oracle(model).probability(event, evidence, exact=True)
    assert len(found) == sum(factor.table.size for factor in model.factors)
    for parameter in found[:: 1 + len(found) // 8]:
        other, step = nudged(model, parameter, Fraction(1, 10**40))
        change = oracle(other).probability(event, evidence, exact=True) - posterior
        assert parameter.derivative == pytest.approx(float(step and change / step), 1e-6, 1e-8)


@quick
@given(cases())
def test_samples_follow_the_posterior(case):
    model, evidence, _ = case
    count, names = 4000, list(model.variables)
    frame = Engine(model).sample(count, evidence, seed=1)
    assert frame.equals(Engine(model).sample(count, evidence, seed=1))
    seen = frame.value_counts().to_dict()
    for states, p in oracle(model).joint(names, evidence).items():
        slack = 5 * math.sqrt(count * p * abs(1 - p)) + 3 if p else 0
        assert abs(seen.get(states, 0) - count * p) <= slack


@quick
@given(cases(networks))
def test_intervening_drops_the_variables_own_table(case):
    net, _, do = case
    names, engine = list(net.variables), Engine(net)
    tables = zip(net.factors, net.exact_tables(), strict=True)
    kept = [Factor(f.scope, table) for f, table in tables if f.scope[-1] not in do]
    cut = oracle(MarkovRandomField(net.variables, kept))
    engine.compile()
    assert dict(engine.joint(names, do=do, exact=True)) == dict(cut.joint(names, do, exact=True))
    assert engine.marginals(do=do, exact=True) == cut.marginals(do, exact=True)
    assert engine.mpe(do=do).weight == pytest.approx(cut.mpe(do).weight)
    assert engine.probability(do, do=do) == pytest.approx(1)
    assert all(set(engine.sample(9, do=do)[name]) == {state} for name, state in do.items())


def test_an_intervention_reaches_the_children_of_a_certain_atom():
    (x,), (cause, effect) = variables("X"), relations("cause effect")
    net = RelationalNetwork({cause(x): 1, effect(x): when(cause(x), 0.9, 0.2)}, domain=2)
    assert Engine(net).probability({"effect(1)": True}, do={"cause(1)": False}) == pytest.approx(
        0.2
    )


def test_an_intervention_reaches_the_children_of_a_copy():
    (x,), (a, b, c) = variables("X"), relations("a b c")
    net = RelationalNetwork({a(x): 0.5, b(x): a(x), c(x): when(b(x), 0.9, 0.2)}, domain=1)
    after = Engine(net).marginals(do={"b(1)": True})
    assert (after["a(1)"][True], after["c(1)"][True]) == pytest.approx((0.5, 0.9))


def test_the_command_writes_samples_as_text(tmp_path, capsys):
    net = BayesianNetwork([Node("@a", ["=1", "b"], [0, 1]), Node("c", 2, [[1, 0], [0, 1]], "@a")])
    bayesat.save(net, tmp_path / "net.xdsl")
    assert run(["sample", str(tmp_path / "net.xdsl"), "-n", "2", "--do", "@a==1"]) == 0
    assert capsys.readouterr().out == "'@a,c\n'=1,0\n'=1,0\n"


def test_d_separation_is_independence_in_generic_tables():
    random = np.random.default_rng(0)
    for _ in range(6):
        parents = [[str(p) for p in range(v) if random.random() < 0.45] for v in range(5)]
        tables = [random.dirichlet([1, 1], 2 ** len(own)) for own in parents]
        net = BayesianNetwork(map(Node, "01234", [2] * 5, tables, parents))
        joint = np.reshape(list(oracle(net).joint(list("01234")).values()), [2] * 5)
        for x, y, z, *rest in itertools.permutations(range(5)):
            slices = joint.transpose(z, x, y, *rest).sum((3, 4))
            independent = np.abs(np.linalg.det(slices)).max() < 1e-14
            assert net.d_separated(str(x), str(y), str(z)) == independent
        for name in net.variables:
            others = set(net.variables) - {name}
            tied = {other for other in others if not net.d_separated(name, other, others - {other})}
            assert set(net.markov_blanket(name)) == tied


def test_hidden_nodes_connect_and_do_not_show():
    rows = [[0.9, 0.1], [0.2, 0.8]]
    nodes = [Node("a", 2, rows, "h"), Node("b", 2, rows, "h")]
    net = BayesianNetwork(nodes, hidden=[Node("h", 2, [0.5, 0.5])])
    assert net.markov_blanket("a") == ("b",)
    assert not net.d_separated("a", "b")
    assert list(Engine(net).sample(3, {"a": 0})) == ["a", "b"]
    assert Engine(net).probability({"b": 0}, do={"a": 0}) == pytest.approx(0.55)


def test_bad_questions_are_refused():
    engine, clash = Engine(bayesat.example("asia")), {"tub": "yes", "either": "no"}
    for ask in engine.finding_impacts, engine.sensitivity:
        with pytest.raises(bayesat.ImpossibleEvidence):
            ask({"lung": "yes"}, clash)
    for ask, first in (engine.next_findings, "lung"), (engine.sample, 1):
        with pytest.raises(bayesat.ImpossibleEvidence):
            ask(first, clash)
    with pytest.raises(bayesat.LimitExceeded):
        engine.sample(10**15)
    with pytest.raises(bayesat.QueryError, match="one state"):
        engine.marginals(do={"tub": {"yes", "no"}})
    with pytest.raises(bayesat.QueryError, match="field"):
        Engine(MarkovRandomField({"a": 2}, [])).marginals(do={"a": 0})
