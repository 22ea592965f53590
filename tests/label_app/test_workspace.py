"""The workspace, the worklist and the warnings, without a server."""

import shutil
from datetime import timedelta

import pytest
from dicomweb_client.web import DICOMwebClient

from label_app.errors import Conflict, NotFound, PacsError
from label_app.learning.readiness import obstacle
from label_app.learning.samples import export
from label_app.queue.drafter import Drafter
from label_app.queue.worklist import Worklist
from label_app.server.service import import_model
from label_app.store import labels, sources
from label_app.store.checks import WHOLE, is_about, warnings
from radcarve.errors import RadCarveError
from radcarve.language.vocabulary import load_vocabulary
from radcarve.net.settings import StowRs
from radcarve.report.label import Edit, LabelUnit, LesionBox, Reviewed
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.supervision import units_of
from tests.label_app.server import write_phantoms
from tests.label_app.workspaces import UNITS, finish, open_workspace
from tests.node.peers import chest, make_image, save, wait_for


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


def test_the_default_queue_moves_on_to_another_patient(tmp_path, tiny):
    (tmp_path / "studies").mkdir()
    worth = {"a1": 5.0, "a2": 4.0, "b1": 3.0}
    for name in worth:
        save(make_image(chest(96), PatientID=name[0]), tmp_path / "studies" / name)
    workspace = open_workspace(tmp_path, tiny, validation_size=0)
    drafter = Drafter(workspace)
    for study in workspace.catalogue.studies.values():
        draft = drafter.draft(study.id).model_copy(update={"uncertainty": worth[study.name], "appearance": ()})
        workspace.drafts.write(drafter.model.info.digest, study.id, draft)
    worklist = Worklist(workspace, drafter)
    assert [workspace.catalogue[worklist.next(reader, "weakest")].name for reader in "xyz"] == ["a1", "b1", "a2"]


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


def test_every_file_is_a_study_or_is_left_out_with_its_cause(tmp_path, tiny):
    studies = write_phantoms(tmp_path / "studies", 1)
    whole = save(make_image(Modality="CT"), studies / "ct").read_bytes()
    save(make_image(PatientAge="009Y"), studies / "child")
    for name, content in {"cut": whole[:150], "empty.dcm": b"", "junk.png": b"junk", "notes.txt": b"a"}.items():
        (studies / name).write_bytes(content)
    shutil.copy(studies / "0.png", studies / "(copy).png")
    (studies / "link").symlink_to("nowhere")
    catalogue = open_workspace(tmp_path, tiny).catalogue
    assert {study.name for study in catalogue.studies.values()} == {"0.png", "cut"}  # Its header reads.
    assert {each.name: each.code for each in catalogue.left_out} == {
        "ct": "not-a-radiograph",
        "child": "child",
        "empty.dcm": "truncated",
        "junk.png": "corrupt",
        "notes.txt": "not-an-image",
        "(copy).png": "duplicate",
        "link": "broken-link",
    }


def test_a_refusal_is_found_unasked_outlasts_the_model_and_frees_its_place(tmp_path, tiny):
    studies = write_phantoms(tmp_path / "studies", 7)
    whole = (studies / "0.png").read_bytes()
    for size in range(200, 214):
        (studies / f"cut {size}.png").write_bytes(whole[:size])
    workspace = open_workspace(tmp_path, tiny, validation_size=2, strategy="random")

    def set_aside():
        return [workspace.catalogue[study].name for study in workspace.catalogue.validation.studies]

    assert any("cut" in name for name in set_aside())
    worklist = Worklist(workspace, Drafter(workspace))
    worklist.start()
    wait_for(lambda: len(workspace.checked()) == 21)
    worklist.stop()
    assert len(set_aside()) == 2 and not any("cut" in name for name in set_aside())
    serving = workspace.versions.serving()
    workspace.versions.add(tiny, serving.model.model_copy(update={"sha256": "1" * 64}), "", replaces=serving)
    assert (len(workspace.refusals()), len(workspace.unfinished())) == (14, 7)


def test_what_can_be_made_again_is_and_the_rest_is_set_aside(labelled, tmp_path, tiny):
    kept, lost = [study for study in labelled.labels.latest if not labelled.is_blind(study)][:2]
    finish(labelled, Drafter(labelled), kept, revision=1, units=UNITS[:1])
    labelled.labels.hold(kept, "second")
    (labelled.folder / "verdicts").mkdir()
    damaged = [labelled.labels.path(kept, 2), labelled.labels.path(lost, 1), *labelled.folder.glob("work/*")]
    damaged += [labelled.folder / f"{name}.json" for name in ("validation", "models")]
    serving = labelled.versions.serving().model
    for path in (*damaged, labelled.folder / "studies.json", *labelled.folder.glob("drafts/*/*")):
        path.write_bytes(path.read_bytes()[:40])

    reopened = open_workspace(tmp_path, tiny)
    assert (reopened.unfinished(), reopened.labels.revision(kept)) == ([lost], 1)
    assert reopened.catalogue.validation == labelled.catalogue.validation
    assert [(version.model, version.imported) for version in reopened.versions.all()] == [(serving, True)]
    assert Drafter(reopened).draft_of(reopened.labels.latest[kept]).model == serving
    assert {(labelled.folder / name.rsplit(".", 2)[0]) for name in reopened.damaged()} == set(damaged)


