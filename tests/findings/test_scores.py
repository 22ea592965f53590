from dataclasses import replace

import numpy as np
import pytest

from radcarve.anatomy.regions import INDEX
from radcarve.findings.calibration import LUNG_ABNORMALITY, Calibration, FindingCalibration
from radcarve.findings.maps import LesionMap
from radcarve.findings.scores import Scores
from radcarve.report.site import Site
from radcarve.safety.assessment import Call
from tests.language.helper import VOCABULARY

RIGHT_BASE, LEFT_BASE, LEFT_TOP = "right lower lung zone", "left lower lung zone", "left upper lung zone"
ZONES = ("right upper lung zone", RIGHT_BASE, LEFT_TOP, LEFT_BASE)
LUNGS = {"right lung", "left lung"}


def scores(logits, finding="opacity", side_margin=1.0, novelty=0.0, undetected=(), **opacity):
    calibration = Calibration(
        sites=dict.fromkeys(("opacity", "nodule", LUNG_ABNORMALITY), ZONES),
        findings={
            "opacity": FindingCalibration(threshold=0.4, side_margin=side_margin, **opacity),
            "nodule": FindingCalibration(),
            LUNG_ABNORMALITY: FindingCalibration(threshold=0.2),
        },
        novelty_threshold=2.0,
    )
    table = np.full((29, 3), -12, np.float32)
    for region, logit in logits.items():
        table[INDEX[region], list(calibration.sites).index(finding)] = logit
    return Scores(
        table, np.full(29, novelty, np.float32), frozenset(INDEX).difference(undetected), calibration, VOCABULARY
    )


@pytest.mark.parametrize(
    ("logits", "side", "regions"),
    [
        ({LEFT_BASE: 2}, "left", {LEFT_BASE}),
        ({RIGHT_BASE: 2, LEFT_BASE: 0}, "right", {RIGHT_BASE}),
        ({RIGHT_BASE: 2, LEFT_BASE: 1.5}, None, LUNGS),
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
    assert (assessment.calls, assessment.ruled_out) == ((), set())


def test_abnormal_or_unfamiliar_lungs_are_marked_for_review():
    assert scores({}).assess().review_regions == set()
    assert scores({LEFT_BASE: -1}, LUNG_ABNORMALITY).assess().review_regions == LUNGS
    assert scores({}, novelty=3).assess().review_regions == LUNGS


def test_a_device_does_not_explain_an_abnormal_lung():
    abnormal = scores({LEFT_BASE: 3}, LUNG_ABNORMALITY)
    findings = abnormal.calibration.findings | {"support device": FindingCalibration(threshold=0.5)}
    calibration = Calibration(sites=abnormal.calibration.sites | {"support device": LUNGS}, findings=findings)
    assessment = replace(abnormal, logits=np.c_[abnormal.logits, np.full(29, 3)], calibration=calibration).assess()
    assert [call.finding for call in assessment.calls] == ["support device"] and assessment.review_regions == LUNGS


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


@pytest.mark.parametrize(
    ("logits", "side", "regions"),
    [
        ({RIGHT_BASE: 4, LEFT_BASE: 0.5}, "both", {RIGHT_BASE, LEFT_BASE}),
        ({RIGHT_BASE: 1, LEFT_TOP: 1}, "both", LUNGS),
        ({RIGHT_BASE: 4, LEFT_BASE: -0.5}, "right", {RIGHT_BASE}),
    ],
)
def test_both_sides_are_stated_when_the_weaker_has_enough(logits, side, regions):
    assert scores(logits, both_sides=0).assess().calls == (Call("opacity", side, frozenset(regions)),)


@pytest.mark.parametrize(
    ("logit", "possible", "ruled_out"), [(2, [False], 0), (0, [True], 0), (-1, [], 0), (-3, [], 1)]
)
def test_a_denial_takes_better_evidence_than_silence(logit, possible, ruled_out):
    assessment = scores({LEFT_BASE: logit}, sure=0.6, ruled_out=0.1).assess()
    assert ([call.possible for call in assessment.calls], len(assessment.ruled_out)) == (possible, ruled_out)


def test_what_is_cut_off_is_neither_raised_nor_ruled_out():
    assessment = replace(scores({LEFT_BASE: 5}, ruled_out=0.1), outside=frozenset({LEFT_BASE})).assess()
    assert (assessment.calls, assessment.ruled_out) == ((), set())
    assert replace(scores({LEFT_TOP: 5}), outside=frozenset({LEFT_BASE})).assess().calls[0].side == "left"


def test_lesion_boxes_are_round_the_spots_on_the_stated_side_alone():
    logits, cells = np.full((12, 12), -8, np.float32), np.full((12, 12), INDEX[LEFT_BASE], np.uint8)
    cells[:, :6] = INDEX[RIGHT_BASE]
    logits[8:10, 8:10], logits[2, 2] = 2, 1.9
    found = replace(scores({LEFT_BASE: 3}), maps={"opacity": LesionMap(logits, cells)})
    (box,) = found.lesion_boxes(found.locate("opacity"))
    assert box == pytest.approx(np.array([8, 8, 10, 10]) / 12, abs=0.05)
    assert len(found.lesion_boxes(Call("opacity", "both", frozenset(LUNGS)))) == 2
    assert found.lesion_boxes(Call("opacity", None, frozenset(LUNGS))) == []


def test_nothing_is_ruled_out_on_an_unfamiliar_image():
    assert [len(scores({}, novelty=novelty, ruled_out=0.1).assess().ruled_out) for novelty in (1, 3)] == [1, 0]


@pytest.mark.parametrize(
    ("site", "logit", "stated", "ruled_out"),
    [
        (Site(thresholds={"opacity": 0.04}), -3, 1, 0),
        (Site(thresholds={"opacity": 0.9}), 2, 0, 0),
        (Site(thresholds={"opacity": 0.9}), -3, 0, 1),
        (Site(never_state=["opacity"]), 5, 0, 0),
        (Site(never_state=["opacity"]), -5, 0, 0),
    ],
)
def test_a_site_moves_what_is_stated_and_never_widens_a_denial(site, logit, stated, ruled_out):
    found = scores({LEFT_BASE: logit}, ruled_out=0.1)
    assessment = replace(found, calibration=found.calibration.for_site(site)).assess()
    assert (len(assessment.calls), len(assessment.ruled_out)) == (stated, ruled_out)
