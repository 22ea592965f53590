"""A run's account of its files: the summary, resuming, and what goes wrong."""

import errno
import gc
import json
import logging
import os
import shutil
import signal
import sys
import weakref
from functools import partial

import numpy as np
import pytest
from pydicom import dcmread, uid

from radcarve import cli
from radcarve.errors import InputRejected, RadCarveError
from radcarve.export.formats import FILE_NAMES, RESULT_FOLDER
from radcarve.imaging.limits import MAX_FOLDER_DEPTH
from radcarve.report.site import Site
from radcarve.results import folder, store
from radcarve.results.summary import RateLog, Summary
from radcarve.util.program import Stop
from tests.export.checks import texts
from tests.export.reports import MODEL
from tests.imaging.variants import TWINS, chest, save
from tests.results.conftest import outcomes


def test_every_file_is_accounted_for(bench):
    bench.add("a/b/1.2.3", "z.dcm")
    TWINS["png"](bench.input / "picture")
    save(bench.input / "ct", Modality="CT")
    (bench.input / "cut").write_bytes((bench.input / "z.dcm").read_bytes()[:5000])
    (bench.input / "link").symlink_to("nowhere")
    (bench.input / "a/loop").symlink_to(bench.input)
    (bench.input / os.fsdecode(b"caf\xe9.txt")).write_text("junk")
    summary = bench.run(FILE_NAMES)
    assert outcomes(summary) == {
        "a/b/1.2.3": "reported",
        "a/loop": "duplicate",
        "caf\udce9.txt": "not-an-image",
        "ct": "not-a-radiograph",
        "cut": "truncated",
        "link": "broken-link",
        "picture": "reported",
        "z.dcm": "reported",
    }
    assert (summary.exit_code, summary.complete) == (1, True)
    stored = json.loads((bench.output / "summary.json").read_text())
    entries = {entry["source"]: entry for entry in stored["inputs"]}
    assert stored["schema_version"] == 1
    assert (entries["ct"]["status"], entries["cut"]["status"]) == ("skipped", "failed")
    assert entries["z.dcm"]["root"] == str(bench.input)
    assert list(entries["z.dcm"]["outputs"]) == [name for name in FILE_NAMES if name != "not_analysed"]
    assert list(entries["picture"]["outputs"]) == ["json", "html", "png", "txt", "fhir", "hl7"]
    assert "no SR" in entries["picture"]["message"]
    listed = {bench.output / path for entry in entries.values() for path in entry.get("outputs", {}).values()}
    assert set(bench.output.glob("*/[!.]*")) == listed


def test_exit_codes(bench):
    assert bench.run().exit_code == 3
    save(bench.input / "ct", Modality="CT")
    assert bench.run().exit_code == 3
    bench.add("a")
    assert bench.run().exit_code == 0


def test_wrong_usage(bench):
    with pytest.raises(RadCarveError, match="does not exist"):
        bench.run(inputs=[bench.input / "typo"])
    with pytest.raises(RadCarveError, match="unknown format 'pdf'"):
        bench.run("json,pdf")
    bench.output.write_text("a file")
    with pytest.raises(RadCarveError, match="cannot write to the output folder"):
        bench.run()


def test_files_given_by_themselves(bench):
    bench.add("a/one")
    TWINS["png"](bench.input / "two")
    one, two = bench.run("sr", inputs=[bench.input / "a/one", bench.input / "two"]).inputs
    assert (one.source, one.root, list(one.outputs)) == ("one", str(bench.input / "a"), ["sr", "narrative"])
    assert list(two.outputs) == ["json"]


def test_deep_folders(bench):
    deepest = "d/" * MAX_FOLDER_DEPTH
    save(bench.input / deepest / "a")
    save(bench.input / deepest / "d/b")
    assert outcomes(bench.run()) == {f"{deepest}a": "reported", f"{deepest}d": "too-deep"}


def test_an_unexpected_error_costs_one_file_and_logs_no_patient_data(bench, caplog):
    def detect(radiograph):
        if not bench.generated and not caplog.records:
            raise KeyError(radiograph.header.PatientID)

    bench.add("Synthetic_Patient_1", "Synthetic_Patient_2")
    bench.on_report = detect
    with caplog.at_level(logging.INFO, "radcarve"):
        summary = bench.run()
    assert list(outcomes(summary).values()) == ["internal-error", "reported"]
    assert "KeyError" in caplog.text and "file 2 of 2: reported" in caplog.text
    assert "synthetic" not in (caplog.text + summary.inputs[0].message).lower()


def test_a_full_disk_fails_the_file_and_a_rerun_finishes_it(bench, monkeypatch):
    def write(path, data, real=store.write_atomically):
        if path.suffix == ".html":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(path, data)

    bench.add("a")
    with monkeypatch.context() as patch:
        patch.setattr(store, "write_atomically", write)
        (entry,) = bench.run("json,html").inputs
    assert entry.reason == "write-failed" and "No space" in entry.message
    assert bench.run("json,html").exit_code == 0 and len(bench.generated) == 1


