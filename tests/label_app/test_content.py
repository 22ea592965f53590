"""The rules about what a label says: unknown findings, contradictions, and typed phrases."""

import json

import pytest

from label_app.learning.samples import export, read_samples
from label_app.queue.drafter import Drafter
from label_app.server.open_study import OpenStudy
from label_app.server.phrases import choices_for
from label_app.store import meaning
from label_app.store.drafts import StoredDraft
from radcarve.language.vocabulary import load_vocabulary
from radcarve.report.label import Edit, LabelUnit, LesionBox, Reviewed
from radcarve.report.record import Finding, ReportRecord
from radcarve_training.data.corpus import Corpus
from radcarve_training.findings.labels import targets_of
from tests.label_app.workspaces import finish, open_workspace

VOCABULARY = load_vocabulary()
LUNGS = ("right lung", "left lung")
DRAFT = ("No pleural effusion.", "No consolidation.", "Heart size is normal.")


def edit_of(*texts, **fields):
    units = [LabelUnit(id=number, regions=LUNGS, text=text) for number, text in enumerate(texts, 1)]
    return Edit(study="a", draft="0" * 64, units=units, **fields)


def first(phrase, edit, drawn=False):
    return choices_for(phrase, edit, 100, VOCABULARY, drawn).choices[0]


@pytest.mark.parametrize(
    ("text", "drafted", "finding", "is_open"),
    [
        ("No pleural effusion.", None, "pneumothorax", True),
        ("No acute cardiopulmonary abnormality.", None, "pneumothorax", True),
        ("No pneumothorax.", None, "pneumothorax", False),
        ("No left pneumothorax.", None, "pneumothorax", True),
        ("No left pneumothorax. No right pneumothorax.", None, "pneumothorax", False),
        ("Left pneumothorax.", None, "pneumothorax", False),
        ("The bases are clear.", None, "opacity", True),
        ("No atelectasis.", None, "opacity", True),
        ("No consolidation.", "absent", "opacity", False),
        ("Heart size is normal.", "possible", "pleural effusion", False),  # The draft's statement was deleted,
        ("Heart size is normal.", "absent", "pleural effusion", True),  # and here its denial.
    ],
)
def test_silence_is_no_denial(text, drafted, finding, is_open):
    draft = ReportRecord.model_construct(findings=[Finding(name=finding, status=drafted or "undecided")])
    assert (finding in meaning.left_open(edit_of(text), draft, VOCABULARY)) == is_open


def test_only_a_blind_or_vouched_label_teaches_that_the_rest_is_absent(labelled, tmp_path, tiny):
    drafter, studies = Drafter(labelled), list(labelled.catalogue.studies)
    accepted, vouched, old, *_ = (study for study in studies if not labelled.is_blind(study))
    for study in studies:
        silent = drafter.report(study).model_copy(update={"findings": ()})
        labelled.drafts.write(silent.model.sha256, study, StoredDraft(report=silent))
    finish(labelled, drafter, vouched, revision=1, reviewed=Reviewed(rest=True))
    path = labelled.labels.path(old, 1)
    stored = json.loads(path.read_text()) | {"schema_version": 1}
    del stored["reviewed"]["rest"]
    path.write_text(json.dumps(stored))

    reopened = open_workspace(tmp_path, tiny)
    export(reopened, tmp_path / "corpus")
    samples = {sample.id: sample for sample in Corpus(tmp_path / "corpus").samples()}
    assert samples[accepted].unknown == samples[old].unknown == OpenStudy(drafter, old, "first").view()["unknown"]
    sites = {"pneumothorax": LUNGS, "pleural effusion": LUNGS}
    for study in (accepted, old, vouched, *labelled.catalogue.validation.studies):
        known = targets_of(samples[study], sites, VOCABULARY, {}).known.tolist()
        assert known == [study not in (accepted, old), True]
    assert json.loads(path.read_text()) == stored
    assert reopened.submit(reopened.labels.latest[old].edit, "first").schema_version == 2


@pytest.mark.parametrize(
    ("texts", "kept"),
    [
        (["No pleural effusion.", "Moderate left pleural effusion."], ["Moderate left pleural effusion."]),
        (["No pleural effusion. Possible left effusion."], ["Possible left effusion."]),
        (["No effusion or pneumothorax.", "Left effusion."], ["No pneumothorax.", "Left effusion."]),
        (["Heart size is normal.", "Cardiomegaly."], ["Cardiomegaly."]),
        (["The lungs are clear.", "Right upper lobe nodule."], ["Right upper lobe nodule."]),
        (["No acute cardiopulmonary abnormality.", "Left pneumothorax."], ["Left pneumothorax."]),
        (["No right pleural effusion.", "Left pleural effusion."], None),
        (["No large effusion.", "Small left effusion."], None),
        (["No consolidation.", "Left basilar atelectasis."], None),
        (["Left basilar opacity.", "The lungs are otherwise clear."], None),
    ],
)
def test_a_statement_replaces_the_denial_that_it_contradicts(texts, kept):
    mended = meaning.without_contradictions(edit_of(*texts), VOCABULARY)
    assert [unit.text for unit in mended.units] == (kept or texts)


