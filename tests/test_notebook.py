"""The example notebook, in a real kernel."""

import nbformat
from nbclient import NotebookClient
from pydicom import dcmread

from tests.conftest import ROOT


def test_the_example_notebook_runs_and_shows_the_overlay(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "1")
    notebook = nbformat.read(ROOT / "examples/first_report.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, startup_timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    (*_, first), *_, last = (cell.outputs for cell in notebook.cells if cell.cell_type == "code")
    assert first.data["text/html"].startswith('<img src="data:image/png;base64,')
    assert first.data["text/plain"].startswith("<radcarve.Report")
    printed = "".join(each.text for each in last if each.name == "stdout")
    outcomes = [line.split()[1] for line in printed.splitlines()]
    assert outcomes == ["<radcarve.Report,", "negative:", "rotated:", "not-a-radiograph:"]
    assert dcmread(tmp_path / "first-report/regions.dcm").Modality == "SR"
