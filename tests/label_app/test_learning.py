"""From drafts to labels to samples, and the gate that a new model must pass."""

import pytest

from label_app.learning import gate, training
from label_app.learning.samples import read_samples
from label_app.queue.drafter import Drafter
from label_app.server.open_study import OpenStudy
from label_app.store.drafts import StoredDraft
from radcarve.cli import main
from radcarve.language.vocabulary import load_vocabulary
from radcarve.report.label import LabelUnit, LesionBox, Reviewed, first_edit
from radcarve.report.record import Finding, Sentence, Unit
from radcarve.scoring.verdict import Case, Draft
from radcarve_training.runs.judging import Contender, verdict_on
from tests.label_app.workspaces import finish

RIGHT, LEFT = (10, 60, 60, 100), (120, 60, 170, 100)


def unblind(workspace):
    return next(study for study in workspace.catalogue.studies if not workspace.is_blind(study))


def test_a_rules_statement_is_text_to_approve_and_its_lesions_are_proposals(labelled):
    study = unblind(labelled)
    added = [Unit(id=n, regions=("left lung",), existence=0, text="") for n in (1, 2)]
    sentences = (
        Sentence(text="Left pleural effusion.", units=(1,), rule="finding"),
        Sentence(text="The left lung needs review.", units=(2,), rule="needs-review"),
    )
    findings = [
        Finding(name=name, status=status, probability=0.5, boxes=(LEFT,))
        for name, status in [("pleural effusion", "present"), ("nodule", "possible"), ("mass", "undecided")]
    ]
    changes = {"units": added, "sentences": sentences, "findings": findings}
    draft = Drafter(labelled).report(study).model_copy(update=changes)
    edit = first_edit(study, draft, blind=False)
    assert edit.units == (LabelUnit(id=1, regions=("left lung",), text="Left pleural effusion."),)
    assert [(each.finding, each.accepted) for each in edit.lesions] == [("pleural effusion", False), ("nodule", False)]
    assert first_edit(study, draft, blind=True).lesions == ()


def test_a_sentence_about_one_side_is_shown_on_that_side_alone(labelled):
    study, lungs, left = unblind(labelled), ("right lung", "left lung"), ("left lung",)
    angles = ("right costophrenic angle", "left costophrenic angle")
    units = (
        Unit(id=1, regions=lungs, existence=0.9, text="Written.", needs_review=True),
        Unit(id=2, regions=angles, existence=0.8, text="Written."),
        Unit(id=3, regions=("spine",), existence=0.7, text="Withheld, so it has no card."),
    )
    sentences = (
        Sentence(text="Left lung opacity.", units=(1,), regions=left),
        Sentence(text="No pneumothorax.", units=(1,), regions=lungs),
        Sentence(text="Right pleural effusion.", units=(2,), regions=angles[:1]),
    )
    draft = Drafter(labelled).report(study).model_copy(update={"units": units, "sentences": sentences})
    labelled.drafts.write(draft.model.sha256, study, StoredDraft(report=draft))
    del labelled.labels.latest[study]
    case = OpenStudy(Drafter(labelled), study, "first").view()
    assert case["edit"].units == (
        LabelUnit(id=1, regions=lungs, text="No pneumothorax."),
        LabelUnit(id=4, regions=left, text="Left lung opacity."),
        LabelUnit(id=2, regions=angles[:1], text="Right pleural effusion."),
    )
    assert case["needs_review"] == [1, 4]
    label = labelled.submit(case["edit"].model_copy(update={"units": case["edit"].units[:2]}), "first")
    assert label.changes.sets == {1: "accepted", 4: "accepted", 2: "rejected"}


@pytest.mark.parametrize(
    ("text", "lesions", "boxes", "complete"),
    [
        ("Left basilar atelectasis.", [("atelectasis", LEFT, True)], (LEFT,), True),
        ("Bibasilar opacities.", [("atelectasis", LEFT, True), ("opacity", RIGHT, True)], (LEFT, RIGHT), True),
        ("Bibasilar opacities.", [("opacity", LEFT, True)], (LEFT,), False),
        ("Left atelectasis. Left consolidation.", [("atelectasis", LEFT, True)], (LEFT,), False),
        ("Left lung opacity.", [("opacity", LEFT, True), ("opacity", RIGHT, False)], (LEFT,), False),
        (None, [("opacity", LEFT, True)], (LEFT,), False),
        ("Left lung opacity.", [("opacity", LEFT, False)], None, None),
    ],
)
def test_accepted_lesions_reach_training_by_family(labelled, text, lesions, boxes, complete):
    study, vocabulary = unblind(labelled), load_vocabulary()
    changes = {
        "units": (LabelUnit(id=1, regions=("left lung",), text=text or "Left lung opacity."),),
        "lesions": tuple(LesionBox(id=n, finding=f, box=box, accepted=a) for n, (f, box, a) in enumerate(lesions, 1)),
        "reviewed": Reviewed(text=text is not None),
    }
    finish(labelled, Drafter(labelled), study, revision=1, boxes={}, **changes)
    (sample,) = (each for each in read_samples(labelled, vocabulary) if each.id == study)
    found = {family: (each.present, each.boxes, each.complete) for family, each in sample.findings.items()}
    assert found == ({vocabulary.family_of("atelectasis"): (True, boxes, complete)} if boxes else {})


def test_the_gate_reads_the_labels_findings_and_sets(labelled, tiny):
    study, model = unblind(labelled), Contender(tiny, None)
    units = (LabelUnit(id=1, regions=("left lung",), text="Left lung opacity. No pneumothorax."),)
    finish(labelled, Drafter(labelled), study, revision=1, units=units)
    samples = [each for each in read_samples(labelled, load_vocabulary()) if each.id == study]
    verdict = gate.compare_models(model, model, samples)
    assert verdict.findings["opacity"].reported == verdict.found.old.total == 1
    assert model.draft(samples[0]).sets[2] == 1 and gate.passes(verdict)


@pytest.mark.parametrize(
    ("sets", "recalled", "false", "passes"),
    [(2, 2, 2, True), (1, 3, 0, False), (3, 1, 0, False), (3, 2, 3, False), (2, 4, 4, True), (3, 3, 4, False)],
)
def test_each_further_false_finding_takes_one_more_recalled(sets, recalled, false, passes):
    def draft(at, sets, recalled, false):
        stated = ["cardiomegaly"] * (at < recalled) + ["edema"] * (at < false)
        return Draft(dict.fromkeys(stated), sets=(at < sets, 1, 1))

    cases = [
        Case(str(at), {"cardiomegaly": None}, draft(at, 2, 2, 2), draft(at, sets, recalled, false)) for at in range(5)
    ]
    assert gate.passes(verdict_on(cases, load_vocabulary())) == passes


@pytest.mark.parametrize(("stated", "state"), [(["cardiomegaly"], "replaced"), (load_vocabulary().findings, "kept")])
def test_a_round_promotes_a_better_model_and_not_one_that_states_everything(labelled, monkeypatch, stated, state):
    monkeypatch.setattr(
        Contender, "draft", lambda model, _: Draft(dict.fromkeys(stated if "labels" in model.info.version else []))
    )
    drafter = Drafter(labelled)
    first = drafter.model.info
    assert training.train(labelled).state == state
    assert (drafter.model.info != first) == (state == "replaced")
    assert main(["label", "--workspace", str(labelled.folder), "--rollback"]) == (0 if state == "replaced" else 2)
    assert drafter.model.info == first
