from itertools import combinations

import pytest

from bayesat.models.errors import QueryError, UnknownName
from bayesat.models.learning.arc_rules import ArcRules
from bayesat.models.learning.local_scores import LocalScores

AB, BA, BC, CB = ("A", "B"), ("B", "A"), ("B", "C"), ("C", "B")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["- B BC C", "- A AC C", "- A AB B"]),
        ({"max_parents": 0}, ["-", "-", "-"]),
        ({"max_parents": 1, "required": [AB]}, ["- B C", "A", "- A B"]),
        ({"required": [AB], "forbidden": [BC]}, ["- B BC C", "A AC", "- A"]),
        ({"tiers": [["A"], ["B"]]}, ["- C", "- A AC C", "- A AB B"]),
        ({"tiers": [["C", "B"], ["A"]]}, ["- B BC C", "- C", "- B"]),
        ({"super_structure": [{"A", "B"}]}, ["- B", "- A", "-"]),
        ({"super_structure": []}, ["-", "-", "-"]),
    ],
)
def test_restriction(options, expected):
    sets = [parents for size in range(3) for parents in combinations(range(3), size)]
    every = LocalScores.pack("ABC", [{s: 0 for s in sets if v not in s} for v in range(3)])
    kept = ArcRules.of("ABC", **options).restrict(every)
    spelt = [
        sorted("".join("ABC"[p] for p in kept.parents(f)) or "-" for f in kept.families(child))
        for child in range(3)
    ]
    assert list(map(" ".join, spelt)) == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"required": [AB], "forbidden": [AB]}, "'A' -> 'B' is also forbidden"),
        ({"required": [AB, BC, ("C", "A")]}, "cycle: .*'B' -> 'C'"),
        ({"required": [("A", "A")]}, "cycle: 'A' -> 'A'"),
        ({"required": [AB, CB], "max_parents": 1}, r"'B' \('A', 'C'\) are more"),
        ({"required": [BA], "tiers": [["A"], ["B"]]}, "'B' -> 'A' leads from a later tier"),
        ({"required": [AB], "super_structure": [BC]}, "not in the super-structure"),
        ({"tiers": [["A"], ["A"]]}, "two tiers"),
        ({"tiers": ["A", "B"]}, "list of lists"),
        ({"required": AB}, "list of pairs"),
        ({"forbidden": [{"A", "B"}]}, "list of pairs"),
        ({"max_parents": -1}, "whole number"),
        ({"max_parents": 1.5}, "whole number"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(QueryError, match=cause):
        ArcRules.of("ABC", **options)


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(UnknownName, match="did you mean 'smoke'"):
        ArcRules.of(["smoke", "lung"], forbidden=[("smoker", "lung")])
