"""The released starters, which users may have kept or fine-tuned. They are read from the repository's history."""

import io
import subprocess
import tarfile

import pytest

import radcarve
from tests.conftest import ROOT, missing


@pytest.mark.parametrize(
    ("commit", "version", "sha256", "finding", "words"),
    [
        ("0d870f7", "1", "4bde2b1f233ecae1aeb8048d7423a11a997cee6dcfa3041a3c89b928f57eeae4", "opacity", "pacity"),
        ("41a398e", "2", "492218d96346d96caf4ade03c11377728a9dea31b0b943a4796f314cade69932", "nodule or mass", "odule"),
    ],
)
def test_it_still_loads_and_reports(program, sample, tmp_path, commit, version, sha256, finding, words):
    archive = subprocess.run([program("git"), "archive", commit, "radcarve/starter"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        missing(f"the clone does not have the released commit {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path, filter="data")
    report = radcarve.load(tmp_path / "radcarve/starter").report(sample)
    assert (report.model.version, report.model.sha256) == (version, sha256)
    assert {"right lung", "left lung", "cardiac silhouette"} <= report.regions.keys()
    assert words in report.text and "pneumothorax" in report.not_assessed
    assert {each.name: each.status for each in report.findings}[finding] == "present"
