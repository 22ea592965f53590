"""The starter of release 0.1.0, which users may have kept or fine-tuned. It is read from the repository's history."""

import io
import subprocess
import tarfile

import radcarve
from tests.conftest import ROOT, missing


def test_it_still_loads_and_reports(program, sample, tmp_path):
    archive = subprocess.run([program("git"), "archive", "0d870f7", "radcarve/starter"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        missing("the clone does not have the released commit 0d870f7")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path, filter="data")
    report = radcarve.load(tmp_path / "radcarve/starter").report(sample)
    assert (report.model.version, report.model.sha256) == (
        "1",
        "4bde2b1f233ecae1aeb8048d7423a11a997cee6dcfa3041a3c89b928f57eeae4",
    )
    assert {"right lung", "left lung", "cardiac silhouette"} <= report.regions.keys()
    assert "pacity" in report.text and "pneumothorax" in report.not_assessed
    assert {each.name: each.status for each in report.findings}["opacity"] == "present"
