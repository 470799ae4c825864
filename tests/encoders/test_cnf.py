import math

from hypothesis import given
from hypothesis import strategies as st
from pysat.solvers import Glucose3

from bayesat import Factor, MarkovRandomField
from bayesat.encoders.budget import Budget
from bayesat.encoders.cnf import WeightedCnf
from bayesat.models.evidence import exact_likelihoods, resolve
from bayesat.solvers import enumerator
from tests.strategies import evidence_for, models


@given(st.data())
def test_each_possible_assignment_has_one_model_of_its_weight(data):
    model = data.draw(models())
    findings = resolve(model, data.draw(evidence_for(model, kinds=["likelihood"])))
    exact = model.exact_graph()
    cnf = WeightedCnf.of(exact.graph)
    true, false = cnf.literal_weights(
        exact.fractions(exact.graph.weights), exact_likelihoods(model, findings)
    )
    mention_all = [[boolean, -boolean] for boolean in range(1, cnf.boolean_count + 1)]
    with Glucose3([*cnf.clauses(), *mention_all]) as oracle:
        found = [
            (tuple(cnf.decode(m)), math.prod(true[x - 1] if x > 0 else false[-x - 1] for x in m))
            for m in oracle.enum_models()
        ]
    assert len(found) == len(list(enumerator.weighted_assignments(model, {}, Budget())))
    expected = dict(enumerator.weighted_assignments(model, findings, Budget()))
    assert {states: weight for states, weight in found if weight} == expected


def test_zeros_ones_equal_entries_and_two_state_variables_save_booleans():
    field = MarkovRandomField({"A": 2, "B": 3}, [Factor(["A", "B"], [0, 1, 0.5, 0.5, 0.5, 2])])
    assert WeightedCnf.of(field.graph).boolean_count == 1 + 3 + 2
