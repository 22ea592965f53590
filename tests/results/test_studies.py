"""A study in an output folder: its frontals, copies, corrections and rejections."""

import json
import pickle
from functools import partial

import pytest
from pydicom import dcmread

from radcarve.api.outcome import Setup
from radcarve.imaging.loader import load
from radcarve.results.folder import withdraw_images
from radcarve.results.run import analyse, draft_folder
from tests.export.checks import texts
from tests.imaging.variants import chest
from tests.node.peers import make_note, save
from tests.results.conftest import outcomes

DISAGREES = "This draft disagrees with the one for frontal 1 of this study (PA, instance {})."
MOVED = {"PatientID": "SYNTHETIC-8", "StudyInstanceUID": "2.25.80", "AccessionNumber": "SYNTHETIC-B"}


def note(bench, image, name="note.dcm"):
    return save(make_note(dcmread(image), title="113037"), bench.input / name)


def test_the_second_frontal_has_series_of_its_own_and_warns(bench):
    summary = bench.run("narrative", [bench.frontal(1), bench.frontal(2)])
    first, second = (dcmread(bench.output / entry.outputs["narrative"]) for entry in summary.inputs)
    assert (first.SeriesNumber, first.SeriesDescription) == (9002, "RadCarve report (unverified draft)")
    assert (second.SeriesNumber, second.SeriesDescription) == (9012, "RadCarve report (unverified draft), frontal 2")
    assert "Only that one states: pneumothorax, left." in " ".join(texts(second, "Warning"))


@pytest.mark.parametrize("formats", ["json,txt", "txt"])
def test_a_later_run_compares_with_an_earlier_one_and_renumbers_nothing(bench, formats):
    bench.frontal(2)
    [alone] = bench.read(bench.run(formats))
    bench.frontal(1)
    added, kept = bench.read(bench.run(formats))
    assert kept == alone and "disagrees" not in alone and DISAGREES.format(2) in added
    assert bench.read(bench.run(f"{formats},hl7")) == [added, kept]


@pytest.mark.parametrize("other", [{"StudyInstanceUID": "2.25.9"}, {"PatientID": "OTHER"}, {"AccessionNumber": "B"}])
def test_frontals_of_another_patient_or_exam_are_not_numbered_or_compared(bench, other):
    bench.frontal(1), bench.frontal(2, **other)
    reports = [json.loads(text) for text in bench.read(bench.run(), "json")]
    assert [report["frontal_number"] for report in reports] == [1, 1] and "disagrees" not in str(reports)


def test_a_report_that_another_process_rendered_alone_is_compared_too(bench):
    paths = [bench.frontal(1), bench.frontal(2)]

    def elsewhere():
        for index, path in enumerate(paths):
            outcome, radiograph = analyse(index, path, partial(load, path), bench, bench.output, ["txt"])
            drafted = outcome.drafted(outcome.report, radiograph, Setup(model=bench.info), ["txt"])
            yield pickle.loads(pickle.dumps(drafted)), None

    assert DISAGREES.format(1) in bench.read(draft_folder(paths, bench.output, bench, "txt", elsewhere()))[1]


def test_a_refused_image_takes_no_number_and_can_say_so_in_hl7(bench):
    [refusal] = bench.read(bench.run("not_analysed,hl7", [bench.frontal(1, pixels=chest() * 0)]), "hl7")
    assert "did not analyse this image" in refusal
    assert json.loads(*bench.read(bench.run("json", [bench.frontal(2)]), "json"))["frontal_number"] == 1


def test_the_same_pixels_under_a_new_uid_are_a_duplicate_in_that_study_alone(bench):
    original, copy = bench.frontal(1, "b"), bench.frontal(1, "c", SOPInstanceUID="2.25.11")
    bench.frontal(1, "d", SOPInstanceUID="2.25.12", StudyInstanceUID="2.25.9")
    summary = bench.run("txt")
    assert outcomes(summary) == {"b": "reported", "c": "duplicate", "d": "reported"}
    assert summary.inputs[1].duplicate_of == "b"
    assert [entry.duplicate_of for entry in bench.run("txt", [copy]).inputs] == [str(original)]
    assert outcomes(bench.run("txt", [copy, original])) == {"c": "duplicate", "b": "reported"}
    assert len(bench.held()) == 2


