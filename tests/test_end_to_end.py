"""The command, the Python API and the Deploy application as users run them, on a tiny model with random weights."""

import os
import signal
import subprocess
import sys

import pytest
from pydicom import dcmread

import radcarve
from radcarve import cli
from radcarve.results.summary import Summary
from tests.imaging.variants import TWINS, save
from tests.tiny import tiny_bundle

linux = pytest.mark.skipif(sys.platform != "linux", reason="the Deploy SDK runs on Linux only")
COMMAND = [sys.executable, "-m", "radcarve", "report"]
APP = [sys.executable, "-m", "monai_app"]


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return tiny_bundle(tmp_path_factory.mktemp("models") / "tiny")


def run(*command, **environment):
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)


@linux
@pytest.mark.filterwarnings("ignore")
def test_command_api_and_application_agree(tmp_path, bundle, capsys):
    source, by_command, by_app = tmp_path / "Synthetic_Patient", tmp_path / "command", tmp_path / "app"
    # pydicom and highdicom would quote these malformed values.
    save(source / "Synthetic_1.dcm", PatientName="Synthetic", SOPInstanceUID="SYNTHETIC.01", StudyID="SYNTHETIC" * 9)
    (source / "Synthetic_2.dcm").write_bytes(TWINS["jpeg 2000"](tmp_path / "whole").read_bytes()[:9000])
    TWINS["png"](source / "Synthetic_3.png")
    (site := tmp_path / "site.yaml").write_text("boxes: abnormal")
    in_a_map = {"HOLOSCAN_INPUT_PATH": source, "HOLOSCAN_OUTPUT_PATH": by_app, "HOLOSCAN_MODEL_PATH": bundle.parent}
    runs = [
        run(*COMMAND, source, "-o", by_command, "--model", bundle, "--site", site),
        # As in a MAP: paths from the environment, and the bundle one level down.
        run(*APP, **in_a_map, RADCARVE_SITE=site),
    ]
    for result in runs:
        assert result.returncode == 1 and "file 2 of 3: failed (truncated" in result.stderr, result.stderr
        assert "synthetic" not in (result.stdout + result.stderr).lower()

    summary, model = Summary.read(by_command), radcarve.load(bundle, site=site)
    assert summary == Summary.read(by_app)
    dicom, cut, png = summary.inputs
    for entry in (dicom, png):
        report = model.report(source / entry.source)
        assert report.units and report.regions
        for output in (by_command, by_app):
            assert radcarve.Report.model_validate_json((output / entry.outputs["json"]).read_bytes()) == report
    for role in ("sr", "narrative", "sc"):
        assert len({dcmread(output / dicom.outputs[role]).SOPInstanceUID for output in (by_command, by_app)}) == 1
    with pytest.raises(radcarve.InputRejected) as caught:
        model.report(source / cut.source)
    assert caught.value.reason == cut.reason

    assert cli.main(["show", str(by_app), "--full"]) == 0
    shown = capsys.readouterr().out
    assert str(by_app / dicom.outputs["sr"]) in shown and "2 reported, 0 skipped, 1 failed" in shown


@linux
def test_the_application_drafts_from_a_findings_table(tmp_path, bundle):
    for number, name in enumerate(("a", "b", "p1/c", "p2/c"), 1):
        save(tmp_path / "in" / name, SOPInstanceUID=f"2.25.{number}", StudyInstanceUID=f"2.25.9{number}")
    (table := tmp_path / "theirs.csv").write_text("image,Edema\na,0.9\nc,0.9")
    result = run(*APP, "-i", tmp_path / "in", "-o", out := tmp_path / "out", "-m", bundle, RADCARVE_FINDINGS=table)
    first, *others = Summary.read(out).inputs
    assert [each.reason for each in others] == ["not-covered", "unclear-key", "unclear-key"], result.stderr
    report = radcarve.Report.model_validate_json((out / first.outputs["json"]).read_bytes())
    assert [each.name for each in report.stated] == ["edema"] and report.model.findings_from.name == "theirs"


@linux
def test_nothing_to_report_is_no_fault_in_the_application(tmp_path, bundle):
    (tmp_path / "in").mkdir()
    assert cli.main(["report", str(tmp_path / "in"), "-o", str(tmp_path / "command"), "--model", str(bundle)]) == 3
    result = run(*APP, "-i", tmp_path / "in", "-o", tmp_path / "app", "-m", bundle)
    assert result.returncode == 0, result.stderr
    assert Summary.read(tmp_path / "app") == Summary(complete=True, inputs=())


@linux
def test_the_application_checks_its_environment(tmp_path):
    result = run(*APP, "-o", tmp_path, HOLOSCAN_INPUT_PATH=tmp_path / "typo")
    assert result.returncode == 2 and "does not exist" in result.stderr and "Traceback" not in result.stderr


@linux
def test_the_application_names_an_output_folder_that_it_cannot_make(tmp_path):
    (tmp_path / "file").touch()
    result = run(*APP, "-i", tmp_path, "-o", tmp_path / "file" / "out")
    assert result.returncode == 2 and "Not a directory" in result.stderr and "Traceback" not in result.stderr


@linux
@pytest.mark.parametrize(
    ("start", "number"),
    [(COMMAND, signal.SIGTERM), ([*APP, "-i"], signal.SIGTERM), ([*APP, "-i"], signal.SIGINT)],
    ids=["command", "application", "application, Ctrl-C"],
)
def test_a_signal_stops_cleanly(tmp_path, bundle, start, number):
    for index in range(100):
        save(tmp_path / "in" / f"{index:02}", SOPInstanceUID=f"2.25.{index + 1}", AccessionNumber=f"A{index}")
    command = [*start, tmp_path / "in", "-o", tmp_path / "out", "-m", bundle]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert any("file 1 of 100: reported" in line for line in process.stderr)
        os.killpg(process.pid, number)
        log = process.stderr.read()
    assert process.returncode == 128 + number, log
    summary = Summary.read(tmp_path / "out")
    assert (summary.complete, summary.signal, len(summary.inputs)) == (False, number, 100)
    assert {entry.reason for entry in summary.inputs} == {None, "interrupted"}
    listed = {tmp_path / "out" / path for entry in summary.inputs for path in (entry.outputs or {}).values()}
    assert set((tmp_path / "out").glob("*/[!.]*")) == listed
