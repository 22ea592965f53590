"""What a recipe overrules, and what fine-tuning keeps of a base model's decisions."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from radcarve.anatomy.regions import INDEX, REGIONS
from radcarve.findings.calibration import LUNG_ABNORMALITY, Calibration, FindingCalibration
from radcarve.findings.scores import Scores
from radcarve.language.vocabulary import load_vocabulary
from radcarve_training.data.sample import FindingLabel, Sample
from radcarve_training.findings.calibration import CalibrationSettings, HeldOut, calibrate
from radcarve_training.findings.labels import targets_of
from radcarve_training.runs.card import changes

VOCABULARY = load_vocabulary()
SITES = dict.fromkeys(("opacity", LUNG_ABNORMALITY), ("right lower lung zone", "left lower lung zone"))
OPACITY = FindingCalibration(threshold=0.5, ruled_out=0.1, both_sides=1.5, side_margin=0.8)
BASE = Calibration(sites=SITES, findings={"opacity": OPACITY, LUNG_ABNORMALITY: FindingCalibration(threshold=0.3)})


def image(logit, present, side=None, source="people"):
    """A validation image with this logit for the right lung."""
    findings = {"opacity": FindingLabel(present=present, side=side, source=source)}
    sample = Sample(id="a", image=Path("a"), split="val", patient="a", findings=findings)
    logits = np.full((len(REGIONS), len(SITES)), -9, np.float32)
    logits[INDEX["right lower lung zone"]] = logit
    scores = Scores(logits, np.zeros(len(REGIONS)), frozenset(REGIONS), Calibration(sites=SITES), VOCABULARY)
    return HeldOut(scores, targets_of(sample, SITES, VOCABULARY, {}), True, "ours")


CLEAR, UNRELATED = [image(2, True), image(-2, False)], [image(x, present) for x in (-1, 1) for present in (True, False)]


@pytest.mark.parametrize(("thresholds", "expected"), [(None, 0.5), ({LUNG_ABNORMALITY: 0.1}, 0.1)])
def test_a_recipe_can_set_the_threshold_for_review(thresholds, expected):
    calibration, _ = calibrate(CLEAR * 25, CalibrationSettings(thresholds=thresholds))
    assert calibration.findings[LUNG_ABNORMALITY].threshold == expected


@pytest.mark.parametrize(("read", "expected"), [(100, 0.8), (10, 0.35)], ids=["enough", "too few"])
def test_probabilities_are_fitted_to_peoples_labels_and_not_to_mined_ones(read, expected):
    def images(count, share, source):
        labels = [(1, at < share * count) for at in range(count)] + [(-3, at < 0.1 * count) for at in range(count)]
        return [image(logit, present, source=source) for logit, present in labels]

    calibration, _ = calibrate(images(read, 0.8, "people") + images(90, 0.3, "mined"), CalibrationSettings())
    assert calibration.findings["opacity"].anywhere(1) == pytest.approx(expected, abs=0.01)


def test_weights_undo_an_enrichment():
    rng = np.random.default_rng(0)
    logits = rng.normal(-2, 2, 3000)
    site = [image(x, bool(rng.random() < 1 / (1 + np.exp(-x)))) for x in logits]
    with_it, without = ([each for each in site if each.targets.present[0] == truth] for truth in (True, False))
    plain, enriched, weighed = (
        calibrate(images, CalibrationSettings())[0].findings["opacity"]
        for images in (site, with_it + without[::4], with_it + [replace(each, weight=4) for each in without[::4]])
    )
    assert enriched.anywhere(0) > plain.anywhere(0) + 0.2
    assert weighed.anywhere(0) == pytest.approx(plain.anywhere(0), abs=0.03)
    assert weighed.in_part(0) == pytest.approx(plain.in_part(0), abs=0.03)
    assert (weighed.threshold, weighed.ruled_out) == pytest.approx((plain.threshold, plain.ruled_out), abs=0.03)


@pytest.mark.parametrize("images", [CLEAR * 19, UNRELATED * 15], ids=["too few", "failed"])
def test_a_finding_that_the_new_head_cannot_take_over_is_kept(images):
    tuned, figures = calibrate(images, CalibrationSettings(), BASE)
    assert tuned.findings == BASE.findings and all(each["kept"] for each in figures.values())


@pytest.mark.parametrize("images", [CLEAR * 3, CLEAR * 25], ids=["kept", "tuned"])
def test_the_recipe_overrules_a_bases_finding(images):
    def opacity(**settings):
        return calibrate(images, CalibrationSettings(**settings), BASE)[0].findings["opacity"]

    lowered, silenced = opacity(thresholds={"opacity": 0.05}), opacity(never_raised=("opacity",))
    assert lowered.threshold == 0.05 and (lowered.ruled_out or 0) <= 0.05
    assert (silenced.threshold, silenced.ruled_out) == (None, None)


@pytest.mark.parametrize(("side", "margin"), [(None, 0.8), ("right", 0.8), ("left", None)])
def test_labels_with_few_sides_keep_the_bases_unless_they_refute_them(side, margin):
    images = [image(3, True, side if at < 5 else None) for at in range(25)] + [image(-3, False)] * 25
    tuned = calibrate(images, CalibrationSettings(), BASE)[0]
    opacity = tuned.findings["opacity"]
    assert opacity.anywhere != OPACITY.anywhere and (opacity.both_sides, opacity.side_margin) == (1.5, margin)
    lost = [] if margin else ["No longer given one side: opacity."]
    assert list(changes(BASE, tuned)) == ["Tuned: opacity.", "No longer denied: opacity.", *lost]


def test_a_head_on_another_encoder_inherits_no_rule_for_sides():
    assert calibrate(CLEAR * 25, CalibrationSettings(), BASE, is_tuned=False)[0].findings["opacity"].side_margin is None
