from pathlib import Path

import numpy as np
import pytest
import torch

from radcarve.anatomy.regions import INDEX
from radcarve.findings.calibration import LUNG_ABNORMALITY
from radcarve.findings.head import UNSCORED, FindingHead, FindingHeadConfig, HeadInput, HeadOutput
from radcarve.findings.maps import nearest_sites
from radcarve.language.vocabulary import load_vocabulary
from radcarve.models.units import to_set
from radcarve_training.data.linking import link_report
from radcarve_training.data.sample import FindingLabel, Sample
from radcarve_training.findings.calibration import Spread, denial_limit, fit_platt, side_margin
from radcarve_training.findings.data import mirror_boxes
from radcarve_training.findings.labels import LesionGrid, choose_sites, targets_of
from radcarve_training.findings.trainer import FindingHeadTraining, head_loss

VOCABULARY = load_vocabulary()
RIGHT, LEFT = "right lower lung zone", "left lower lung zone"


def sample(text="", **findings):
    statements = link_report(text, VOCABULARY).statements
    return Sample(id="a", image=Path("a"), split="train", patient="a", statements=statements, findings=findings)


def targets(text="", lesions=None, **findings):
    return targets_of(sample(text, **findings), {"opacity": (RIGHT, LEFT)}, VOCABULARY, lesions or {})


def loss_of(wanted, *sites, maps=None, logit=8):
    logits = torch.full((1, 1, 29, 1), -12.0)
    logits[0, 0, [INDEX[site] for site in sites]] = logit
    settings = FindingHeadTraining(epochs=1, batch_size=1, learning_rate=1, mined_weight=0.25)
    return head_loss(HeadOutput(logits, maps), [wanted], settings).item()


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Left basilar atelectasis.", [set(), {LEFT}, set()]),
        ("Opacity in the right lung.", [{RIGHT}, set(), set()]),
        ("Bibasilar opacities.", [{RIGHT}, {LEFT}, set()]),
        ("Basilar opacity.", [set(), set(), {RIGHT, LEFT}]),
        ("No consolidation.", [set(), set(), set()]),
    ],
)
def test_labels_follow_the_stated_side(text, wanted):
    assert [to_set(bag[:, 0]) for bag in targets(text).bags] == wanted


def test_the_loss_wants_a_stated_side_and_accepts_either_when_none_is_stated():
    def loss(text, *sites):
        return loss_of(targets(text), *sites)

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
    assert (head(inputs).logits[0, 0, angles, 0] > UNSCORED).tolist() == [True, False]


def test_the_head_stays_finite_in_float16():
    torch.manual_seed(0)
    head = FindingHead(FindingHeadConfig(components=4), 4, {"opacity": (RIGHT, LEFT)}).eval()
    inputs = HeadInput(20 * torch.randn(1, 16, 4), torch.tensor([0.1, 0.2, 0.5, 0.6]).repeat(1, 29, 1))
    with torch.autocast("cpu", torch.float16):
        assert head(inputs).logits.isfinite().all()


def test_an_unknown_finding_is_no_negative_and_a_mined_one_counts_for_less():
    absent = loss_of(targets(opacity=FindingLabel(present=False)), LEFT)
    assert loss_of(targets(edema=FindingLabel(present=False)), LEFT) == 0 < absent
    for source in ("mined", "model"):
        assert loss_of(targets(opacity=FindingLabel(present=False, source=source)), LEFT) == pytest.approx(absent / 4)


@pytest.mark.parametrize(("present", "votes"), [(True, 0.8), (True, 0.4), (False, 0.2)])
def test_the_loss_is_least_at_the_readers_share(present, votes):
    wanted, shares = targets(opacity=FindingLabel(present=present, votes=votes)), np.linspace(0.1, 0.9, 9)
    losses = [loss_of(wanted, LEFT, logit=np.log(share / (1 - share))) for share in shares]
    assert shares[np.argmin(losses)] == pytest.approx(votes)


