"""Helpers for opening what the releases stored. Each one's write.py says how its files were made.

Two commits were released as 0.1.0: 0d870f7 (v0_1) and 41a398e (v0_1b). The files in those folders never change. When a
test here fails, mend the code or add a migration.
"""

import json
import os
import tarfile
from pathlib import Path

import pytest

from radcarve.cli import main
from tests.conftest import ROOT

FIRST, SECOND = (Path(__file__).with_name(name) for name in ("v0_1", "v0_1b"))

RENAMED = {"bfloat16_features": "fast_features"}
"""Each field that has been renamed since, with the name under which its value is now found."""
RETIRED = {
    *(f"/generator/{name}" for name in ("finding_repeats", "rare_showings", "unsided")),
    *("/finding_head/box_weight", "/finding_head/harmless", "/calibration/both_sides", "/calibration/novel"),
}
"""The settings of a recipe that are now fixed."""


def unpack(release, folder, monkeypatch):
    with tarfile.open(release / "stored.tar.xz") as archive:
        files = {entry.name: archive.extractfile(entry).read() for entry in archive}
    files |= {path.name: path.read_bytes() for path in (release / "written").iterdir()}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.replace(b"@ROOT@", os.fsencode(folder)))
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return json.loads(files["expected.json"])


def run(*arguments):
    return main([str(argument) for argument in arguments])


def read_json(path):
    return json.loads(Path(path).read_bytes())


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def lost(old, new, where=""):
    """The places at which `new` lacks something that `old` has. Fields may have been added."""
    if isinstance(old, dict) and isinstance(new, dict):
        old = {key: value for key, value in old.items() if f"{where}/{key}" not in RETIRED}
        found = {key: new.get(key, new.get(RENAMED.get(key), "absent")) for key in old}
        return [place for key in old for place in lost(old[key], found[key], f"{where}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [place for index, each in enumerate(old) for place in lost(each, new[index], f"{where}/{index}")]
    return [] if old == new else [f"{where}: {old!r} became {new!r}"]


def example(name, release=FIRST):
    """The text of a Python example in the release's documentation."""
    return (release / "examples" / f"{name}.txt").read_text(encoding="utf-8")


def assert_same_draft(old, new):
    """The assembled text is not compared, since the safety rules may become stricter."""
    assert lost(old["model"], new.model.model_dump()) == []
    assert new.regions.keys() == old["regions"].keys()
    for region, found in old["regions"].items():
        assert new.regions[region].box == pytest.approx(found["box"], abs=0.3)
    assert [(list(unit.regions), unit.text) for unit in new.units] == [
        (unit["regions"], unit["text"]) for unit in old["units"]
    ]
    for unit, was in zip(new.units, old["units"], strict=True):
        assert unit.existence == pytest.approx(was["existence"], abs=0.01)
        assert unit.findings == pytest.approx(was["findings"], abs=0.01)
