"""Finding labels, lesion boxes, and a report's agreement with itself."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from radcarve.scoring.statistics import Ranking
from radcarve_training.evaluation.protocols.findings import worst_cases
from radcarve_training.evaluation.protocols.labels import labels
from radcarve_training.evaluation.protocols.panel import panel
from radcarve_training.evaluation.protocols.places import lesions
from radcarve_training.evaluation.protocols.sentences import sentences
from radcarve_training.evaluation.trial import Trial
from tests.training.evaluation.trials import LUNGS, counts, make_trial, picture, rows, values

RIGHT, LEFT = (20, 40, 60, 80), (120, 40, 160, 80)
"""The patient's, on an image 200 wide."""


def test_a_weighted_ranking_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth, known = rng.random(90) < 0.4, rng.random(90) < 0.8
    scores, weights = (rng.random(90) + 0.3 * truth).round(1), rng.integers(4, size=(6, 90), dtype=np.uint8)
    areas = Ranking(scores, truth & known, ~truth & known).over(weights)
    points = Ranking(scores, truth & known, ~truth & known, false_rate=0.1).over(weights)
    for own, area, point in zip(weights * known, areas, points, strict=True):
        assert area == pytest.approx(roc_auc_score(truth, scores, sample_weight=own))
        false, true, _ = roc_curve(truth, scores, sample_weight=own, drop_intermediate=False)
        assert point == pytest.approx(true[false <= 0.1 + 1e-9].max())


def scored(*groups):
    """Each group is a count, and the sample and the prediction that it repeats."""
    pairs = [pair for count, *pair in groups for _ in range(count)]
    return make_trial([sample for sample, _ in pairs], [prediction for _, prediction in pairs])


def labelled(present, source="people", **attributes):
    return {"findings": {"pneumothorax": {"present": present, "source": source}}, "attributes": attributes}


def said(probability, text=""):
    return {"text": text, "findings": {"pneumothorax": probability}}


def test_unknown_is_left_out_possible_is_stated_and_people_are_apart_from_mined_labels():
    trial = scored(
        (6, labelled(True), said(0.9, "Left pneumothorax.")),
        (3, labelled(True), said(0.6, "Possible pneumothorax.")),
        (1, labelled(True), {"refused": "rotated"}),
        (8, labelled(False), said(0.1, "No pneumothorax.")),
        (2, labelled(False), said(0.7, "Pneumothorax.")),
        (4, labelled(True, "mined"), said(0.05)),
        (12, labelled(False, "mined"), said(0.2)),
        (5, {"findings": {"edema": {"present": True}}}, said(0.99, "Pneumothorax.")),
    )
    tables = labels(trial)
    summary = {
        name.split("people's labels: ")[1]: row for name, row in rows(tables, "labels").items() if "Pneumo" in name
    }
    assert counts(summary["sensitivity"]) == (9, 10) and counts(summary["stated on images without it"]) == (2, 10)
    area = summary["AUC"].scores["system"]
    assert area.low < area.value == pytest.approx((6 * 10 + 3 * 8) / 100) and area.value < area.high
    assert values(summary["sensitivity at 10% false"])["system"] == 0.6
    assert "Edema, people's labels: sensitivity" in rows(tables, "labels")
    found = rows(tables, "labels-pneumothorax")
    assert counts(found["Sensitivity: All labels"]) == (9, 14)
    assert counts(found["Specificity: Mined labels"]) == (12, 12)
    assert found["AUC: Mined labels"].unavailable == "too few (4 with it, 12 without)"


def test_the_panel_scores_the_system_and_each_other_radiologist_alike():
    readings = {"readings": {"panel": ["opacity", "cardiomegaly", "edema"], "x": ["opacity"], "y": ["pneumothorax"]}}
    statuses = {"opacity": "present", "cardiomegaly": "possible", "pleural effusion": "present"}
    draft = {"stated": dict.fromkeys(statuses), "statuses": statuses}
    found = rows(panel(scored((12, readings, draft), (5, labelled(True), draft))), "panel")
    assert values(found["Micro-F1 against the panel"])["system"] == pytest.approx(4 / 5)
    assert values(found["Micro-F1 of radiologist 1 against the panel"]) == {"system": pytest.approx(2 / 3)}
    assert values(found["Micro-F1 of radiologist 2 against the panel"]) == {"system": 0}
    assert counts(found["Stated as present, of those that the panel confirms"]) == (12, 24)
    assert counts(found["Precision of present"]) == (12, 24)
    assert not list(panel(scored((5, labelled(True), draft))))


