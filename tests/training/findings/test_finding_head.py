from pathlib import Path

import numpy as np
import pytest
import torch

from radcarve.anatomy.regions import INDEX
from radcarve.findings.calibration import LUNG_ABNORMALITY
from radcarve.findings.head import UNSCORED, FindingHead, FindingHeadConfig, HeadInput
from radcarve.language.vocabulary import load_vocabulary
from radcarve.models.units import to_set
from radcarve_training.data.linking import link_report
from radcarve_training.data.sample import Sample
from radcarve_training.findings.calibration import fit_platt, side_margin
from radcarve_training.findings.labels import choose_sites, label
from radcarve_training.findings.trainer import bag_loss, mirror_boxes

VOCABULARY = load_vocabulary()
RIGHT, LEFT = "right lower lung zone", "left lower lung zone"


def sample(text):
    statements = link_report(text, VOCABULARY).statements
    return Sample(id="a", image=Path("a"), split="train", patient="a", statements=statements)


def bags(text):
    return label(sample(text), {"opacity": (RIGHT, LEFT)}, VOCABULARY, ()).bags


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Left basilar atelectasis.", [set(), {LEFT}, set()]),
        ("Opacity in the right lung.", [{RIGHT}, set(), set()]),
        ("Bibasilar opacities.", [{RIGHT}, {LEFT}, set()]),
        ("Basilar opacity.", [set(), set(), {RIGHT, LEFT}]),
        ("No focal opacity.", [set(), set(), set()]),
    ],
)
def test_labels_follow_the_stated_side(text, wanted):
    assert [to_set(bag[:, 0]) for bag in bags(text)] == wanted


def test_the_loss_wants_a_stated_side_and_accepts_either_when_none_is_stated():
    def loss(text, *sites):
        logits = torch.full((1, 29, 1), -12.0)
        logits[0, [INDEX[site] for site in sites]] = 8
        return bag_loss(logits, bags(text)[None]).item()

    assert max(loss("Left basilar opacity.", LEFT), loss("Basilar opacity.", RIGHT), loss("Clear lungs.")) < 0.01
    assert (
        min(loss("Left basilar opacity.", LEFT, RIGHT), loss("Bibasilar opacities.", LEFT), loss("Basilar opacity."))
        > 5
    )


def test_only_findings_with_enough_examples_get_sites():
    sites = choose_sites(map(sample, ["Cardiomegaly. Left effusion.", "Cardiomegaly.", "Nodule."]), VOCABULARY, 2)
    assert list(sites) == ["cardiomegaly", LUNG_ABNORMALITY]
    assert sites["cardiomegaly"] == ("cardiac silhouette",)


def test_a_mirrored_left_lung_becomes_the_right():
    boxes = torch.zeros(29, 4)
    boxes[INDEX["left lung"]] = torch.tensor([0.6, 0.1, 0.9, 0.8])
    mirrored = mirror_boxes(boxes)
    assert to_set(mirrored.any(dim=1)) == {"right lung"}
    assert mirrored[INDEX["right lung"]].tolist() == pytest.approx([0.1, 0.1, 0.4, 0.8])


def test_platt_scaling_recovers_a_known_distortion():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, 20000)
    platt = fit_platt(logits, rng.random(20000) < 1 / (1 + np.exp(1 - 0.5 * logits)))
    assert (platt.slope, platt.intercept) == pytest.approx((0.5, -1), abs=0.05)


def test_a_side_needs_enough_evidence_of_agreement():
    chance = [0.5, -0.5] * 30
    assert side_margin([*chance, *[2.0] * 40], 0.85) == 2.0
    assert side_margin([*chance, *[2.0] * 5], 0.85) is None


def test_a_hidden_angle_is_scored_where_it_usually_lies():
    angles = [INDEX["right costophrenic angle"], INDEX["left costophrenic angle"]]
    head = FindingHead(
        FindingHeadConfig(components=4), 4, {"effusion": ("right costophrenic angle", "left costophrenic angle")}
    )
    head.typical[angles[0]] = torch.tensor([0, 0.75, 0.5, 1])
    inputs = HeadInput(torch.randn(1, 16, 4), torch.zeros(1, 29, 4))
    inputs.boxes[0, INDEX["right lung"]] = torch.tensor([0.1, 0.2, 0.5, 0.6])
    assert head.complete(inputs).boxes[0, angles[0]].tolist() == pytest.approx([0.1, 0.5, 0.3, 0.6])
    assert (head(inputs)[0, 0, angles, 0] > UNSCORED).tolist() == [True, False]


def test_the_head_stays_finite_in_float16():
    torch.manual_seed(0)
    head = FindingHead(FindingHeadConfig(components=4), 4, {"opacity": (RIGHT, LEFT)}).eval()
    inputs = HeadInput(20 * torch.randn(1, 16, 4), torch.tensor([0.1, 0.2, 0.5, 0.6]).repeat(1, 29, 1))
    with torch.autocast("cpu", torch.float16):
        assert head(inputs).isfinite().all()
