"""Another model's findings, from the rows that state them to the sentences of a draft."""

import numpy as np
import pytest
import torch

from radcarve.errors import InputRejected
from radcarve.findings.placing import place
from radcarve.imaging.radiograph import ImageInfo
from radcarve.imaging.visibility import Visibility
from radcarve.report.outside import OutsideFindings, as_rows
from radcarve.report.site import Site
from radcarve.report.stated import conclude
from tests.compatibility.outputs import BOXES, NORMAL
from tests.language.helper import VOCABULARY
from tests.safety.helper import assembled

IMAGE = ImageInfo(id="1", rows=128, columns=128)
LEFT_BASE, RIGHT_TOP, MIDDLE = (80, 80, 100, 100), (20, 24, 40, 44), (56, 50, 74, 70)


def drafted(found, shows=None, **site):
    """The conclusions and the warnings' codes, where the generator has written a normal report."""
    placed = place(OutsideFindings.of(as_rows(found), VOCABULARY), IMAGE, BOXES, Site(**site), VOCABULARY)
    assembly = assembled(*NORMAL, assessment=placed.assess(), shows=shows)
    return conclude(assembly.sentences, placed.scored, VOCABULARY, assembly.meant), [w.code for w in placed.warnings]


def text(found, **settings):
    return " ".join(each.text for each in drafted(found, **settings)[0].sentences)


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        ({"Edema": 0.5, "Effusion": 0.49}, "Pulmonary edema."),
        ({"pneumothorax": np.float32(0.9), "mass": None}, "Pneumothorax, side undetermined."),
        ({"left pneumothorax": torch.tensor(0.9), "right pneumothorax": 0.1}, "Left pneumothorax."),
        ({"Support Devices": True, "fracture": False}, "Support device."),
        ([{"finding": "fracture", "side": "L", "status": "possible"}], "Possible left-sided fracture."),
        ([{"finding": "Pneumonia", "box": np.array(LEFT_BASE)}], "Consolidation in the left lower lung zone."),
        ([{"finding": "nodule", "box": box} for box in (LEFT_BASE, RIGHT_TOP)], "Nodules in both lungs."),
        ([{"finding": "nodule", "box": LEFT_BASE}, {"finding": "nodule"}], "Nodule in the left lung."),
        ([{"finding": "nodule", "box": (30, 44, 38, 54)}], "Nodule in the right mid lung zone."),
        ([{"finding": "mass", "box": (20, 34, 50, 64)}], "Mass in the right upper and mid lung zones."),
        ([{"finding": "mass", "box": MIDDLE}], "Mass, side undetermined."),
        ([{"finding": "effusion", "box": (18, 80, 110, 104)}], "Bilateral pleural effusions."),
        ([{"finding": "cardiomegaly", "side": "left", "box": BOXES["cardiac silhouette"]}], "Cardiomegaly."),
        ([{"finding": "edema", "box": LEFT_BASE}], "Pulmonary edema."),
        (
            {"left effusion": "yes", "right effusion": "possible"},
            "Left pleural effusion. Possible right pleural effusion.",
        ),
        ({"pneumothorax": 0.0, "effusion": 0.01, "cardiomegaly": "no"}, ""),
    ],
)
def test_the_draft_says_what_was_given_and_no_more(found, expected):
    assert text(found) == expected


@pytest.mark.parametrize("side", [None, "left", "both"])
def test_every_finding_of_the_vocabulary_can_be_stated(side):
    for name, entry in VOCABULARY.findings.items():
        concluded, _ = drafted([{"finding": name, "side": side if entry.sided else None}])
        [stated], [sentence] = concluded.findings, concluded.sentences
        assert (stated.name, stated.status, stated.side, stated.boxes) == (
            name,
            "present",
            (entry.sided and side) or None,
            (),
        )
        assert (sentence.findings, concluded.impression) == ((name,), sentence.text)
        assert sentence.regions and not (stated.side == "left" and any("right" in each for each in sentence.regions))


