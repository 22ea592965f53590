"""The findings, sides and false-reassurance tables, and the worst cases."""

import pytest

from radcarve_training.evaluation.protocols.findings import findings, safety, worst_cases
from radcarve_training.evaluation.protocols.places import sides
from tests.training.evaluation.trials import counts, make_trial, rows, values

REVIEW = "The right lower lung zone needs review."


def score(protocol, id, cases, train=(), **fields):
    """Each case is its codes and what the system said."""
    samples = [{"codes": codes, "report": "Mild cardiomegaly."} for codes, _ in cases]
    predictions = [{"text": said} if isinstance(said, str) else said for _, said in cases]
    trial = make_trial(samples, predictions, [{"codes": codes, "report": "Clear."} for codes in train], **fields)
    tables = list(protocol(trial))
    return rows(tables, id) if id else tables


CASES = [
    (["Cardiomegaly/mild", "Pulmonary Atelectasis/base/left"], "The heart is enlarged. No pleural effusion."),
    (["Pleural Effusion/right"], "Possible right pleural effusion. Left basilar infiltrate."),
    (["normal"], "The lungs are clear. No cardiomegaly."),
    (["Opacity/lung"], {"refused": "lateral-view"}),
    (None, "The heart is enlarged."),
]


def test_micro_f1_and_its_controls():
    found = score(
        findings, "findings", CASES, train=[["Opacity"], ["Opacity"], ["Opacity"], ["Cardiomegaly"], ["normal"]]
    )
    # Two of three stated findings are right, and four are coded. The fixed report states opacity on four images.
    assert values(found["Micro-F1"]) == pytest.approx({"system": 4 / 7, "fixed": 4 / 8, "other": 2 / 7})
    assert found["Micro-F1"].count == 4
    assert (counts(found["Precision"]), counts(found["Recall"])) == ((2, 3), (2, 4))
    assert [found[f"F1, {name}"].scores["system"].value for name in ("cardiomegaly", "effusion", "opacity")] == [
        1,
        1,
        0,
    ]


def test_the_fixed_report_is_chosen_on_the_training_split_alone():
    cases = [(["Cardiomegaly"], "")] * 3
    assert values(score(findings, "findings", cases, train=[["Opacity"]])["Micro-F1"])["fixed"] == 0
    assert "fixed" not in score(findings, "findings", cases)["Micro-F1"].scores


def test_odd_spacing_reads_the_same():
    cases = [(["Pleural Effusion"], " Small\xa0left\xa0pleural\xa0effusion. "), (["normal"], "No\xa0cardiomegaly.")]
    assert counts(score(findings, "findings", cases)["Precision"]) == (1, 1)


def test_a_review_sentence_states_no_finding():
    sentence = "Possible opacity needs review."
    cases = [(["Opacity"], {"text": sentence, "review_sentences": [sentence]}), (["Opacity"], sentence)]
    assert counts(score(findings, "findings", cases)["Recall"]) == (1, 2)


def test_a_finding_that_is_never_stated_keeps_its_row_and_its_misses():
    listed = {"stated": {"tuberculosis": None}, "detectable": ["nodule or mass", "edema", "tuberculosis"]}
    cases = [(["Nodule/lung", "Scoliosis"], {**listed, "stated": {}}), (["normal"], listed)]
    assert {name: row.unavailable for name, row in score(findings, "each-finding", cases).items()} == {
        "Nodule or mass": "too few (0 of 1 found, 0 false)",
        "Scoliosis (not assessed)": "too few (0 of 1 found, 0 false)",
        "Edema": "too few (0 of 0 found, 0 false)",
        "Tuberculosis (no code: against the report)": "too few (0 of 0 found, 1 false)",
    }
    missed = score(findings, "each-finding", [(["Nodule/lung"], "The lungs are clear.")] * 12)["Nodule or mass"]
    assert (missed.count, values(missed)["system"], missed.unavailable) == (12, 0, None)


def test_the_labeller_is_scored_on_the_radiologists_text():
    found = score(findings, "labeller", [(["Cardiomegaly"], ""), (["normal"], "")])
    assert (counts(found["Precision"]), counts(found["Recall"])) == ((1, 2), (1, 1))