def test_a_rerun_does_only_what_is_new(bench):
    bench.add("a", "b")
    first = bench.run()
    again = bench.run()
    assert (bench.generated, again.exit_code) == ([], 0)
    assert [(entry.outputs, entry.resumed) for entry in again.inputs] == [(e.outputs, True) for e in first.inputs]

    (bench.output / first.inputs[0].outputs["json"]).unlink()
    bench.run()
    assert len(bench.generated) == 1
    save(bench.input / "b", SOPInstanceUID="2.25.98", pixels=np.roll(chest(), 1))
    bench.run()
    assert bench.generated == ["2.25.98"]
    bench.run("json,png")
    assert len(bench.generated) == 2

    bench.site = Site(priority=("pneumothorax",))
    bench.run()
    assert len(bench.generated) == 2
    bench.info = MODEL.model_copy(update={"sha256": "0" * 64})
    retrained = bench.run()
    assert len(bench.generated) == 2
    for summary, sha256 in ((first, MODEL.sha256), (retrained, "0" * 64)):
        assert json.loads((bench.output / summary.inputs[0].outputs["json"]).read_text())["model"]["sha256"] == sha256


@pytest.mark.parametrize("output", [".", "results"])
def test_an_output_folder_inside_the_input(bench, output):
    bench.output = bench.input / output
    bench.add("a", "results/b")
    assert outcomes(bench.run()) == outcomes(bench.run()) == {"a": "reported", "results/b": "reported"}


def test_an_input_folder_that_is_named_like_a_result_is_searched(bench):
    bench.output, name = bench.input, f"{'ab' * 10}/image"
    save(bench.input / name)
    assert outcomes(bench.run()) == outcomes(bench.run()) == {name: "reported"}


@pytest.mark.parametrize("content", ['{"mine": 1}', "[]", "notes"])
def test_another_programs_summary_is_not_replaced(bench, content):
    bench.output = bench.input
    (bench.output / "summary.json").write_text(content)
    with pytest.raises(RadCarveError, match="not a RadCarve summary"):
        bench.run()
    assert (bench.output / "summary.json").read_text() == content


def test_a_second_run_into_one_folder_is_refused_and_changes_nothing(bench):
    bench.add("a")

    def meanwhile(_):
        before = (bench.output / "summary.json").read_bytes()
        bench.add("b")
        with pytest.raises(RadCarveError, match="another run is writing to"):
            bench.run()
        assert (bench.output / "summary.json").read_bytes() == before

    bench.on_report = meanwhile
    assert outcomes(bench.run()) == {"a": "reported"}
    bench.on_report = lambda _: None
    assert outcomes(bench.run()) == {"a": "reported", "b": "reported"}


def test_images_without_a_report_can_get_an_sr_that_says_so(bench):
    bench.output = bench.input
    bench.add("good")
    save(bench.input / "blank", pixels=chest() * 0)
    save(bench.input / "child", PatientAge="007Y", SOPInstanceUID="2.25.7")
    save(bench.input / "ct", Modality="CT")
    (bench.input / "cut").write_bytes(save(bench.input / "cut", SOPInstanceUID="2.25.8").read_bytes()[:5000])
    (bench.input / "empty").touch()
    assert not any(entry.outputs for entry in bench.run("sr").inputs if entry.reason)
    bench.run("sr,not-analysed")
    entries = {entry.source: entry.outputs for entry in bench.run("sr,not-analysed").inputs}
    assert list(entries.pop("good")) == ["sr", "narrative"]
    assert (entries.pop("ct"), entries.pop("empty")) == (None, None)
    documents = {name: dcmread(bench.output / outputs["not_analysed"]) for name, outputs in entries.items()}
    reasons = {name: texts(document, "Reason")[0].partition(":")[0] for name, document in documents.items()}
    assert reasons == {"blank": "blank", "child": "child", "cut": "truncated"}
    assert {(each.StudyInstanceUID, each.SeriesNumber) for each in documents.values()} == {("2.25.1002", 9004)}


def test_a_refused_exam_keeps_a_record_for_an_audit(bench):
    save(bench.input / "child", PatientAge="007Y")
    (bench.input / "notes.txt").write_text("junk")
    child, junk = bench.run().inputs
    assert (child.record.refusal.reason, child.record.exam.accession, junk.record) == ("child", "SYNTHETIC-A", None)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
@pytest.mark.parametrize(("existing", "modes"), [(None, {0o700, 0o600}), (0o755, {0o755, 0o644})])
def test_a_new_folder_is_private_and_one_that_exists_stays_readable(bench, existing, modes, request):
    request.addfinalizer(partial(os.umask, os.umask(0o022)))
    if existing:
        bench.output.mkdir(existing)
    bench.add("a")
    bench.run("json,sr")
    assert {path.stat().st_mode & 0o777 for path in (bench.output, *bench.output.rglob("*"))} == modes


def test_the_index_lists_the_drafts_of_every_run_whatever_their_formats(bench):
    bench.run("txt", [bench.frontal(1)])
    bench.run("json", [bench.frontal(2, "second")])
    page = (bench.output / "index.html").read_text()
    assert "1.dcm" in page and "Left pneumothorax." in page and "second" in page


