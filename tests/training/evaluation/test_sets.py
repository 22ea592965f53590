"""The protocols that compare units: region sets, binding and calibration."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from radcarve_training.evaluation.observer import Observation
from radcarve_training.evaluation.protocols.calibration import calibration
from radcarve_training.evaluation.protocols.units import binding, region_sets
from radcarve_training.evaluation.scorers import Affinity
from tests.training.evaluation.trials import HEART, LUNGS, counts, make_trial, rows, values, written

SAMPLES = [written((LUNGS, "Clear lungs."), (HEART, "Normal heart.")), written((["trachea"], "Midline trachea."))]


def units(*each):
    return {"units": [dict(zip(("regions", "text", "existence"), unit, strict=False)) for unit in each]}


@pytest.fixture(scope="module")
def trial():
    first = units((["right lung"], "Normal heart.", 0.95), (HEART, "Clear lungs.", 0.95), (["spine"], "Bent.", 0.25))
    return make_trial(SAMPLES, [first, units((["trachea", "carina", "svc"], "Midline.", 0.95))], train=[SAMPLES[0]] * 2)


def test_region_sets(trial):
    found = rows(region_sets(trial), "region-sets")
    # The three targets are matched at 1/2, 1 and 1/3. The fixed list hits the first two, and makes four predictions.
    assert values(found["F1@0.5"]) == pytest.approx({"system": 4 / 7, "fixed": 4 / 7, "other": 0})
    assert (counts(found["Precision@0.5"]), counts(found["Recall@0.5"])) == ((2, 4), (2, 3))
    assert values(found["Set IoU"])["system"] == pytest.approx((1 / 2 + 1 + 1 / 3) / 3)
    assert values(found["Set IoU, single-region targets"])["system"] == pytest.approx((1 + 1 / 3) / 2)
    assert values(found["Set IoU, multi-region targets"])["system"] == 1 / 2
    assert values(found["Predicted units for each target"])["system"] == pytest.approx(4 / 3)


def test_by_type_follows_the_target_and_by_bank_the_prediction():
    sample = written((["trachea"], "One."), (HEART, "Two."))
    trial = make_trial(
        [sample] * 2, [units((["trachea", "carina"],), (HEART,), (["trachea", "spine", "abdomen"],))] * 2
    )
    tables = list(region_sets(trial))
    by_type, by_bank = (
        [row.scores["system"].value for row in rows(tables, f"region-sets-by-{name}").values()]
        for name in ("type", "bank")
    )
    assert by_type == [1, None, pytest.approx(2 / 3)]
    assert by_bank == [1, 0, 0]
    by_region = rows(tables, "region-sets-by-region")
    assert values(by_region["Trachea"])["system"] == pytest.approx(2 / 3)


def test_a_models_sets_are_scored_by_layer_and_in_their_querys_bank():
    trial = make_trial([written((["trachea"], "One."))] * 2, [units((["trachea", "carina"],))] * 2)
    layers = [[["spine"]], [["trachea"]]]
    seen = [Observation(prediction=each, banks=["specific"], layers=layers) for each in trial.predictions]
    tables = list(region_sets(replace(trial, observations=seen)))
    assert [values(row)["system"] for row in rows(tables, "region-sets-by-layer").values()] == [0, 1]
    assert values(rows(tables, "region-sets-by-bank")["Specific bank"])["system"] == 1


def test_binding_matches_on_text_alone_and_embeds_each_text_once(trial):
    embedded = []

    def embed(texts):
        embedded.extend(texts)
        return [set(text.strip(".").split()) for text in texts]

    scorers = SimpleNamespace(cxrfe="no models", bert_score=Affinity(embed, lambda a, b: len(a & b)))
    tables = binding(replace(trial, scorers=scorers))
    found = rows(tables, "binding-bertscore")
    # The first image has good sets, but each carries the other's text.
    assert values(found["F1@0.5"]) == pytest.approx({"system": 0, "fixed": 4 / 7, "other": 0})
    assert values(found["Binding IoU"])["system"] == pytest.approx(1 / 9)
    assert len(embedded) == len(set(embedded))
    assert (tables[0].id, tables[0].unavailable, tables[0].rows) == ("binding-cxrfescore", "no models", ())


def test_existence_reliability(trial):
    table, _ = calibration(trial)
    assert [(each.count, each.observed.hits) for each in table.reliability] == [(1, 0), (3, 2)]
    brier, error = (values(row)["system"] for row in table.rows)
    assert brier == pytest.approx((2 * 0.05**2 + 0.25**2 + 0.95**2) / 4)
    assert error == pytest.approx((0.25 + (3 * 0.95 - 2)) / 4)


def test_finding_reliability_covers_the_assessed_findings_of_coded_images():
    samples = [{"report": "Text.", "codes": codes} for codes in (["Infiltrate"], ["normal"], None)]
    statuses = {"opacity": "absent", "pneumothorax": "undecided"}
    predictions = [{"findings": {"opacity": p, "pneumothorax": 0.5}, "statuses": statuses} for p in (1.0, 0.2, 0.6)]
    trial = make_trial(samples, predictions, train=samples)
    _, table = calibration(trial)
    assert values(table.rows[0]) == pytest.approx({"system": 0.04 / 2, "fixed": 0.25, "other": (0.64 + 0.36) / 2})


def test_abnormal_images_are_held_to_the_list_that_is_best_for_them():
    normal = {**written((["spine", "trachea", "abdomen"], "Normal.")), "codes": ["normal"]}
    left, right = ({**written(([f"{side} lung"], "Opacity.")), "codes": ["Opacity"]} for side in ("left", "right"))
    predictions = [{"units": [{"regions": regions}]} for regions in (["spine"], ["left lung"], ["right lung"])]
    trial = make_trial([normal, left, right], predictions, train=[*[normal] * 9, left])
    found = rows(region_sets(trial), "region-sets-abnormal")
    assert [(row.count, values(row)["system"], values(row)["fixed"]) for row in found.values()] == [
        (2, 1, 0.5),
        (2, 1, 0),
    ]
