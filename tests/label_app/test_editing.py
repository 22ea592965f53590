"""The editing logic of the Slicer module, and under Node that of the OHIF panel."""

import json
import subprocess
from pathlib import Path

import pytest

from label_app.slicer.radcarve_slicer import editing

HERE = Path(__file__).parent
TABLE = json.loads((HERE / "editing_cases.json").read_text())


def edit_of(units):
    return {"boxes": {}, "units": [dict(zip(("id", "regions", "text"), unit, strict=True)) for unit in units]}


@pytest.mark.parametrize("case", TABLE["cases"], ids=lambda case: case["name"])
def test_units(case):
    edit, (name, *arguments) = edit_of(case["before"]), case["call"]
    assert getattr(editing, name)(edit, TABLE["anatomy"], *arguments) == edit_of(case["after"])
    assert edit == edit_of(case["before"])


@pytest.mark.parametrize("case", TABLE["boxes"], ids=lambda case: case["name"])
def test_boxes(case):
    edit = editing.set_box(edit_of([]), "spine", case["given"], {"columns": 100, "rows": 50})
    assert edit["boxes"].get("spine") == case["stored"]


@pytest.mark.parametrize("name", ["editing", "session"])
def test_the_panel_logic(name, program):
    result = subprocess.run([program("node"), "--test", HERE / f"{name}.test.mjs"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
