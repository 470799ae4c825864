import subprocess
import sys

import numpy as np
import pytest

from bayesat import Factor, LimitExceeded, MarkovRandomField
from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import elimination_tree
from bayesat.models.evidence import likelihoods
from bayesat.solvers import enumerator
from bayesat.solvers.circuit.evaluator import Evaluator
from bayesat.solvers.pysdd import compile_with_pysdd


def compiled(field, budget):
    tree = elimination_tree(field.graph, np.arange(field.graph.variable_count))
    return compile_with_pysdd(field.graph, tree, budget)


@pytest.mark.parametrize("palette", [[0, 1, 1], [0, 1, 0.5, 3]], ids=["logic", "weights"])
def test_variables_of_many_states_count_like_the_enumerator(palette):
    random, sizes = np.random.default_rng(0), {"A": 11, "B": 7, "C": 5}
    factors = [
        Factor(list(pair), random.choice(palette, [sizes[name] for name in pair]))
        for pair in ("AB", "BC", "CA")
    ]
    field = MarkovRandomField(sizes, factors)
    evaluator = Evaluator(compiled(field, Budget()), field.graph.weights)
    count = evaluator.count(likelihoods(field, {}), Budget())
    total, marginals = enumerator.count(field, {}, Budget())
    assert np.exp(count.log_total) == pytest.approx(float(total))
    assert count.marginals == pytest.approx(np.array(marginals, float))


@pytest.mark.parametrize(
    ("limits", "cause"),
    [({"time_limit": 0.5}, "time limit"), ({"memory_limit": 1e8, "time_limit": 60}, "memory")],
)
def test_a_limit_ends_a_compilation_that_cannot_finish(limits, cause):
    factors = [Factor([a, b], [2, 1, 1, 2]) for a in range(40) for b in range(a)]
    field = MarkovRandomField(dict.fromkeys(range(40), 2), factors)
    with pytest.raises(LimitExceeded, match=cause):
        compiled(field, Budget(**limits))


def test_the_child_loads_no_numba():
    imports = "import sys, bayesat.solvers.pysdd.compiler, bayesat.solvers.pysdd.reader"
    loaded = subprocess.check_output([sys.executable, "-c", f"{imports}; print(*sys.modules)"])
    assert b"numba" not in loaded.split()
