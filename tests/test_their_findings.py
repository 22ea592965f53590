"""The starter around another model's findings, on real radiographs."""

import csv
import io
import json
from collections import defaultdict

import pytest
from PIL import Image
from pydicom import dcmread

import radcarve
from radcarve.export.formats import FILE_NAMES
from radcarve.findings.head import FindingHead
from radcarve.findings.sources import open_source
from radcarve.results.run import draft_folder
from tests.export.checks import validator_errors

NIH_NAMES = {"Effusion": "pleural effusion", "Infiltrate": "consolidation", "Pneumonia": "consolidation"}


@pytest.fixture
def with_findings(starter, monkeypatch):
    monkeypatch.setattr(FindingHead, "forward", lambda *_: pytest.fail("the head must not be asked"))
    return lambda name: radcarve.Model(starter.network, starter.info, source=open_source(str(name), starter.vocabulary))


def nih_boxes(data):
    """For each val image that a radiologist drew on, the findings with their boxes in its own pixels."""
    rows = csv.DictReader((data / "nih/splits.csv").read_text().splitlines())
    val, found = {row["image"] for row in rows if row["split"] == "val"}, defaultdict(list)
    for name, finding, *numbers in csv.reader((data / "nih/BBox_List_2017.csv").read_text().splitlines()):
        if name in val:
            path = data / "nih/images" / name.replace(".png", ".jpg")
            x, y, width, height = (float(each) * Image.open(path).width / 1024 for each in numbers[:4])
            found[path].append((finding, x, y, x + width, y + height))
    return found


def write_boxes(boxes, path):
    rows = [(image.with_suffix(".png").name, *box) for image, own in boxes.items() for box in own]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("image", "finding", "x0", "y0", "x1", "y1"), *rows])
    return path


def check_against_boxes(report, boxes):
    """A side is due where each box lies wholly in one half of the picture. The code goes by the anatomy instead."""
    wanted = defaultdict(list)
    for finding, *box in boxes:
        wanted[NIH_NAMES.get(finding, finding.lower())].append(box)
    assert {each.name: len(each.boxes) for each in report.stated} == {name: len(own) for name, own in wanted.items()}
    assert not any(sentence.denies for sentence in report.sentences)
    middle = report.image.columns / 2
    for each in report.stated:
        halves = {"right" if x1 < middle else "left" if x0 > middle else None for x0, _, x1, _ in wanted[each.name]}
        if each.name == "cardiomegaly":
            assert each.side is None
        elif None not in halves:
            assert each.side == (halves.pop() if len(halves) == 1 else "both")


def test_radiologists_boxes_give_exactly_their_findings_on_their_sides(data, with_findings, tmp_path):
    boxes = dict(sorted(nih_boxes(data).items())[::12])
    for outcome in with_findings(write_boxes(boxes, tmp_path / "nih.csv")).report_many(list(boxes)):
        check_against_boxes(outcome.report, boxes[outcome.path])
    assert len(boxes) >= 7


def test_every_format_names_both_models(with_findings, sample, tmp_path, program):
    found = [{"model": "Acme <CXR> 2", "finding": "fracture", "probability": 0.9, "box": (1400, 500, 1600, 650)}]
    report = with_findings("given").report(sample, found)
    assert [(each.name, each.side, each.probability) for each in report.stated] == [("fracture", "left", 0.9)]
    for name in FILE_NAMES.keys() - {"png", "not_analysed"}:
        content = report.save(tmp_path / FILE_NAMES[name]).read_bytes()
        assert (
            b"radcarve-starter" in content and (b"Acme &lt;CXR&gt; 2" if name == "html" else b"Acme <CXR> 2") in content
        )
        if FILE_NAMES[name].endswith(".dcm"):
            assert validator_errors(tmp_path / FILE_NAMES[name], program) == []
            assert len(dcmread(io.BytesIO(content)).ContributingEquipmentSequence) >= 2
    resources = {each["fullUrl"]: each["resource"] for each in json.loads(report.render("fhir"))["entry"]}
    devices = [resources[each["device"]["reference"]] for each in resources.values() if "device" in each]
    assert [each["deviceName"][0]["name"] for each in devices] == ["Acme <CXR> 2", "radcarve-starter"]
    with pytest.raises(radcarve.InputRejected, match="not-covered"):
        with_findings("given").report(sample)


def test_a_finding_that_cannot_be_stated_is_not_reported_as_none(with_findings, data):
    model, image = with_findings("given"), min(nih_boxes(data))
    assert "Hernia" in model.report(image, {"Hernia": 0.9}).impression
    assert "Warning" not in str(model.report(image, {"Hernia": 0.1}))


def test_a_rerun_follows_the_table_and_the_files_names(data, with_findings, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    (scans / "a.jpg").symlink_to(min(nih_boxes(data)))

    def run(rows):
        (tmp_path / "theirs.csv").write_text(f"image,finding\n{rows}")
        [entry] = draft_folder([scans], tmp_path / "out", with_findings(tmp_path / "theirs.csv"), "json").inputs
        stored = entry.outputs and json.loads((tmp_path / "out" / entry.outputs["json"]).read_bytes())
        return entry.reason or ("earlier" if entry.resumed else stored["findings"][0]["name"])

    assert [run(rows) for rows in ("a,mass", "a,mass", "a,edema\nb,nodule")] == ["mass", "earlier", "edema"]
    (scans / "a.jpg").rename(scans / "b.jpg")
    assert [run(rows) for rows in ("a,edema\nb,nodule", "a,edema")] == ["nodule", "not-covered"]
