import sys
from fractions import Fraction

import numpy as np
import pytest

import bayesat
from bayesat import BayesianNetwork, Engine, Factor, MarkovRandomField, Node, NoisyOr

RANDOM = np.random.default_rng(0)
STATES = {"z": ["b", "a"], "a b": ["2", "0", "1"], "é": ["x", "y"], "m": ["q", "p"]}
ARCS = {"z": ["é", "a b", "m"], "a b": [], "é": ["m", "a b"], "m": []}


def shape(scope):
    return [len(STATES[name]) for name in scope]


NET = BayesianNetwork(
    Node(name, STATES[name], RANDOM.dirichlet([1] * len(STATES[name]), shape(own)), own)
    for name, own in ARCS.items()
)
SCOPES = [["é", "z", "a b"], ["m", "z"], ["z", "m"], []]
FIELD = MarkovRandomField(STATES, [Factor(s, RANDOM.random(shape(s))) for s in SCOPES])
ROOTS = [Node(f"f{i}", 2, [0.8, 0.2]) for i in range(6)]
NOISY = BayesianNetwork(
    [*ROOTS, NoisyOr("z", ["b", "a"], {f"f{i}": (i + 1) / 8 for i in range(6)}, 0.1)]
)


def by_pgmpy(theirs, name):
    from pgmpy.inference import VariableElimination

    factor = VariableElimination(theirs).query([name], {"z": "a"}, show_progress=False)
    return dict(zip(factor.state_names[name], factor.values / factor.values.sum(), strict=True))


def by_pyagrum(theirs, name):
    import pyagrum as gum

    is_network = isinstance(theirs, gum.BayesNet)
    engine = (gum.LazyPropagation if is_network else gum.ShaferShenoyMRFInference)(theirs)
    engine.setEvidence({"z": "a"})
    return dict(zip(theirs.variable(name).labels(), engine.posterior(name).tolist(), strict=True))


@pytest.mark.parametrize("model", [NET, FIELD, NOISY], ids=["network", "field", "noisy"])
@pytest.mark.parametrize(("library", "infer"), [("pgmpy", by_pgmpy), ("pyagrum", by_pyagrum)])
def test_their_inference_agrees_there_and_back(model, library, infer):
    pytest.importorskip(library)
    theirs = getattr(bayesat, f"to_{library}")(model)
    back = getattr(bayesat, f"from_{library}")(theirs)
    assert list(back.variables.items()) == list(model.variables.items())
    assert getattr(back, "parents", None) == getattr(model, "parents", None)
    assert Engine(back).partition() == pytest.approx(Engine(model).partition())
    for name in model.variables.keys() - {"z"}:
        for ours in (model, back):
            assert Engine(ours).marginals({"z": "a"})[name] == pytest.approx(infer(theirs, name))


def test_pgmpy_tables_with_their_own_order_of_states():
    pytest.importorskip("pgmpy")
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    theirs = DiscreteBayesianNetwork([("a", "b")])
    theirs.add_cpds(TabularCPD("a", 2, [[0.5], [0.5]], state_names={"a": ["x", "y"]}))
    with pytest.raises(bayesat.ModelError, match="'b' has no table"):
        bayesat.from_pgmpy(theirs)
    names = {"a": ["y", "x"], "b": [0, 1]}
    theirs.add_cpds(TabularCPD("b", 2, [[0.1, 0.7], [0.9, 0.3]], ["a"], [2], names))
    assert bayesat.from_pgmpy(theirs).table("b").tolist() == [[0.7, 0.3], [0.1, 0.9]]


def test_a_network_made_by_pyagrum():
    theirs = pytest.importorskip("pyagrum").fastBN("r[2,4]->z{b|a}<-d[0.0,0.5,1,2];r->d")
    for name, ours in Engine(bayesat.from_pyagrum(theirs)).marginals({"z": "a"}).items():
        assert ours == pytest.approx(by_pyagrum(theirs, name))


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyagrum", None)
    with pytest.raises(bayesat.BayesatError, match=r"bayesat\[pyagrum\]"):
        bayesat.to_pyagrum(NET)


def test_graphs():
    assert set(bayesat.to_networkx(NOISY).edges) == {(root.name, "z") for root in ROOTS}
    graph = bayesat.to_networkx(FIELD)
    assert (list(graph["m"]), graph.nodes["m"]["states"]) == (["z"], ("q", "p"))


def test_results_as_arrays_and_series():
    engine = Engine(bayesat.example("asia"))
    marginals, joint = engine.marginals(exact=True), engine.joint(["lung", "smoke"])
    assert marginals.to_pandas()["lung", "yes"] == Fraction(55, 1000)
    assert marginals["lung"].to_pandas()["no"] == Fraction(945, 1000)
    assert marginals.to_numpy()["lung"].astype(float).tolist() == [0.055, 0.945]
    assert joint.to_numpy() == pytest.approx(np.array([[0.05, 0.005], [0.45, 0.495]]))
    assert joint.to_pandas()["yes", "no"] == joint.to_dict()["yes", "no"] == pytest.approx(0.005)
    assert engine.mpe().to_pandas()["lung"] == "no"