def test_a_merge_that_contradicts_itself_is_offered_the_mend_and_never_trained_on(labelled):
    study = next(study for study in labelled.catalogue.studies if not labelled.is_blind(study))
    case, start = OpenStudy(Drafter(labelled), study, "second"), labelled.labels.latest[study].edit
    stating = LabelUnit(id=103, regions=("left lung",), text="Left pneumothorax.")
    denying = stating.model_copy(update={"regions": LUNGS, "text": "No pneumothorax."})
    labelled.submit(start.model_copy(update={"units": (*start.units, denying)}), "first")
    mine = start.model_copy(update={"units": (*start.units, stating), "boxes": {"spine": (1, 2, 3, 4)}})
    assert case.save(mine, True, "")["conflict"]
    comparison = case.compare(mine)
    assert {"mine": (1, 2, 3, 4), "theirs": start.boxes.get("spine")} in [d.boxes for d in comparison["differences"]]
    merged = case.combine(mine, comparison["stamp"], {each.key: each.choice for each in comparison["differences"]})
    assert "“No pneumothorax.” contradicts “Left pneumothorax.”" in merged["warnings"][103]
    assert merged["offer"]["text"] == "Replace “No pneumothorax.”"

    labelled.submit(merged["edit"], "second")
    (sample,) = (each for each in read_samples(labelled, VOCABULARY) if each.id == study)
    assert sample.report == " ".join(meaning.sentences(merged["offer"]["edit"])) and len(sample.sets) == 3


@pytest.mark.parametrize(
    ("phrase", "text", "regions", "finding", "replaces"),
    [
        ("small left pneumothorax", "Small left pneumothorax.", ["left lung"], "pneumothorax", []),
        ("  small  l pneumot", "Small left pneumothorax.", ["left lung"], "pneumothorax", []),
        ("rt pnemothorax", "Right pneumothorax.", ["right lung"], "pneumothorax", []),
        ("left eff", "Left effusion.", ["left costophrenic angle"], "pleural effusion", DRAFT[:1]),
        ("RLL pneumonia", "RLL pneumonia.", ["right lower lung zone"], "consolidation", DRAFT[1:2]),
        ("enlarged heart", "Enlarged heart.", ["cardiac silhouette"], "cardiomegaly", DRAFT[2:]),
        ("no pneumothorax", "No pneumothorax.", LUNGS, None, []),
    ],
)
def test_a_phrase_gives_the_sentence_regions_and_lesion(phrase, text, regions, finding, replaces):
    choice = first(phrase, edit_of(*DRAFT))
    assert (choice.finding, choice.replaces, choice.unit, choice.pending) == (finding, tuple(replaces), 101, False)
    assert choice.edit.units[-1] == LabelUnit(id=101, regions=regions, text=text)
    assert meaning.sentences(choice.edit) == [*(each for each in DRAFT if each not in replaces), text]
    assert first(phrase, choice.edit).edit == choice.edit


@pytest.mark.parametrize(
    ("phrase", "box", "text"),
    [
        ("small pneumothorax", (45, 0, 90, 20), "Small left pneumothorax."),
        ("rib fracture", (5, 0, 20, 20), "Right rib fracture."),
        ("nodule in the upper lobe", (5, 0, 20, 20), "Nodule in the right upper lobe."),
        ("fracture", (45, 0, 55, 20), "Fracture."),
    ],
)
def test_a_phrase_without_a_side_takes_that_of_its_box(phrase, box, text):
    asked = first(phrase, edit_of())
    assert asked.pending and asked.edit == edit_of()
    drawn = first(asked.text, edit_of(lesions=[LesionBox(id=101, finding=asked.finding, box=box)]), drawn=True)
    assert (meaning.sentences(drawn.edit), drawn.finding, drawn.pending) == ([text], None, False)


@pytest.mark.parametrize(
    ("old", "phrase", "after"),
    [
        ("Possible pneumothorax.", "small pneumothorax", ["Small left pneumothorax."]),
        ("Possible left pneumothorax.", "pneumothorax", ["Left pneumothorax."]),
        ("Small left pleural effusion.", "effusion", None),
        ("Bilateral pleural effusions.", "effusion", None),
        ("Mild cardiomegaly.", "cardiomegaly", None),
        ("Right pleural effusion.", "effusion", ["Right pleural effusion.", "Left effusion."]),
        ("Bilateral effusions.", "left effusion", ["Bilateral effusions.", "Left effusion."]),
        ("Left effusion.", "left effusion, pneumothorax", ["Left effusion.", "Left effusion, pneumothorax."]),
    ],
)
def test_a_finding_that_the_text_has_already_gets_its_box_and_no_second_sentence(old, phrase, after):
    choice = first(phrase, edit_of(old))
    if choice.pending:
        lesion = LesionBox(id=101, finding=choice.finding, box=(60, 0, 90, 20))
        choice = first(choice.text, edit_of(old, lesions=[lesion]), drawn=True)
    assert not choice.pending and meaning.sentences(choice.edit) == (after or [old])


def test_a_phrase_settles_what_the_draft_called_possible():
    edit = edit_of("Possible pneumothorax.", "Possible opacity in the right lung.")
    assert first("small left pneumothorax", edit).replaces == ("Possible pneumothorax.",)
    assert first("left basilar atelectasis", edit).replaces == ()


@pytest.mark.parametrize(
    ("phrase", "problem"),
    [
        ("", "Name a finding"),
        ("left zzz", "Name a finding"),
        ("left", "Name a finding"),
        ("no effusion", "says “Left effusion.”"),
    ],
)
def test_a_phrase_that_cannot_be_added_says_why(phrase, problem):
    answer = choices_for(phrase, edit_of("Left effusion."), 100, VOCABULARY)
    assert not answer.choices and problem in answer.problem
