"""What 41a398e stored, apart from its queue and node configs, which are in test_node.py."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import radcarve
from radcarve_training.data.corpus import Corpus
from radcarve_training.runs.recipe import load_recipe
from tests.compatibility.stored import SECOND, assert_same_draft, example, lost, read_json, read_lines, run
from tests.label_app.server import Server


def test_the_model_gives_the_findings_and_lesion_boxes_that_it_gave(stored_b, every_box):
    model = radcarve.load("model", device="cpu")
    for image, old in stored_b["reports"].items():
        assert_same_draft(old, new := model.report(image))
        found = {finding.name: finding for finding in new.findings}
        for was in old["findings"]:
            assert found[was["name"]].probability == pytest.approx(was["probability"], abs=0.01)
            assert list(found[was["name"]].boxes) == [pytest.approx(box, abs=0.3) for box in was["boxes"]]


def test_every_stored_report_is_read_whole_and_shown(stored_b, capsys):
    paths = [*Path("output").glob("*/report.json"), *Path("queue").glob("*/*.report.json")]
    assert len(paths) == 9
    for old in map(read_json, paths):
        assert lost(old, radcarve.Report.model_validate(old).model_dump(mode="json")) == []
    assert run("show", "output") == 0
    shown = capsys.readouterr().out
    assert all(word in shown for word in ("first.dcm", "second.dcm", "truncated", "child", "left basilar opacity"))


@pytest.mark.parametrize(("folder", "formats"), [("output", "json,txt,not_analysed"), ("output-text", "txt")])
def test_reporting_into_an_output_folder_again_loses_none_of_its_results(stored_b, folder, formats):
    results = {path: path.read_bytes() for path in Path(folder).glob("*/*")}
    assert run("report", "scans", "-o", folder, "--model", "model", "--formats", formats, "--device", "cpu") == 1
    assert results and all(path.read_bytes() == content for path, content in results.items())
    entries = {entry["source"]: entry for entry in read_json(f"{folder}/summary.json")["inputs"]}
    assert "disagrees" in Path(folder, entries["second.dcm"]["outputs"]["txt"]).read_text()


@pytest.mark.parametrize("source", ["output", "queue"])
def test_an_audit_counts_the_stored_drafts_as_it_did(stored_b, source):
    assert run("audit", source, "--reports", "signed.csv", "-o", "again") == 0
    old, new = read_json(f"audits/{source}/audit.json"), read_json("again/audit.json")
    cells = {name: {cell: each[cell] for cell in ("tp", "fp", "fn", "tn")} for name, each in old["findings"].items()}
    assert cells and lost({"findings": cells, "refusals": old["refusals"]}, new) == []


def test_a_readers_verdicts_outlast_another_audit(stored_b):
    verdicts = Path("audits/output/cases.csv").read_text().count("the report is right")
    run("audit", "output", "--reports", "signed.csv", "-o", "audits/output")
    kept = [path.read_text().count("the report is right") for path in Path("audits/output").glob("*.csv")]
    assert verdicts in kept


@pytest.mark.parametrize("name", ["outlines", "reports", "lesions", "labels"])
def test_a_corpus_keeps_its_samples(stored_b, name):
    samples = [sample.model_dump(mode="json") for sample in Corpus(Path("corpora", name)).samples()]
    assert samples and lost(read_lines(f"corpora/{name}/samples.jsonl"), samples) == []


@pytest.mark.parametrize("path", ["recipe-maps.yaml", "recipe-augmented.yaml", "model/configs/recipe.json"])
def test_a_recipe_keeps_its_settings(stored_b, path):
    old = read_json(path) if path.endswith(".json") else yaml.safe_load(Path(path).read_bytes())
    settings = {name: value for name, value in old.items() if name not in ("extends", "schema_version")}
    assert lost(settings, load_recipe(path).model_dump(mode="json")) == []


def test_the_model_trains_further_on_its_corpora(stored_b):
    corpora = ["corpora/reports", "corpora/lesions", "--keep", "planner", "language_model", "generator"]
    assert run("train", *corpora, "--from", "model", "--device", "cpu", "-o", "run") == 0
    assert (
        radcarve.load("run/model", device="cpu").info.sha256 != stored_b["reports"]["images/0.png"]["model"]["sha256"]
    )


def test_a_workspace_serves_its_lesions_history_models_and_autosave(stored_b, tmp_path):
    old = stored_b["workspace"]
    labels = [read_json(path) for path in sorted(Path("workspace/labels").glob("*/*.json"))]
    assert any(label["lesions"] for label in labels)
    with Server(tmp_path, "studies", "--validation-size", 3, "--device", "cpu") as server:
        for label in labels:
            assert lost(label, server.label(label["study"], label["revision"])) == []
        blind = {study: {"blind": info["blind"], "name": info["name"]} for study, info in old["studies"].items()}
        assert lost(blind, server.studies()) == []
        assert server.status()["training"]["state"] == read_json("workspace/training.json")["state"]
        edit = server.case(old["autosave"]["study"])["edit"]
        assert lost(old["autosave"], edit) == [] and server.save(edit).ok
    assert not list(Path("workspace").rglob("*.damaged"))
    assert run("label", "--workspace", "workspace", "--rollback") == 0


def test_the_example_of_the_api(stored_b, sample, capsys):
    shutil.copy(sample, "chest.dcm")
    exec(example("api", SECOND), {})
    assert "truncated.dcm" in capsys.readouterr().out and Path("overlay.png").stat().st_size


def test_the_example_of_an_operator_between_ours(stored_b, sample):
    shutil.rmtree("scans")
    Path("scans").mkdir()
    shutil.copy(sample, "scans")
    subprocess.run([sys.executable, "-c", example("operators", SECOND)], check=True)
    [report] = map(read_json, Path("out").glob("*/report.json"))
    assert report["units"] and not any("spine" in unit["regions"] for unit in report["units"])
