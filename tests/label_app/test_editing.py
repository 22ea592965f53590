"""The editing logic of the Slicer module, and under Node that of the OHIF panel."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from label_app.server import search_terms
from label_app.slicer.radcarve_slicer import editing, search
from radcarve.anatomy.pruning import RULES
from radcarve.language.vocabulary import load_vocabulary

HERE = Path(__file__).parent
TABLE = json.loads((HERE / "editing_cases.json").read_text())
ANATOMY = search_terms.regions(load_vocabulary(), RULES)


def edit_of(units):
    return {"boxes": {}, "units": [dict(zip(("id", "regions", "text"), unit, strict=True)) for unit in units]}


@pytest.mark.parametrize("case", TABLE["cases"], ids=lambda case: case["name"])
def test_units(case):
    edit, (name, *arguments) = edit_of(case["before"]), case["call"]
    assert getattr(editing, name)(edit, ANATOMY, *arguments) == edit_of(case["after"])
    assert edit == edit_of(case["before"])


@pytest.mark.parametrize("case", TABLE["boxes"], ids=lambda case: case["name"])
def test_boxes(case):
    edit = editing.set_box(edit_of([]), "spine", case["given"], {"columns": 100, "rows": 50})
    assert edit["boxes"].get("spine") == case["stored"]


@pytest.mark.parametrize("case", TABLE["lesions"], ids=lambda case: case["name"])
def test_lesions(case):
    before, after = (
        {"lesions": [dict(zip(("id", "finding", "box", "accepted"), each, strict=True)) for each in case[when]]}
        for when in ("before", "after")
    )
    name, *arguments = case["call"]
    image = [{"columns": 100, "rows": 50}] if len(arguments) > 1 else []
    assert getattr(editing, f"{name}_lesion")(before, *arguments, *image) == after


@pytest.mark.parametrize(("typed", "first"), TABLE["first_region"].items())
def test_region_search(typed, first):
    assert next(iter(search.find_regions(ANATOMY, typed)), None) == first


@pytest.mark.parametrize("name", ["editing", "session"])
def test_the_panel_logic(name, program, tmp_path):
    (tmp_path / "terms.json").write_text(json.dumps({"anatomy": ANATOMY}))
    command = [program("node"), "--test", HERE / f"{name}.test.mjs"]
    environment = {**os.environ, "RADCARVE_TERMS": str(tmp_path / "terms.json")}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stdout