def test_with_too_few_of_any_labels_the_summary_counts_them_all():
    trial = scored((3, labelled(True), said(0.9)), (4, labelled(False, "mined"), said(0.1)))
    row = rows(labels(trial), "labels")["Pneumothorax, all labels: AUC"]
    assert row.unavailable == "too few (3 with it, 4 without)"


def test_a_detector_of_the_view_or_of_illness_scores_a_half_within_it():
    ill = labelled(False, view="AP", copy="a")
    ill["findings"]["edema"] = {"present": True}
    trial = scored(
        (20, labelled(True, view="AP", copy="a"), said(0.9)),
        (10, ill, said(0.9)),
        (2, labelled(True, view="PA", copy="b"), said(0.1)),
        (30, labelled(False, view="PA", copy="b"), said(0.1)),
    )
    found = rows(labels(trial), "labels-pneumothorax")
    assert values(found["AUC: People's labels"])["system"] > 0.8
    for subset in ("view AP", "copy a", "within each view", "within each copy"):
        assert values(found[f"AUC: People's labels, {subset}"]) == {"system": 0.5}
    assert values(found["AUC: People's labels, against abnormal negatives"])["system"] == pytest.approx(10 / 22)
    assert found["AUC: People's labels, view PA"].unavailable.startswith("too few")


def test_expert_labels_lead_and_a_familys_probability_is_its_highest():
    def image(present, **attributes):
        return {"findings": {"nodule or mass": {"present": present}}, "attributes": attributes}

    expert = {"expert labels": "yes"}
    trial = scored(
        (10, image(True, **expert), {"text": "Right nodule.", "findings": {"nodule": 0.8, "mass": 0.1}}),
        (10, image(False, **expert), {"findings": {"nodule": 0.3, "mass": 0.3}}),
        (10, image(True), {"findings": {"nodule": 0.0}}),
    )
    tables = labels(trial)
    assert values(rows(tables, "labels")["Nodule or mass, expert labels: AUC"])["system"] == 1
    assert counts(rows(tables, "labels-nodule-or-mass")["Sensitivity: People's labels"]) == (10, 20)


@pytest.fixture(scope="module")
def boxed(tmp_path_factory):
    image = picture(tmp_path_factory.mktemp("boxed") / "wide.png", rows=100, columns=200)

    def sample(*boxes, complete=False, finding="opacity"):
        return {"image": image, "findings": {finding: {"present": True, "boxes": boxes, "complete": complete}}}

    return sample


@pytest.mark.parametrize(("source", "tables"), [("people", 2), ("model", 0)])
def test_a_side_that_a_model_labelled_is_no_reference(source, tables):
    sample = {"findings": {"opacity": {"present": True, "side": "left", "source": source}}}
    assert len(list(lesions(scored((2, sample, {"text": "Left opacity."}))))) == tables


def test_sides_against_boxes(boxed):
    trial = scored(
        (9, boxed(RIGHT), {"text": "Right basilar atelectasis."}),
        (2, boxed(LEFT), {"text": "Right opacity."}),
        (3, boxed(LEFT), {"text": "Bilateral opacities."}),
        (1, boxed(LEFT, complete=True), {"text": "Bilateral opacities."}),
        (4, boxed(LEFT), {"text": "Possible opacity."}),
        (5, boxed(LEFT), {"text": "No opacity."}),
        (7, boxed(RIGHT, LEFT, complete=True), {"text": "Right opacity. Left opacity."}),
        (3, boxed(RIGHT, LEFT, complete=True), {"text": "Left opacity."}),
        (2, boxed(RIGHT, LEFT, complete=True), {"text": ""}),
        (6, boxed(LEFT, finding="cardiomegaly"), {"text": "Cardiomegaly."}),
    )
    assert {name: counts(row) for name, row in rows(lesions(trial), "lesion-sides").items()} == {
        "Side agrees with the boxes": (9, 12),
        'Side agrees, if "both" is always wrong': (9, 15),
        "On the opposite side, of those stated": (2, 19),
        "A side is given, of the one-sided findings stated": (12, 19),
        "A side is given, of all one-sided findings": (12, 24),
        "Bilateral findings, where stated, stated as bilateral": (7, 10),
    }
    cases = worst_cases([trial])
    assert {(case.fault, case.detail) for case in cases} == {
        ("false normal", "opacity"),
        ("wrong side", "opacity is on the left, not the right"),
    }