@pytest.mark.parametrize(
    "runs", ["image,note,right", "note,image,right", "image,right,note", "image right note", "note image right"]
)
def test_a_rejected_image_is_neither_drafted_nor_cited_whichever_comes_first(bench, runs):
    files = {"image": bench.frontal(1), "right": bench.frontal(2)}
    files["note"] = note(bench, files["image"])
    for run in runs.split():
        bench.run("txt,not_analysed", [files[name] for name in run.split(",")])
    [draft] = bench.held()
    assert "No pneumothorax." in draft and "disagrees" not in draft
    summary = bench.run("txt")
    assert outcomes(summary) == {"1.dcm": "rejected", "2.dcm": "reported", "note.dcm": "rejection-note"}
    assert summary.exit_code == 0 and not bench.generated and not any(entry.record for entry in summary.inputs)


def test_the_replacement_of_a_rejected_image_is_drafted(bench):
    image = bench.frontal(1)
    bench.run("txt")
    note(bench, image), bench.frontal(1, "new-uid", SOPInstanceUID="2.25.11"), bench.frontal(1, "moved", **MOVED)
    reasons = outcomes(bench.run("txt"))
    assert [reasons[name] for name in ("1.dcm", "new-uid", "moved")] == ["rejected", "reported", "reported"]
    assert len(bench.held()) == 2


def test_a_note_withdraws_a_result_that_was_stored_without_our_note(bench):
    image = bench.frontal(1)
    bench.run()
    next(bench.output.glob("*/.result.json")).unlink()
    next(bench.output.glob("*/report.json")).with_name("mine.txt").write_text("Mine.")
    bench.run(inputs=[note(bench, image)])
    assert (bench.held("report.json"), bench.held("mine.txt")) == ([], ["Mine."])


@pytest.mark.parametrize("runs", ["misfiled own,moved", "misfiled,own moved", "misfiled,own,moved"])
def test_a_corrected_patient_takes_the_draft_away_from_the_wrong_one(bench, runs):
    files = {"misfiled": bench.frontal(1), "own": bench.frontal(2), "moved": bench.frontal(1, "moved", **MOVED)}
    for run in runs.split():
        bench.run("txt", [files[name] for name in run.split(",")])
    assert {("SYNTHETIC-B" in draft, "Left pneumothorax." in draft) for draft in bench.held()} == {(1, 1), (0, 0)}
    assert len(bench.held()) == 2 and "disagrees" not in "".join(bench.held())


def test_a_draft_that_cites_a_withdrawn_one_goes_too_if_it_cannot_be_written_again(bench, caplog):
    image, citing = bench.frontal(1), bench.frontal(2)
    bench.run("txt")
    citing.unlink()
    bench.run("txt", [note(bench, image)])
    assert not bench.held() and "report those again" in caplog.text


@pytest.mark.parametrize("change", [MOVED, {"ViewPosition": "AP"}, {"PatientAge": "044Y"}])
def test_of_two_headers_for_one_image_the_later_is_drafted_and_the_run_fails(bench, change):
    bench.frontal(1, "a"), bench.frontal(1, "b", **change)
    summary = bench.run("txt,not_analysed")
    assert outcomes(summary) == {"a": "superseded", "b": "reported"}
    assert (summary.exit_code, summary.inputs[0].clashes_with, len(bench.held())) == (1, "b", 1)


@pytest.mark.parametrize(("change", "left"), [({"ViewPosition": "AP"}, ["AP"]), ({"PatientAge": "007Y"}, [])])
def test_a_corrected_view_or_age_replaces_the_earlier_draft(bench, change, left):
    bench.run("json", [bench.frontal(1)])
    bench.run("json", [bench.frontal(1, **change)])
    assert [json.loads(text)["exam"]["view"] for text in bench.held("report.json")] == left


def test_an_image_that_the_archive_has_removed_loses_its_draft_until_it_comes_back(bench):
    bench.frontal(1), bench.frontal(2)
    bench.run("txt")
    withdraw_images(bench.output, {"2.25.1": "2.25.1002"})
    [draft] = bench.held()
    assert "No pneumothorax." in draft and "disagrees" not in draft
    assert "1.dcm" not in (bench.output / "index.html").read_text()
    assert set(outcomes(bench.run("txt")).values()) == {"reported"}