def test_a_file_from_a_later_release_is_left_alone(labelled, tmp_path, tiny):
    path = labelled.labels.path(next(iter(labelled.labels.latest)), 1)
    path.write_text(path.read_text().replace('"schema_version": 2', '"schema_version": 3'))
    with pytest.raises(RadCarveError, match="later release"):
        open_workspace(tmp_path, tiny)
    assert path.exists()


@pytest.mark.parametrize("damage", [lambda content: content[:100], lambda content: content[:-8] + b"\x01" * 8])
def test_a_rollback_to_a_damaged_model_is_refused(tmp_path, tiny, damage):
    versions = open_workspace(write_phantoms(tmp_path / "studies", 1).parent, tiny).versions
    first = versions.serving()
    second = versions.add(tiny, first.model, "", replaces=first)
    weights = max(versions.folder(first).glob("models/*.safetensors"), key=lambda path: path.stat().st_size)
    weights.write_bytes(damage(weights.read_bytes()))
    for number in (None, 1):
        with pytest.raises(RadCarveError, match="version 1 cannot serve"):
            versions.roll_back(number)
    assert versions.serving() == second


def test_the_advice_for_blocked_training_unblocks_it(tmp_path, tiny):
    def advice(**settings):
        return obstacle(open_workspace(tmp_path, tiny, **settings), load_vocabulary())

    write_phantoms(tmp_path / "studies", 2)
    assert "images of more patients" in advice()
    write_phantoms(tmp_path / "studies", 3)
    assert advice(validation_size=0).startswith("Training is off")
    workspace = open_workspace(tmp_path, tiny)
    (blind,), drafter = workspace.catalogue.validation.studies, Drafter(workspace)
    workspace.labels.hold(blind, "second")
    assert advice() == "1 of the 1 validation studies still need a label. second holds 1."
    finish(workspace, drafter, blind, units=UNITS[:1])
    assert "no label to train on" in advice()
    finish(workspace, drafter, workspace.unfinished()[0])
    assert "states a finding. Reopen" in advice()
    finish(workspace, drafter, blind, revision=1)
    assert advice() is None


def test_a_model_that_is_given_again_serves_or_says_why_not(labelled, tiny, capsys):
    versions = labelled.versions
    first = versions.serving()
    other = first.model.model_copy(update={"sha256": "1" * 64})
    trained = versions.add(tiny, other, "", replaces=first)
    import_model(versions, tiny, "cpu")
    assert versions.serving() == trained and "--rollback 1" in capsys.readouterr().out
    versions.add(tiny, other, "imported")
    import_model(versions, tiny, "cpu")
    assert versions.serving() == first and "serves again" in capsys.readouterr().out


def test_a_search_asks_for_pages_of_at_most_200(tmp_path, monkeypatch):
    def search(_, limit, offset, **options):
        assert limit <= 200
        uids = ("0020000D", "0020000E", "00080018")
        return [{tag: {"vr": "UI", "Value": [f"1.{n}"]} for tag in uids} for n in range(450)[offset:][:limit]]

    monkeypatch.setattr(DICOMwebClient, "search_for_instances", search)
    source = sources.WebSource(StowRs(protocol="stow-rs", url="http://127.0.0.1:1"), tmp_path)
    assert len(list(source.scan({}))) == 450


def test_a_model_judged_against_one_that_no_longer_serves_is_refused(labelled, tiny):
    versions = labelled.versions
    first = versions.serving()
    second = versions.add(tiny, first.model, "", replaces=first)
    versions.roll_back()
    with pytest.raises(Conflict):
        versions.add(tiny, first.model, "", replaces=second)
    assert (versions.roll_back(2), versions.base()) == (second, first)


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


@pytest.mark.parametrize(
    ("text", "accepted", "warning"),
    [
        ("", False, "No card has any text"),
        ("Left lung nodule.", True, None),
        ("No nodule.", False, None),
        ("No nodule.", True, "no sentence states it"),
        ("Right lung nodule.", True, "on the patient's left"),
    ],
)
def test_warnings_about_the_whole_label(text, accepted, warning):
    lesion = LesionBox(id=1, finding="nodule", box=(70, 10, 80, 20), accepted=accepted)
    edit = Edit(study="a", draft="0" * 64, units=[LabelUnit(id=1, regions=[], text=text)], lesions=[lesion])
    found = warnings(edit, 100, load_vocabulary()).get(WHOLE, [])
    assert [warning in message for message in found] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("sentence", "fits"),
    [
        ("No pleural effusion.", True),
        ("No acute cardiopulmonary abnormality.", True),
        ("Heart size is normal.", False),
        ("The lungs are clear and the heart is enlarged.", False),
    ],
)
def test_regenerated_text_must_be_about_its_set(sentence, fits):
    assert is_about(sentence, frozenset({"right lower lung zone", "left lung"}), load_vocabulary()) == fits


def test_an_export_weighs_labels_that_do_not_cover_the_studies(tmp_path, tiny):
    write_phantoms(tmp_path / "studies", 6)
    workspace = open_workspace(tmp_path, tiny, validation_size=0)
    drafter, studies = Drafter(workspace), list(workspace.catalogue.studies)
    for study in studies:
        drafter.draft(study)
    for study in studies[:3]:
        finish(workspace, drafter, study)
    export(workspace, tmp_path / "corpus")
    weights = [sample.weight for sample in Corpus(tmp_path / "corpus").samples()]
    assert len(set(weights)) == 3 and sum(weights) == pytest.approx(3)
