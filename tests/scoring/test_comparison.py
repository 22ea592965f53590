import pytest

from radcarve.language.vocabulary import load_vocabulary
from radcarve.scoring.comparison import compare


@pytest.mark.parametrize(
    ("ours", "theirs", "match", "required"),
    [
        ("left", "left", "same", (1, 0, 0)),
        ("right", "left", "opposite", (0, 1, 1)),
        ("both", "left", "wider", (1, 0, 1)),
        ("left", "both", "narrower", (1, 0, 0)),
        (None, "left", "unstated", (1, 0, 0)),
        ("left", None, None, (1, 0, 0)),
    ],
)
def test_each_policy_for_sides(ours, theirs, match, required):
    arguments = {"atelectasis": ours}, {"opacity": theirs}, load_vocabulary()
    assert (compare(*arguments).counts, compare(*arguments).sides.get("opacity")) == ((1, 1, 1), match)
    assert tuple(map(len, compare(*arguments, sides="required")[:3])) == required


def test_a_familys_members_share_their_sides_and_a_heart_has_none():
    ours = {"nodule": "left", "mass": "right", "cardiomegaly": "left", "edema": None}
    found = compare(ours, {"nodule": "both", "cardiomegaly": "right", "fracture": None}, load_vocabulary())
    assert (found.sides, found.missed, found.false) == ({"nodule or mass": "same"}, {"fracture"}, {"edema"})
