"""The protocols that rest on boxes: localisation, given sets and the intervention."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from radcarve.anatomy.regions import REGIONS
from radcarve_training.evaluation.observer import interventions
from radcarve_training.evaluation.overlap import rouge_metric
from radcarve_training.evaluation.protocols.intervention import intervention
from radcarve_training.evaluation.protocols.places import boxes
from radcarve_training.evaluation.protocols.texts import NO_TRUE_BOXES, given_sets
from tests.training.evaluation.trials import HEART, LUNGS, counts, make_trial, picture, rows, values, written

PANEL = SimpleNamespace(text_metrics={"ROUGE-L": rouge_metric()}, chexbert="no checkpoint")
SAMPLE = written((LUNGS, "Clear lungs."), (HEART, "Normal heart."))
GIVEN = [{"regions": LUNGS, "text": "Clear lungs."}, {"regions": HEART, "text": "Normal heart."}]
TRUE = {"right lung": (0, 0, 40, 100), "left lung": (60, 0, 100, 100)}


def test_boxes_are_compared_as_fractions_and_a_missing_one_scores_nothing(tmp_path):
    small = {"image": picture(tmp_path / "a.png"), "boxes": TRUE | {"spine": (45, 0, 55, 100)}, "outlined": LUNGS}
    wide = {"right lung": (0, 0, 80, 100), "left lung": (120, 0, 200, 100)}
    large = {"image": picture(tmp_path / "b.png", columns=200), "boxes": wide, "outlined": LUNGS}
    predictions = [{"boxes": {"right lung": (0, 0, 20, 100)}}, {"boxes": wide}, {"refused": "negative"}]
    found = rows(boxes(make_trial([small, large, small], predictions, train=[large])), "boxes")
    assert values(found["Lung IoU"]) == pytest.approx({"system": 2.5 / 6, "fixed": 1, "other": 2.5 / 6})
    assert values(found["Lung IoU, accepted images alone"])["system"] == pytest.approx(2.5 / 4)
    assert (found["IoU with rule-derived boxes"].count, "Heart IoU" in found) == (2, False)


def test_a_pair_needs_true_boxes_and_fails_with_empty_text_when_one_member_is_misplaced(tmp_path):
    sample = SAMPLE | {"image": picture(tmp_path / "a.png"), "boxes": TRUE}
    predictions = [
        {"given": GIVEN, "boxes": TRUE | {"left lung": (80, 0, 100, 100)}},
        {"given": GIVEN, "boxes": TRUE | {"left lung": (90, 0, 100, 100)}},
    ]
    found = rows(given_sets(make_trial([sample] * 2, predictions, train=[sample], scorers=PANEL)), "given-sets")
    assert counts(found["Pair Pass"]) == (1, 2)
    assert values(found["Region IoU"])["system"] == pytest.approx((0.75 + 0.625) / 2)
    assert values(found["ROUGE-L"]) == pytest.approx({"system": 0.5, "fixed": 1, "other": 0.5})
    assert (found["CheXbert F1 ex-14"].unavailable, found["CheXbert F1 ex-14"].scores) == ("no checkpoint", {})


def test_without_true_boxes_detection_decides_and_the_table_says_so():
    tables = given_sets(make_trial([SAMPLE] * 2, [{"given": GIVEN, "boxes": TRUE}] * 2, scorers=PANEL))
    assert NO_TRUE_BOXES in tables[0].notes
    assert counts(rows(tables, "given-sets")["All members detected"]) == (2, 4)
    assert [values(rows(tables, table.id)["ROUGE-L"])["system"] for table in tables] == [0.5, 1]


def test_the_other_patient_control_is_left_out_when_a_file_lacks_its_texts():
    samples = [written((LUNGS, "Clear lungs.")), written((HEART, "Normal heart."))]
    tables = given_sets(make_trial(samples, [{"given": GIVEN[:1]}, {"given": GIVEN[1:]}], scorers=PANEL))
    assert values(rows(tables, "given-sets")["ROUGE-L"]) == {"system": 1}


def test_random_sets_avoid_the_members_and_their_direct_relations():
    members = {"right lung", "left lower lung zone"}
    cohort = make_trial([written((members, "Hazy."), (HEART, "Normal heart."))], [{}]).cohort
    tied = {"left lung", "right apical zone", "right costophrenic angle"}
    free = {"right hilar structures", "left mid lung zone"}
    for localised, expected in ((members | tied | free, [free] * 5), (members | tied, [])):
        [(_, _, drawn)] = interventions(cohort, 0, frozenset(localised), seed=0).values()
        assert drawn == expected
    assert not list(interventions(cohort, 0, frozenset(REGIONS) - {"right lung"}, seed=0))


def test_intervention(tmp_path):
    members, others = ("right lung", "left lung", "spine"), ("trachea", "carina", "abdomen")
    boxed = {"boxes": dict.fromkeys(members + others, (0, 0, 9, 9))}
    train = [SAMPLE | {"image": picture(tmp_path / "a.png")}]
    trial = make_trial([written((members, "A.")), written((members, "B."))], [boxed] * 2, train)
    full = frozenset(members)

    def answers(text, other_text):
        singles = {(frozenset({name}), text): value for name, value in zip(members, (-2, -3, -4), strict=True)}
        pairs = {(full - {name}, text): value for name, value in zip(members, (-1, -1.5, -2), strict=True)}
        return singles | pairs | {(full, text): -1, (full, other_text): -5, (frozenset(others), text): -7}

    fixed = {(full, "A."): -3, (full, "B."): -4}
    seen = [SimpleNamespace(answers=each.copy) for each in (answers("A.", "B."), answers("B.", "A."), fixed)]
    trial = replace(trial, observations=seen[:2], observer=SimpleNamespace(image=lambda *_: seen[2]))
    found = rows(intervention(trial), "intervention")
    assert values(found["Full set"]) == {"system": -1, "fixed": -3.5, "other": -5}
    gains = [values(row)["system"] for name, row in found.items() if "minus" in name]
    assert gains == [1, 0.5, 6]
