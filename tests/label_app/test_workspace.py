"""The workspace, the worklist and training, without a server."""

import shutil
from datetime import timedelta

import pytest

import radcarve
from label_app.checks import warnings
from label_app.drafter import Drafter
from label_app.errors import Conflict, NotFound, PacsError
from label_app.learning import gate, training
from label_app.learning.exporting import export
from label_app.settings import Settings
from label_app.store import labels
from label_app.store.workspace import Workspace
from label_app.worklist import Worklist
from radcarve.cli import main
from radcarve.language.vocabulary import load_vocabulary
from radcarve.reporting.label import Edit, LabelUnit, Reviewed, first_edit
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.supervision import units_of
from tests.label_app.server import write_phantoms
from tests.monai_app.node.peers import chest, make_image, save

UNITS = (
    LabelUnit(id=101, regions=("right lung", "left lung"), text="No pleural effusion."),
    LabelUnit(id=102, regions=("left lung", "cardiac silhouette"), text="Stable cardiomegaly."),
)


def open_workspace(folder, tiny, **settings):
    workspace = Workspace(Settings(studies=folder / "studies", workspace=folder / "workspace", **settings))
    if not workspace.versions.all():
        workspace.versions.add(tiny, radcarve.load(tiny).info, "imported")
    workspace.refresh()
    return workspace


def finish(workspace, drafter, study, **changes):
    edit = first_edit(study, drafter.report(study), workspace.is_blind(study))
    return workspace.submit(edit.model_copy(update={"units": UNITS, **changes}), "first")


@pytest.fixture
def labelled(tmp_path, tiny):
    write_phantoms(tmp_path / "studies", 6)
    workspace = open_workspace(tmp_path, tiny)
    drafter = Drafter(workspace)
    for study in workspace.catalogue.studies:
        finish(workspace, drafter, study)
    return workspace


def test_a_label_follows_its_image_and_never_another(labelled, tmp_path, tiny):
    study = next(study for study in labelled.catalogue.studies.values() if study.name == "0.png")
    (tmp_path / "studies/0.png").rename(tmp_path / "studies/moved\udce9")
    shutil.copy(tmp_path / "studies/1.png", tmp_path / "studies/0.png")
    with pytest.raises(NotFound):
        labelled.catalogue.path(study.id)
    reopened = open_workspace(tmp_path, tiny)
    assert reopened.catalogue.path(study.id).name == "moved\udce9"
    assert reopened.unfinished() == [] and reopened.labels.latest == labelled.labels.latest


def test_an_export_keeps_sets_as_approved_and_patients_apart(tmp_path, tiny):
    def arrive(name, patient):
        save(make_image(chest(96), PatientID=patient), tmp_path / "studies" / name)

    (tmp_path / "studies").mkdir()
    for patient in "abc":
        arrive(patient, patient)
    (held,) = open_workspace(tmp_path, tiny, validation_size=1).catalogue.validation.studies
    arrive("later", open_workspace(tmp_path, tiny, validation_size=1).catalogue[held].name)
    workspace = open_workspace(tmp_path, tiny, validation_size=1)
    drafter = Drafter(workspace)
    for study in workspace.catalogue.studies:
        finish(workspace, drafter, study, reviewed=Reviewed(boxes=False))

    assert export(workspace, tmp_path / "corpus")["splits"] == {"train": 2, "val": 1, "test": 0}
    assert "its patient is in the validation set" in (tmp_path / "corpus/skipped.csv").read_text()
    for sample in Corpus(tmp_path / "corpus").samples():
        assert [unit.regions for unit in units_of(sample)] == [frozenset(unit.regions) for unit in UNITS]
        assert (sample.statements[1].text, sample.boxes) == ("Cardiomegaly.", {})


def test_a_hold_outlasts_a_restart_and_then_lapses(tmp_path, tiny, monkeypatch):
    write_phantoms(tmp_path / "studies", 1)

    def ask(annotator):
        workspace = open_workspace(tmp_path, tiny)
        return Worklist(workspace, Drafter(workspace)).next(annotator, "random")

    study = ask("first")
    assert study and (ask("second"), ask("first")) == (None, study)
    monkeypatch.setattr(labels, "HOLD", timedelta(0))
    assert ask("second") == study
    monkeypatch.undo()
    assert ask("first") is None


