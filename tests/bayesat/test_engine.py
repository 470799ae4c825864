import copy
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import bayesat
from bayesat import BayesianNetwork, Engine, Factor, MarkovRandomField, Node
from tests.medium import complete_field


def test_an_entry_that_a_double_would_round_badly_is_refused():
    with pytest.raises(bayesat.ModelError, match="loses digits"):
        MarkovRandomField({"A": 2}, [Factor(["A"], ["3e-324", "7e-324"])])
    with pytest.raises(bayesat.QueryError, match="at least"):
        Engine(bayesat.example("asia")).marginals({"xray": {"yes": 5e-324, "no": 1}})


@pytest.mark.parametrize(
    ("states", "cells"),
    [
        (["1", "True"], pd.Series([1, True], dtype=object)),
        (["0.1", "0.2"], pd.Series([0.1, 0.2], dtype=np.float32)),
        (["1", "2"], pd.Series([1, 2], dtype="Int64")),
        (["b", "a"], pd.Series(["b", "a"], dtype=pd.CategoricalDtype(["a", "b", "unused"]))),
    ],
)
def test_cells_of_any_type_match_the_states_that_spell_them(states, cells):
    engine = Engine(BayesianNetwork([Node("A", states, [0.25, 0.75])]))
    likelihoods = np.exp(engine.log_likelihood(pd.DataFrame({"A": cells})))
    assert likelihoods.tolist() == pytest.approx([0.25, 0.75])


def test_a_set_in_a_cell_is_reported_by_row_and_column():
    frame = pd.DataFrame({"smoke": ["no", {"yes", "no"}]}, index=["p", "q"])
    with pytest.raises(bayesat.UnknownName, match="row 'q', column 'smoke'"):
        Engine(bayesat.example("asia")).predict_proba(frame)


def test_complete_and_incomplete_rows_get_their_own_likelihoods():
    frame = pd.DataFrame({"GrassWet": "yes", "Sprinkler": ["no", None, "yes"], "Rain": "no"})
    scores = Engine(bayesat.example("sprinkler")).log_likelihood(frame)
    assert np.exp(scores).tolist() == pytest.approx([12 / 125, 21 / 125, 9 / 125])


def test_a_failed_attempt_to_compile_does_not_cost_a_query_its_answer():
    field = complete_field(0, 30)
    engine, seen = Engine(field, memory_limit=1e6), dict.fromkeys(range(1, 30), 0)
    weights = math.prod(factor.table[:, 0] for factor in field.factors[:29])
    posteriors = engine.predict_proba(pd.DataFrame([seen] * 20), variables=0)
    assert posteriors.iloc[-1].tolist() == pytest.approx(weights / weights.sum())


@pytest.mark.parametrize("solver", ["sdd", "pysdd"])
def test_a_model_too_wide_is_refused_with_its_need(solver):
    engine = Engine(complete_field(0, 60), solver=solver)
    assert not engine.plan().fits
    with pytest.raises(bayesat.LimitExceeded, match="width 59") as caught:
        engine.marginals()
    assert caught.value.needed_bytes > 2.0**59


def test_a_distribution_forgives_spelling_in_every_lookup():
    smoke = Engine(bayesat.example("asia")).marginals(exact=True)["smoke"]
    assert (smoke["YES"], smoke.get("YES"), smoke.get("maybe")) == (0.5, 0.5, None)
    assert "YES" in smoke


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_used_engine_and_its_results_can_be_copied(clone):
    engine = Engine(bayesat.example("sprinkler"))
    engine.compile()
    assert clone(engine.marginals())["Rain"]["yes"] == pytest.approx(0.8)
    assert clone(engine).probability({"Rain": "yes"}, {"GrassWet": "yes"}) == pytest.approx(
        33 / 383
    )


def test_sensitivity_reaches_the_strengths_of_a_noisy_or():
    causes = [Node(name, ["no", "yes"], [0.5, 0.5]) for name in "ABCDEFGH"]
    effect = bayesat.NoisyOr("Z", ["off", "on"], dict.fromkeys("ABCDEFGH", 0.4), leak=0.1)
    found = Engine(BayesianNetwork([*causes, effect])).sensitivity({"Z": "off"})
    slopes = {tuple(each.states.items()): each.derivative for each in found}
    # Pr(off) = (1 - leak) * (1 - strength / 2) ** 8
    assert slopes[("A", "yes"), ("Z from A", "on")] == pytest.approx(-0.9 * 0.8**7 / 2)
    assert slopes[(("Z by itself", "on"),)] == pytest.approx(-(0.8**8))
    assert len(slopes) == 8 * 2 + 8 * 4 + 2
