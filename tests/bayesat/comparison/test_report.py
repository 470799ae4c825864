import pytest

from bayesat.comparison.records import Run
from bayesat.comparison.report import Comparison


def comparison(*runs):
    return Comparison(tuple(Run("mpe", i, c, 10, 1e9, 1, "h", *rest) for i, c, *rest in runs), 1e-5)


def test_par2_and_the_virtual_best():
    result = comparison(
        ("x", "a", "solved", -1, 4),
        ("x", "b", "solved", -1, 2),
        ("y", "a", "impossible", None, 6),
        ("y", "b", "timeout"),
    )
    standings = [(each.contestant, each.solved, each.par2) for each in result.standings]
    assert standings == [("a", 2, 5), ("b", 1, 11), ("virtual best", 2, 4)]


@pytest.mark.parametrize(
    ("first", "second", "agree"),
    [
        (("solved", -1), ("solved", -1.000001), True),
        (("solved", -1), ("solved", -1.001), False),
        (("solved", -1), ("feasible", -2), True),
        (("solved", -1), ("feasible", -0.5), False),
        (("solved", -1), ("impossible",), False),
        (("solved", -1), ("error",), True),
        (("impossible",), ("impossible",), True),
        (("impossible",), ("feasible", -9), False),
        (("feasible", -1), ("feasible", -2), True),
    ],
)
def test_which_answers_agree(first, second, agree):
    assert (not comparison(("x", "a", *first), ("x", "b", *second)).disagreements) == agree


def test_names_in_the_plot_stay_text(tmp_path):
    matplotlib = pytest.importorskip("matplotlib")
    result = comparison(("x", r"$\nonsense$", "solved", -1, 1), ("x", "_<b>", "timeout"))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        result.plot(tmp_path / "cactus.svg")
    drawn = (tmp_path / "cactus.svg").read_text("utf-8")
    assert r">$\nonsense$</text>" in drawn
    assert ">_&lt;b&gt;</text>" in drawn