def test_a_study_that_cannot_be_fetched_does_not_block_the_queue(tmp_path, tiny, monkeypatch):
    write_phantoms(tmp_path / "studies", 2)
    workspace = open_workspace(tmp_path, tiny)
    (broken, sound), path = workspace.catalogue.studies, workspace.catalogue.path

    def fetch(study):
        if study == broken:
            raise PacsError("HTTP status 500")
        return path(study)

    monkeypatch.setattr(workspace.catalogue, "path", fetch)
    worklist = Worklist(workspace, Drafter(workspace))
    with pytest.raises(PacsError):
        worklist.next("first", "random")
    assert worklist.next("first", "random") == sound
    monkeypatch.undo()
    assert worklist.next("second", "random") == broken


def test_a_damaged_dicom_file_is_listed_with_its_cause(tmp_path, tiny):
    (tmp_path / "studies").mkdir()
    whole = save(make_image(Modality="CT"), tmp_path / "studies/ct").read_bytes()
    (tmp_path / "studies/cut").write_bytes(whole[:150])
    workspace = open_workspace(tmp_path, tiny)
    (study,) = workspace.catalogue.studies.values()
    assert study.name == "cut" and "cut short" in Drafter(workspace).draft(study.id).refusal.message


@pytest.mark.parametrize(("set_f1", "recalled", "state"), [(0.5, 2, "replaced"), (0.49, 3, "kept"), (0.9, 1, "kept")])
def test_only_a_model_that_is_no_worse_serves(labelled, monkeypatch, set_f1, recalled, state, capsys):
    def measure(model, samples, _):
        assert {sample.id for sample in samples} == set(labelled.catalogue.validation.studies)
        figures = (set_f1, recalled) if "labels" in model.info.version else (0.5, 2)
        return gate.Figures(set_f1=figures[0], recalled=figures[1], findings=3, false_findings=0)

    monkeypatch.setattr(training, "measure", measure)
    drafter = Drafter(labelled)
    first = drafter.model.info
    assert training.train(labelled).state == state
    assert (drafter.model.info != first) == (state == "replaced")
    assert main(["label", "--workspace", str(labelled.folder), "--rollback"]) == (0 if state == "replaced" else 2)
    assert drafter.model.info == first


def test_a_model_judged_against_one_that_no_longer_serves_is_refused(labelled, tiny):
    versions = labelled.versions
    first = versions.serving()
    second = versions.add(tiny, first.model, "", replaces=first)
    versions.roll_back()
    with pytest.raises(Conflict):
        versions.add(tiny, first.model, "", replaces=second)
    assert (versions.roll_back(2), versions.base()) == (second, first)


@pytest.mark.parametrize(
    ("stated", "agrees"),
    [("Left basilar atelectasis.", True), ("Basilar opacity.", True), ("Right basilar opacity.", False)],
)
def test_a_finding_on_the_wrong_side_is_not_recalled(stated, agrees):
    (wanted,), (found,) = (gate.findings_in([text], load_vocabulary()) for text in ("Left lung opacity.", stated))
    assert gate.agree(wanted, found) == agrees


@pytest.mark.parametrize(
    ("regions", "text", "warning"),
    [
        (["left lung"], "Left basilar opacity.", None),
        (["right lung", "left lung"], "The lungs are clear.", None),
        (["right lung", "left lung"], "Left basilar opacity. No effusion.", None),
        (["left lung"], "Right basilar opacity.", "no right region"),
        (["left lung"], "Bilateral effusions.", "no right region"),
        (["right lung", "left lung"], "Left basilar opacity.", "left side alone"),
        (["right clavicle"], "", "wrong side"),
        (["trachea"], "", "has no box"),
    ],
)
def test_warnings(regions, text, warning):
    boxes = {"right lung": (0, 0, 40, 90), "left lung": (60, 0, 99, 90), "right clavicle": (60, 0, 99, 9)}
    edit = Edit(study="a", draft="0" * 64, boxes=boxes, units=[LabelUnit(id=1, regions=regions, text=text)])
    found = warnings(edit, 100, load_vocabulary()).get(1, [])
    assert [warning in message for message in found] == ([True] if warning else [])