def test_peaks_against_boxes(boxed):
    samples = [*[boxed(RIGHT)] * 6, *[boxed(RIGHT, LEFT)] * 5, boxed(LEFT, finding="cardiomegaly"), boxed(LEFT)]
    peaks = [*[(30, 50)] * 4, *[(50, 30)] * 2, *[(150, 70)] * 7]
    predictions = [{"peaks": dict.fromkeys(("opacity", "cardiomegaly"), peak)} for peak in peaks]
    predictions[0] = {"peaks": {"opacity": (0.15, 0.5)}, "size": (1, 1)}
    predictions[-1] = {"refused": "rotated"}
    trial = make_trial(samples, predictions, train=[boxed(RIGHT), boxed(LEFT), boxed(LEFT)])
    found = rows(lesions(trial), "lesion-peaks")
    row = found["Peak inside a box, findings that have a side"]
    assert (counts(row), counts(row, "fixed")) == ((9, 12), (6, 12))
    assert found["Peak inside a box, cardiomegaly"].unavailable == "too few (1 of 1)"
    pooled = rows(lesions(Trial.pooled([trial, trial])), "lesion-peaks")
    assert counts(pooled[row.name]) == (18, 24)


def report(*lines, **fields):
    written = [dict(zip(("text", "regions", "rule"), line, strict=False)) for line in lines]
    return {"text": " ".join(line[0] for line in lines), "sentences": written, **fields}


def checked(name, *predictions):
    trial = make_trial([{}] * (len(predictions) + 1), [*predictions, {"refused": "rotated"}])
    (row,) = (row for title, row in rows(sentences(trial), "sentences").items() if title.startswith(name))
    return counts(row)


def test_a_one_sided_sentence_may_be_shown_with_the_midline_but_not_the_other_side():
    lines = [
        ("Left effusion.", ("left lung", "cardiac silhouette", "right atrium")),
        ("Right opacity.", LUNGS),
        ("Bilateral nodules.", LUNGS),
        ("No pneumothorax.", LUNGS),
    ]
    assert checked("One-sided", report(*lines)) == (1, 2)


@pytest.mark.parametrize(
    ("text", "twice"),
    [
        ("Left opacity. Left basilar atelectasis.", 1),
        ("Right nodule. Possible left mass.", 1),
        ("Left opacity, likely atelectasis.", 0),
        ("Left effusion. No right effusion.", 0),
    ],
)
def test_a_finding_stated_twice(text, twice):
    assert checked("A finding stated twice", {"text": text}) == (twice, 1)


@pytest.mark.parametrize(
    ("text", "fields", "wrong"),
    [
        ("The lungs are clear.", {"statuses": {"opacity": "absent", "cardiomegaly": "undecided"}}, 0),
        ("The lungs are clear.", {"statuses": {"nodule or mass": "undecided"}}, 1),
        ("No acute cardiopulmonary abnormality.", {"not_assessed": ["pneumothorax"]}, 1),
        ("Left effusion. The right lung is normal.", {}, 1),
        ("Left opacity, otherwise clear lungs.", {}, 1),
        ("No focal opacity. The ribs are intact. Heart size is normal.", {"not_assessed": ["pneumothorax"]}, 0),
    ],
)
def test_clear_lungs_need_every_lung_finding_ruled_out(text, fields, wrong):
    assert checked("Lungs called clear", {"text": text, **fields}) == (wrong, 1)


def test_the_generators_share_is_of_the_sentences_that_state_a_finding():
    review = "Possible opacity needs review."
    lines = [("Cardiomegaly.",), ("Left effusion.", (), "finding"), ("No pneumothorax.",), (review, (), "needs-review")]
    assert checked("Finding sentences", report(*lines, review_sentences=[review])) == (1, 2)
