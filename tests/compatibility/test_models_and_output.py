"""Model folders and output folders of release 0.1.0."""

from pathlib import Path

import pytest

import radcarve
from radcarve.language.vocabulary import load_vocabulary
from tests.compatibility.stored import assert_same_draft, lost, read_json, run


def test_a_loss_is_noticed():
    old = {"kept": [1, {"changed": 2}], "dropped": None}
    assert lost(old, {**old, "added": 3}) == []
    assert len(lost(old, {"kept": [1, {"changed": 3}]})) == 2


@pytest.mark.parametrize("name", ["with-head", "without-head"])
def test_a_model_gives_the_boxes_sets_and_unit_texts_that_it_gave(name, stored, every_box):
    model = radcarve.load(f"models/{name}", device="cpu")
    for image, old in stored["reports"][name].items():
        assert_same_draft(old, model.report(image))


def test_a_model_keeps_its_vocabulary(stored):
    """What the user added stays, and the stored copy of the built-in words gives way to today's."""
    stored_words = radcarve.load("models/with-head", device="cpu").vocabulary
    assert stored_words.findings["round pneumonia"].family == "opacity"
    kept, written = stored_words.model_dump(), load_vocabulary(Path("vocabulary.yaml")).model_dump()
    assert kept == written


def test_an_output_folder_is_shown(stored, capsys):
    entries = read_json("output/summary.json")["inputs"]
    assert {entry["status"] for entry in entries} == {"reported", "skipped", "failed"}
    assert run("show", "output", "--full") == 0
    shown = capsys.readouterr().out
    for entry in entries:
        outputs = entry.get("outputs", {})
        assert all(part in shown for part in (entry["source"], entry.get("reason", ""), *outputs.values()))
        if outputs:
            old = read_json(Path("output", outputs["json"]))
            assert all(sentence["text"] in shown for sentence in old["sentences"])
            assert lost(old, radcarve.Report.model_validate(old).model_dump(mode="json")) == []


def test_reporting_into_an_output_folder_again_loses_none_of_its_results(stored):
    results = {path: path.read_bytes() for path in Path("output").glob("*/*")}
    statuses = {entry["source"]: entry["status"] for entry in read_json("output/summary.json")["inputs"]}
    assert run("report", "scans", "-o", "output", "--model", "models/with-head", "--device", "cpu") == 1
    assert {entry["source"]: entry["status"] for entry in read_json("output/summary.json")["inputs"]} == statuses
    assert len(results) == 6 and all(path.read_bytes() == content for path, content in results.items())