def test_a_finding_that_a_report_only_calls_unchanged_is_no_negative():
    sites = {"opacity": (RIGHT, LEFT), "cardiomegaly": ("cardiac silhouette",), LUNG_ABNORMALITY: (RIGHT, LEFT)}
    unchanged = sample("No pneumothorax.").model_copy(update={"unknown": ("opacity",)})
    found = targets_of(unchanged, sites, VOCABULARY, {})
    assert found.known.tolist() == [False, True, False] and not found.normal


def test_a_label_overrules_the_report():
    assert not targets("Left basilar opacity.", opacity=FindingLabel(present=False)).present.any()
    assert targets("Left basilar opacity.", opacity=FindingLabel(present=True, side="right")).side(0) == "right"
    assert targets("Left basilar opacity.", opacity=FindingLabel(present=True)).side(0) == "left"


def boxed(complete):
    """A lesion in the lower right patch of four, which is on the patient's left."""
    lesions = LesionGrid(np.array([[0, 0, 0, 1]], np.float32), np.array([INDEX[RIGHT], INDEX[LEFT]] * 2))
    label = FindingLabel(present=True, boxes=[(1, 1, 2, 2)], complete=complete)
    return targets(lesions={"opacity": lesions}, opacity=label)


def test_a_box_clears_the_other_side_only_when_every_lesion_is_boxed():
    assert boxed(False).side(0) == "left" and boxed(False).mirrored().side(0) == "right"
    assert loss_of(boxed(False), LEFT, RIGHT) < 0.01 and loss_of(boxed(True), LEFT, RIGHT) > 5


def test_a_box_draws_the_map_to_it_and_a_mirrored_one_to_the_other_side():
    maps = torch.tensor([0.0, 0, 0, 9]).view(1, 1, 1, 4)
    assert loss_of(boxed(False), LEFT, maps=maps) < 0.01 and loss_of(boxed(False).mirrored(), RIGHT, maps=maps) > 5


def test_the_odds_of_a_sites_patches_add_up_to_the_sites():
    torch.manual_seed(0)
    head = FindingHead(FindingHeadConfig(components=4, maps=True), 4, {"opacity": (RIGHT, LEFT)}).eval()
    torch.nn.init.normal_(head.maps.out)
    boxes = torch.zeros(1, 29, 4)
    boxes[0, [INDEX[RIGHT], INDEX[LEFT]]] = torch.tensor([[0.1, 0.5, 0.4, 0.9], [0.6, 0.5, 0.9, 0.9]])
    assert nearest_sites(boxes, head.sites, 4)[0, 0].tolist() == ([INDEX[RIGHT]] * 2 + [INDEX[LEFT]] * 2) * 4
    output = head(HeadInput(torch.randn(1, 16, 4), boxes))
    left = output.maps[0, 0, 0][output.cells[0, 0] == INDEX[LEFT]]
    assert left.logsumexp(0).item() == pytest.approx(output.logits[0, 0, INDEX[LEFT], 0].item(), abs=1e-4)


def test_a_denial_must_be_safe_in_every_corpus_and_of_some_use():
    def evenly(low, high, count):
        return Spread(np.linspace(low, high, count), np.ones(count))

    easy, others = evenly(0.5, 1, 101), evenly(0, 0.1, 101)
    assert denial_limit([(easy, others)], 0.1, 100) == pytest.approx(0.55)
    assert denial_limit([(easy, others), (evenly(0, 1, 41), others)], 0.1, 100) == pytest.approx(0.1)
    assert denial_limit([(easy, others), (evenly(0, 0.2, 41), others)], 0.1, 100) is None
    assert denial_limit([(evenly(0.5, 1, 99), others)], 0.1, 100) is None
    assert denial_limit([(Spread(easy.values, np.linspace(0.1, 2, 101)), others)], 0.1, 100) is None
