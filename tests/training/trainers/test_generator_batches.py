import pytest
import torch

from radcarve.language.vocabulary import load_vocabulary
from radcarve.models.planner import PlannerConfig
from radcarve.models.units import PlannedUnit
from radcarve_training.data.supervision import Target
from radcarve_training.findings.calibration import CalibrationSettings
from radcarve_training.trainers.generator import (
    GeneratorTraining,
    example_f1,
    predicted_pairs,
    predicted_share,
    safe_to_deny,
    stated_in,
    true_pairs,
)
from radcarve_training.trainers.planner import Example

VOCABULARY = load_vocabulary()
LUNGS, HEART, TRACHEA = (
    frozenset({"right lung", "left lung"}),
    frozenset({"cardiac silhouette"}),
    frozenset({"trachea"}),
)
EXAMPLE = Example(None, (Target(LUNGS, ("lungs",)), Target(HEART, ("heart",)), Target(TRACHEA, ("trachea",))), ())


def test_ground_truth_pairs_have_no_set_token_and_need_evidence():
    pairs = true_pairs(EXAMPLE, frozenset({"left lung", "trachea"}))
    assert [(pair.regions, pair.state, pair.statements) for pair in pairs] == [
        ({"left lung"}, None, ("lungs",)),
        (TRACHEA, None, ("trachea",)),
    ]


def test_a_predicted_pair_has_the_predictions_set_and_the_targets_text():
    sets = {0: LUNGS | {"spine"}, 1: frozenset({"left lung"}), 2: TRACHEA}  # The trachea's target is in another bank.
    units = [PlannedUnit(query, regions, 0.0, torch.ones(1)) for query, regions in sets.items()]
    (pair,) = predicted_pairs(EXAMPLE, units, PlannerConfig())
    assert (pair.regions, pair.statements) == (sets[0], ("lungs",))
    assert pair.state.tolist() == [1]


def test_the_curriculum():
    settings = GeneratorTraining(epochs=12, batch_size=1, learning_rate=1)
    assert [predicted_share(epoch, settings) for epoch in (0, 3, 7, 8, 11)] == [1 / 9, 4 / 9, 8 / 9, 1, 1]


@pytest.mark.parametrize(
    ("written", "f1"),
    [
        (["Left effusion. Cardiomegaly.", "Cardiomegaly."], 1),
        (["Cardiomegaly. No effusion."], 2 / 3),
        (["Cardiomegaly.", "Pneumothorax. Scoliosis."], 2 / 5),
        (["The lungs are clear."], 0),
    ],
)
def test_the_selection_metric_is_the_f1_of_the_stated_findings(written, f1):
    assert example_f1(stated_in(written, VOCABULARY), {"cardiomegaly", "pleural effusion"}) == pytest.approx(f1)
    assert example_f1(set(), set()) == 1


@pytest.mark.parametrize(
    ("finding", "found", "missed", "deniable"),
    [
        ("pleural effusion", 30, 0, ("pleural effusion",)),
        ("pleural effusion", 92, 6, ("pleural effusion",)),
        ("pleural effusion", 12, 0, ()),  # Too few to show anything.
        ("pleural effusion", 86, 14, ()),  # Under the limit, but perhaps by chance.
        ("consolidation", 30, 0, ("opacity",)),
        ("pneumothorax", 100, 0, ()),
        ("pneumothorax", 200, 0, ("pneumothorax",)),
    ],
)
def test_a_model_with_no_head_may_deny_only_what_it_was_shown_to_find(finding, found, missed, deniable):
    pairs = [({finding}, {finding})] * found + [(set(), {finding})] * missed + [({"edema"}, set())] * 50
    assert safe_to_deny(pairs, VOCABULARY, CalibrationSettings()) == deniable
