"""The threshold from which a lung is marked for review."""

from pathlib import Path

import numpy as np
import pytest

from radcarve.anatomy.regions import INDEX, REGIONS
from radcarve.findings.calibration import LUNG_ABNORMALITY, Calibration
from radcarve.findings.scores import Scores
from radcarve.language.vocabulary import load_vocabulary
from radcarve_training.data.sample import FindingLabel, Sample
from radcarve_training.findings.calibration import CalibrationSettings, HeldOut, calibrate
from radcarve_training.findings.labels import targets_of

VOCABULARY = load_vocabulary()
SITES = {LUNG_ABNORMALITY: ("right lower lung zone", "left lower lung zone")}


def image(logit, present):
    findings = {"opacity": FindingLabel(present=present)}
    sample = Sample(id="a", image=Path("a"), split="val", patient="a", findings=findings)
    logits = np.full((len(REGIONS), 1), -9, np.float32)
    logits[INDEX["right lower lung zone"]] = logit
    scores = Scores(logits, np.zeros(len(REGIONS)), frozenset(REGIONS), Calibration(sites=SITES), VOCABULARY)
    return HeldOut(scores, targets_of(sample, SITES, VOCABULARY, {}), True, "ours")


@pytest.mark.parametrize(("thresholds", "expected"), [(None, 0.5), ({LUNG_ABNORMALITY: 0.1}, 0.1)])
def test_a_recipe_can_set_it(thresholds, expected):
    calibration, _ = calibrate([image(2, True), image(-2, False)] * 25, CalibrationSettings(thresholds=thresholds))
    assert calibration.findings[LUNG_ABNORMALITY].threshold == expected
