import math
from pathlib import Path

import pytest

from bayesat import BayesianNetwork, Node
from bayesat.comparison.instances import Problem
from bayesat.comparison.peers import PEERS

# States that spell each other's positions: Pr(A, B="1") is 0.3 * 0.9 and 0.7 * 0.2.
NETWORK = BayesianNetwork(
    [Node("A", ["1", "0"], [0.3, 0.7]), Node("B", ["1", "0"], [[0.9, 0.1], [0.2, 0.8]], "A")]
)


@pytest.mark.parametrize("peer", PEERS)
def test_states_are_not_mistaken_for_positions(peer):
    pytest.importorskip(peer)

    def answer(task):
        problem = Problem(task, Path("pair.bif"), NETWORK, {"B": "1"})
        return PEERS[peer][0](problem, 1)()

    assert answer("count") == pytest.approx(math.log(0.41))
    assert answer("marginals")["A"] == pytest.approx([27 / 41, 14 / 41])
    assert answer("mpe") == {"A": "1"}
