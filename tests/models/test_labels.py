import numpy as np
import pytest

from bayesat import UnknownName
from bayesat.models.labels import Labels


@pytest.mark.parametrize(
    ("labels", "value", "position"),
    [
        ([1, 2], 1, 0),
        (["2", "1"], 1.0, 1),
        (["1.0", "0"], np.int64(1), 0),
        (["TRUE", "FALSE"], True, 0),
        (["TRUE", "FALSE"], np.False_, 1),
        (["low", "High"], " high ", 1),
        (["a", "A"], "A", 1),
    ],
)
def test_a_value_means_the_label_that_spells_it(labels, value, position):
    assert Labels(labels, "X").position(value) == position


@pytest.mark.parametrize(
    ("labels", "value", "message"),
    [
        (["n", "y"], 0, "'X' has no state 0; its states are 'n', 'y'"),
        (["low", "high"], "hihg", "did you mean 'high'"),
        (["ab", "AB"], "Ab", "could mean the state 'ab' or 'AB'"),
        (["0", "1"], True, "no state True"),
    ],
)
def test_other_values_are_never_guessed(labels, value, message):
    with pytest.raises(UnknownName, match=message):
        Labels(labels, "X").position(value)
