import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesat
from tests.strategies import models

ASIA = bayesat.Engine(bayesat.example("asia"))


@given(models(max_variables=5), st.sampled_from(["auto", "auto", "enumerate"]), st.data())
def test_completions_are_as_heavy_as_the_enumerators(model, solver, data):
    names = data.draw(st.lists(st.sampled_from([*model.variables]), min_size=1, unique=True))
    cells = {name: st.none() | st.sampled_from(model.variables[name]) for name in names}
    rows = data.draw(st.lists(st.fixed_dictionaries(cells), min_size=1, max_size=4))
    findings = [{name: state for name, state in row.items() if state is not None} for row in rows]
    oracle, engine = bayesat.Engine(model, solver="enumerate"), bayesat.Engine(model, solver=solver)
    frame = pd.DataFrame(rows, dtype=object)
    for row, seen in enumerate(findings):
        if not oracle.partition(seen, exact=True):
            with pytest.raises(bayesat.ImpossibleEvidence, match=f"^row {row}: "):
                engine.complete(frame)
            return
    for seen, filled in zip(findings, engine.complete(frame).to_dict("records"), strict=True):
        best = oracle.marginal_map([name for name in names if name not in seen], seen).assignment
        assert seen.items() <= filled.items()
        assert oracle.log_partition(filled) == pytest.approx(oracle.log_partition({**seen, **best}))


def test_the_completion_is_joint():
    table = bayesat.Factor(["A", "B"], [[4, 0], [3, 3]])  # alone, A is more probably y
    field = bayesat.MarkovRandomField({"A": ["n", "y"], "B": ["n", "y"]}, [table])
    engine = bayesat.Engine(field)
    assert engine.complete(pd.DataFrame({"A": [None], "B": [None]})).loc[0].tolist() == ["n", "n"]
    assert engine.complete(pd.DataFrame({"A": [None]})).loc[0].tolist() == ["y"]


def test_columns_keep_their_kind_and_the_frame_is_untouched():
    nodes = [bayesat.Node("n", [0, 1], [0.1, 0.9]), bayesat.Node("b", [False, True], [0.1, 0.9])]
    nodes.append(bayesat.Node("c", ["u", "v"], [0.1, 0.9]))
    columns = {"n": [0, None], "b": [False, None], "c": pd.Categorical(["u", None])}
    frame = pd.DataFrame(columns, index=["x", "x"])
    filled = bayesat.Engine(bayesat.BayesianNetwork(nodes)).complete(frame)
    expected = {"n": [0.0, 1.0], "b": [False, True], "c": pd.Categorical(["u", "v"])}
    pd.testing.assert_frame_equal(filled, pd.DataFrame(expected, index=["x", "x"]))
    assert frame.isna().sum().sum() == 3


@pytest.mark.parametrize("frame", [pd.DataFrame({"lung": []}), pd.DataFrame(index=[0, 1])])
def test_nothing_to_fill(frame):
    pd.testing.assert_frame_equal(ASIA.complete(frame), frame)


def test_variables_without_a_column_may_be_too_wide_for_one_tree():
    signs = [
        bayesat.Node(f"s{i}", ["n", "y"], [[0.9, 0.1], [0.2, 0.8]], "cause") for i in range(30)
    ]
    net = bayesat.BayesianNetwork([bayesat.Node("cause", ["n", "y"], [0.5, 0.5]), *signs])
    frame = pd.DataFrame([[state] * 28 + [None] * 2 for state in "ny"])
    filled = bayesat.Engine(net).complete(frame.add_prefix("s"))
    assert filled.to_numpy().tolist() == [["n"] * 30, ["y"] * 30]


def test_the_hidden_nodes_of_a_noisy_or_are_summed_out():
    causes = [bayesat.Node(f"c{i}", ["no", "yes"], [0.9, 0.1]) for i in range(12)]
    strengths = {f"c{i}": 0.9 if i == 7 else 0.5 for i in range(12)}
    net = bayesat.BayesianNetwork([*causes, bayesat.NoisyOr("e", ["no", "yes"], strengths)])
    frame = pd.DataFrame([{**dict.fromkeys(strengths), "e": "yes"}])
    filled = bayesat.Engine(net).complete(frame).loc[0]
    assert net.hidden
    assert filled[filled == "yes"].index.tolist() == ["c7", "e"]
