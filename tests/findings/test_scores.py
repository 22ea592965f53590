import numpy as np
import pytest

from radcarve.anatomy.regions import INDEX
from radcarve.findings.calibration import LUNG_ABNORMALITY, Calibration, FindingCalibration
from radcarve.findings.scores import Scores
from radcarve.reporting.assessment import Call

RIGHT_BASE, LEFT_BASE, LEFT_TOP = "right lower lung zone", "left lower lung zone", "left upper lung zone"
ZONES = ("right upper lung zone", RIGHT_BASE, LEFT_TOP, LEFT_BASE)
LUNGS = {"right lung", "left lung"}


def scores(logits, finding="opacity", side_margin=1.0, novelty=0.0, undetected=()):
    calibration = Calibration(
        sites=dict.fromkeys(("opacity", "nodule", LUNG_ABNORMALITY), ZONES),
        findings={
            "opacity": FindingCalibration(threshold=0.4, side_margin=side_margin),
            "nodule": FindingCalibration(),
            LUNG_ABNORMALITY: FindingCalibration(threshold=0.2),
        },
        novelty_threshold=2.0,
    )
    table = np.full((29, 3), -12, np.float32)
    for region, logit in logits.items():
        table[INDEX[region], list(calibration.sites).index(finding)] = logit
    return Scores(table, np.full(29, novelty, np.float32), frozenset(INDEX).difference(undetected), calibration)


@pytest.mark.parametrize(
    ("logits", "side", "regions"),
    [
        ({LEFT_BASE: 2}, "left", {LEFT_BASE}),
        ({RIGHT_BASE: 2, LEFT_BASE: 0}, "right", {RIGHT_BASE}),
        ({RIGHT_BASE: 2, LEFT_BASE: 1.5}, None, {RIGHT_BASE, LEFT_BASE}),
        ({LEFT_TOP: 1, LEFT_BASE: 1}, "left", {"left lung"}),
        ({LEFT_TOP: 1, RIGHT_BASE: 1}, None, LUNGS),
    ],
)
def test_a_call_says_only_what_the_logits_support(logits, side, regions):
    assert scores(logits).assess().calls == (Call("opacity", side, frozenset(regions)),)


def test_no_side_is_stated_when_none_was_shown_to_be_reliable():
    assert scores({LEFT_BASE: 9}, side_margin=None).assess().calls[0].side is None


def test_a_finding_that_is_not_assessed_is_never_called():
    assessment = scores({LEFT_BASE: 9}, "nodule").assess()
    assert (assessment.calls, assessment.assessed) == ((), {"opacity"})


def test_abnormal_or_unfamiliar_lungs_are_marked_for_review():
    assert scores({}).assess().review_regions == set()
    assert scores({LEFT_BASE: -1}, LUNG_ABNORMALITY).assess().review_regions == {RIGHT_BASE, LEFT_BASE}
    assert scores({}, novelty=3).assess().review_regions == LUNGS


def test_a_units_probabilities_are_those_of_its_own_regions():
    found = scores({LEFT_BASE: 0})
    assert found.probabilities_in(frozenset({"left lung"})) == {"opacity": pytest.approx(0.5, abs=1e-3)}
    assert found.probabilities_in(frozenset({"right lung"}))["opacity"] < 1e-3
    assert found.probabilities_in(frozenset({"spine"})) == {}


def test_a_lung_with_a_part_unseen_is_marked_for_review():
    assert scores({}, undetected=[LEFT_BASE]).assess().review_regions == {"left lung"}
    assert scores({}, undetected=["carina"]).assess().review_regions == set()


def test_an_undetected_region_never_points_to_the_other_side():
    (call,) = scores({RIGHT_BASE: 1, LEFT_BASE: 1.5}, undetected=[LEFT_BASE]).assess().calls
    assert (call.side, call.regions) == (None, LUNGS)
    assert scores({RIGHT_BASE: 1, LEFT_BASE: -1e4, LEFT_TOP: -1e4}).assess().calls[0].side is None
