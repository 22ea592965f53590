import pytest

from radcarve.findings.tokens import calls_for_unit
from radcarve.safety.assessment import Call

LUNGS = frozenset({"right lung", "left lung"})
BASES = frozenset({"right lower lung zone", "left lower lung zone"})


@pytest.mark.parametrize(
    ("side", "where", "regions", "stated"),
    [
        ("left", {"left lower lung zone"}, LUNGS, True),
        ("left", {"left lower lung zone"}, {"right lung"}, False),
        ("left", {"left lower lung zone"}, {"left upper lung zone"}, False),
        ("left", {"left lung"}, {"left upper lung zone"}, True),
        (None, BASES, BASES, True),
        (None, BASES, {"left lower lung zone"}, False),
        (None, BASES, {"cardiac silhouette"}, False),
    ],
)
def test_which_unit_states_a_call(side, where, regions, stated):
    unit_calls = calls_for_unit(frozenset(regions), [Call("opacity", side, frozenset(where))])
    assert (len(unit_calls.stated), unit_calls.elsewhere) == ((1, ()) if stated else (0, ("opacity",)))