def test_show_into_a_closed_pipe(bench, monkeypatch):
    bench.run()
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert cli.main(["show", str(bench.output)]) == 141


def test_duplicates_and_clashes(bench):
    save(bench.input / "a")
    save(bench.input / "b", syntax=uid.ImplicitVRLittleEndian)
    save(bench.input / "c", pixels=np.roll(chest(), 1))
    save(bench.input / "d", PatientID="SYNTHETIC-8", pixels=np.roll(chest(), 2))
    for _ in range(2):
        summary = bench.run()
        assert outcomes(summary) == {"a": "reported", "b": "duplicate", "c": "uid-clash", "d": "uid-clash"}
        a, b, c, _ = summary.inputs
        assert (b.status, b.duplicate_of, c.status, c.clashes_with) == ("skipped", "a", "failed", "a")
        assert a.clashes_with and len(list(bench.output.rglob("report.json"))) == 1


def test_a_refused_image_does_not_claim_its_uid(bench):
    def detect(radiograph):
        if radiograph.pixels.mean() < 0.5:
            raise InputRejected("negative", "a negative", failed=True)

    save(bench.input / "a", PhotometricInterpretation="MONOCHROME1")
    save(bench.input / "b")
    bench.on_report = detect
    summary = bench.run()
    assert outcomes(summary) == {"a": "negative", "b": "reported"}
    assert [entry.clashes_with for entry in summary.inputs] == ["b", "a"]


@pytest.mark.filterwarnings("ignore")
def test_no_text_from_a_file_steers_a_path(bench, tmp_path):
    names = dict.fromkeys(["SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID", "PatientID"], "../../elsewhere")
    save(bench.input / "a", **names)
    (entry,) = bench.run(FILE_NAMES).inputs
    assert all(RESULT_FOLDER.fullmatch(path.split("/")[0]) for path in entry.outputs.values())
    assert not list(tmp_path.parent.rglob("*elsewhere*"))


def test_a_stop_leaves_a_true_summary_and_a_rerun_finishes(bench):
    stop = Stop()
    bench.add("a", "b", "c")
    bench.on_report = lambda _: bench.generated and stop.request(signal.SIGTERM)
    summary = bench.run(stop=stop)
    assert outcomes(summary) == {"a": "reported", "b": "reported", "c": "interrupted"}
    assert (summary.exit_code, summary.complete) == (143, False)
    bench.on_report = lambda _: None
    assert bench.run().exit_code == 0 and len(bench.generated) == 1


def test_a_killed_run_leaves_no_stale_summary(bench):
    bench.add("a")
    bench.run()
    shutil.rmtree(next(path for path in bench.output.iterdir() if path.is_dir()))
    seen = []
    bench.on_report = lambda _: seen.append(Summary.read(bench.output))
    bench.run()
    assert (seen[0].complete, outcomes(seen[0])) == (False, {"a": "interrupted"})


def test_only_the_images_that_wait_to_be_written_outlive_their_turn(bench):
    pixels, alive = [], []

    def detect(radiograph):
        gc.collect()
        pixels.append(weakref.ref(radiograph.pixels))
        alive.append(sum(reference() is not None for reference in pixels))
        if len(pixels) % 2:
            raise InputRejected("lateral-view", "a lateral")

    bench.add(*"abcdefghij")
    bench.on_report = detect
    bench.run()
    assert len(alive) == 10 and max(alive) <= 3


def test_a_long_run_renders_beside_the_model_and_writes_the_same_files(bench, tmp_path, monkeypatch):
    bench.add("a", "b", "c", "d")
    for name in "abcd":
        bench.run("json,png,html", [bench.input / name])
    in_turn, bench.output = bench.output, tmp_path / "beside"
    monkeypatch.setattr("radcarve.export.formats.render", None)  # Only the child can draw now.
    paths = [path for entry in bench.run("json,png,html").inputs for path in entry.outputs.values()]
    assert len(paths) == 12
    assert [(bench.output / path).read_bytes() for path in paths] == [(in_turn / path).read_bytes() for path in paths]


def test_a_renderer_that_hangs_or_dies_costs_one_file(bench, monkeypatch):
    bench.add("a", "b", "c", "d")
    folder.renderer.start()
    os.kill(folder.renderer.pid, signal.SIGSTOP)
    ask = folder.renderer.ask
    limits = iter([0.2, 600, 600, 600])
    monkeypatch.setattr(folder.renderer, "ask", lambda *request, seconds: ask(*request, seconds=next(limits)))
    assert outcomes(bench.run()) == {"a": "internal-error", "b": "reported", "c": "reported", "d": "reported"}


def test_a_long_run_shows_its_rate_and_the_time_left_without_counting_resumed_files(caplog):
    caplog.set_level(logging.INFO)
    progress = RateLog(iter([0, 1, 2, 12, 22, 32, 42]).__next__)
    for done, resumed in enumerate([True, True, False, False, False], 1):
        progress.advance(done, 100, resumed)
    progress.advance(100, 100, False)
    assert caplog.messages == ["4 of 100 files done, at 6.0 a minute; about 0:16:00 left"]