@pytest.mark.parametrize(("side", "box", "kept"), [("left", RIGHT_TOP, None), ("left", (1, 1, 9, 9), "left")])
def test_a_box_that_contradicts_its_side_or_its_anatomy_is_left_out_with_a_warning(side, box, kept):
    concluded, warnings = drafted([{"finding": "pneumothorax", "side": side, "box": box}])
    [found] = concluded.findings
    assert (found.status, found.side, found.boxes, warnings) == ("present", kept, (), ["doubtful-box"])


@pytest.mark.parametrize("box", [(610, 80, 900, 300), (0.6, 0.1, 0.9, 0.3)])
def test_a_box_in_another_scale_is_refused(box):
    with pytest.raises(InputRejected, match=r"bad-findings.*128 × 128"):
        drafted([{"finding": "pneumothorax", "box": box}])


@pytest.mark.parametrize(
    ("where", "regions"),
    [({"side": "right"}, ("right lung", "right clavicle")), ({"box": (59, 40, 69, 50)}, ("spine",))],
)
def test_a_fracture_is_shown_only_where_it_may_be(where, regions):
    assert drafted([{"finding": "fracture", **where}])[0].findings[0].regions == regions


def test_a_low_score_denies_only_what_the_site_allows_and_the_image_shows():
    low, allowed = {"pneumothorax": 0.01, "edema": "no", "effusion": 0.01}, {"pneumothorax": 0.05, "edema": 0.05}
    assert text(low, deny_below=allowed) == "No pneumothorax. No pulmonary edema."
    assert text({"pneumothorax": 0.06}, deny_below=allowed) == text({"mass": 0.01}, deny_below=allowed) == ""
    assert text({"left pneumothorax": 0.01}, deny_below=allowed) == ""
    assert text(low, deny_below=allowed, shows=Visibility(outside=frozenset({"left apical zone"}))) == ""
    assert text({"opacity": 0.01, "consolidation": 0.3}, deny_below={"opacity": 0.1}) == ""
    assert "No" not in text({"nodule or mass": 0.9, "mass": 0.01}, deny_below={"mass": 0.1}).split()


def test_the_site_sets_thresholds_and_silences_by_finding_or_family():
    found = {"nodule": 0.2, "atelectasis": 0.9, "edema": 0.6}
    settings = {"thresholds": {"nodule or mass": 0.2, "edema": 0.7}, "never_state": ["opacity"]}
    assert text(found, **settings) == "Nodule, side undetermined."


def test_a_white_lung_is_marked_for_review_and_changes_no_finding():
    white = Visibility(hidden=frozenset({"left lung", "cardiac silhouette"}), white_lung="left")
    assert text({"cardiomegaly": 0.9}, shows=white) == "Cardiomegaly. The left lung needs review."


@pytest.mark.parametrize("found", [{"Hernia": 0.9}, {"abnormal": 0.9}, {"No Finding": 0.1}])
def test_what_the_draft_cannot_state_is_a_warning_and_stops_denials(found):
    concluded, warnings = drafted(found | {"edema": 0}, deny_below={"edema": 0.1})
    assert (concluded.sentences, warnings) == ((), ["unknown-finding"])


@pytest.mark.parametrize(
    ("found", "cause"),
    [
        ({"pneumothorax": float("nan")}, "has no probability"),
        ({"pneumothorax": 3.2}, "from 0 to 1"),
        ({"pnuemothorax": 0.9}, "did you mean 'pneumothorax'"),
        ({"pneumothorax": [0.1, 0.9]}, "single numbers"),
        ([{"finding": "mass", "box": (1, 2, 3)}], "four of them"),
        ([{"finding": "mass", "laterality": "left"}], "no keys but"),
        ([{"probability": 0.9}], "names no finding"),
        (["mass"], "must be a dict"),
        ("table.csv", "not a dict or a list"),
    ],
)
def test_findings_that_cannot_be_read_are_an_error(found, cause):
    with pytest.raises(ValueError, match=cause):
        drafted(found)
