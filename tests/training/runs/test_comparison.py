"""What fine-tuning keeps of a base model's decisions, and what it says of the rest."""

from pathlib import Path

import numpy as np
import pytest

from radcarve.anatomy.regions import INDEX, REGIONS
from radcarve.findings.calibration import Calibration, FindingCalibration
from radcarve.findings.scores import Scores
from radcarve.language.vocabulary import load_vocabulary
from radcarve_training.data.sample import FindingLabel, Sample
from radcarve_training.findings.calibration import CalibrationSettings, HeldOut, calibrate
from radcarve_training.findings.labels import targets_of
from radcarve_training.runs.comparison import BeforeAndAfter

VOCABULARY = load_vocabulary()
SITES = {"opacity": ("right lower lung zone", "left lower lung zone"), "cardiomegaly": ("cardiac silhouette",)}
OPACITY = FindingCalibration(threshold=0.5, ruled_out=0.1, both_sides=1.5, side_margin=0.8)
BASE = Calibration(sites=SITES, findings={"opacity": OPACITY, "cardiomegaly": FindingCalibration(threshold=0.5)})


def image(right, present, side=None, heart=-5):
    """A validation image with these logits for a right opacity and for cardiomegaly, which is never labelled."""
    findings = {} if present is None else {"opacity": FindingLabel(present=present, side=side)}
    sample = Sample(id="a", image=Path("a"), split="val", patient="a", findings=findings)
    logits = np.full((len(REGIONS), 2), -9, np.float32)
    logits[INDEX[SITES["opacity"][0]], 0], logits[INDEX["cardiac silhouette"], 1] = right, heart
    scores = Scores(logits, np.zeros(len(REGIONS)), frozenset(REGIONS), Calibration(sites=SITES), VOCABULARY)
    return HeldOut(scores, targets_of(sample, SITES, VOCABULARY, {}), True, "ours")


def rows(comparison):
    cells = ([cell.strip() for cell in line.split("|")[1:-1]] for line in str(comparison).splitlines())
    return {row[0]: row[1:] for row in cells if row}


@pytest.mark.parametrize(("side", "margin"), [(None, 0.8), ("right", 0.8), ("left", None)])
def test_labels_with_few_sides_keep_the_bases_unless_they_refute_them(side, margin):
    images = [image(3, True, side if at < 5 else None) for at in range(25)] + [image(-3, False)] * 25
    tuned = calibrate(images, CalibrationSettings(), BASE)[0]
    opacity = tuned.findings["opacity"]
    assert opacity.anywhere != OPACITY.anywhere and (opacity.both_sides, opacity.side_margin) == (1.5, margin)
    said = str(BeforeAndAfter(images, BASE, images, tuned))
    assert "no longer deny: opacity." in said and ("no longer give the side of: opacity." in said) == (not margin)


def test_the_table_counts_labelled_images_alone_and_shows_an_unlabelled_finding_fade():
    before = [image(logit, at < 5, heart=1) for at, logit in enumerate([2, 2, 2, -1, -3, 1, -2, -2, -2, -2])] * 2
    after = [image(logit, at < 5) for at, logit in enumerate([2] * 5 + [-2] * 5)] * 2
    table = rows(BeforeAndAfter([*before, image(2, None)], BASE, [*after, image(2, None)], BASE))
    assert table["opacity"] == ["10", "0.76 → 1.00", "0.60 → 1.00", "0.20 → 0.00", "9 → 11", "raise or deny it"]
    assert table["cardiomegaly"] == ["0", *["too few"] * 3, "20 → 0", "raise it"]


def test_a_finding_that_fails_on_the_new_images_is_named_as_lost():
    images = [image(logit, present) for logit in (-1, 1) for present in (True, False)] * 15
    said = str(BeforeAndAfter(images, BASE, images, calibrate(images, CalibrationSettings(), BASE)[0]))
    assert said.endswith("|\n\nThe tuned model may no longer raise: opacity.")