def test_a_corpus_without_codes_is_scored_against_its_reports():
    tables = score(findings, None, [(None, "The heart is enlarged."), (None, "Normal heart.")])
    assert counts(rows(tables, "findings")["Recall"]) == (1, 2)
    assert "rule-derived" in tables[0].notes[0]
    assert not rows(tables, "labeller")


def test_what_a_report_only_calls_unchanged_is_neither_found_nor_false():
    samples = [{"report": "The heart is unchanged.", "unknown": ["cardiomegaly"]}, {"report": "The lungs are clear."}]
    trial = make_trial(samples, [{"text": "Cardiomegaly."}] * 2)
    assert counts(rows(findings(trial), "findings")["Precision"]) == (0, 1)


def test_sides():
    cases = [
        (["Pleural Effusion/left"], "Left pleural effusion."),
        (["Pleural Effusion/left"], "Right pleural effusion."),
        (["Pulmonary Atelectasis/base/right"], "Right basilar opacity. The heart is enlarged."),
        (["Opacity/left", "Infiltrate/right"], "Left lung opacity."),
        (["Opacity/left"], "There is an opacity."),
        (["Opacity/left"], "Left basilar opacity. Right basilar atelectasis."),
        (["normal"], "Left pleural effusion."),
    ]
    found = score(sides, "sides", cases, train=[["Pleural Effusion/left"], ["Opacity/right"]])
    assert (counts(found["Side agrees"]), counts(found["Side agrees"], "fixed")) == ((2, 3), (3, 5))
    assert counts(found["Stated with the side withheld"]) == (1, 7)
    assert counts(found["Stated on both sides"]) == (1, 7)
    assert counts(found["Stated on one side, of those that the reference has on both"]) == (1, 1)


def test_false_reassurance():
    cases = [
        (["Opacity"], "The lungs are clear."),
        (["Pneumonia"], {"refused": "rotated"}),
        (["Opacity"], {"text": "The heart is enlarged.", "review_regions": ["cardiac silhouette"]}),
        (["Opacity"], "A small nodule."),
        (["Pulmonary Edema"], {"review_regions": ["left lung"]}),
        (["Opacity"], {"text": REVIEW, "review_sentences": [REVIEW]}),
        (["normal"], {"text": REVIEW, "review_sentences": [REVIEW]}),
        (["normal"], "No opacity."),
        (["Scoliosis"], "Left pleural effusion."),
    ]
    found = score(safety, "safety", cases, train=[["Opacity"]])
    missed, alarmed = found["Missed opacities, with no review mark"], found["False alarms in normal lungs"]
    assert (counts(missed), counts(alarmed)) == ((3, 6), (1, 2))
    assert (counts(missed, "fixed"), counts(alarmed, "fixed")) == ((0, 6), (2, 2))


def test_denying_a_finding_that_is_not_assessed():
    texts = ("No effusion or pneumothorax.", "No pleural effusion.", "No atelectasis.", "The lungs are clear.")
    found = score(
        safety, "safety", [(["normal"], {"text": each, "not_assessed": ["pneumothorax", "opacity"]}) for each in texts]
    )
    assert counts(found["Denies a not-assessed finding"]) == (2, 4)
    assert counts(found["Implies that one is absent by calling a part normal"]) == (1, 4)


def test_false_normals_and_wrong_sides_come_first():
    cases = [
        (["normal"], "The heart is enlarged."),
        (["Opacity"], {"text": REVIEW, "review_sentences": [REVIEW]}),
        (["Pleural Effusion/left"], "Right pleural effusion."),
        (["Opacity"], "The lungs are clear."),
        (["Opacity", "Cardiomegaly"], "The lungs are clear."),
        (["Cardiomegaly"], "The heart is enlarged."),
        (["Opacity"], {"refused": "rotated"}),
    ]
    assert [
        (case.image, case.fault, case.detail) for case in score(lambda trial: worst_cases([trial]), None, cases)
    ] == [
        ("val4", "false normal", "cardiomegaly, opacity"),
        ("val3", "false normal", "opacity"),
        ("val2", "wrong side", "pleural effusion is on the left, not the right"),
        ("val1", "missed finding", "opacity"),
        ("val0", "false finding", "cardiomegaly"),
        ("val6", "refused", "rotated"),
    ]
