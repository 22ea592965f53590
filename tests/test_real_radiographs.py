"""Real files through the starter model."""

import csv

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from radcarve import InputRejected, Report
from radcarve.anatomy.boxes import area
from radcarve.export.outline import Outline
from radcarve.results.run import draft_folder
from tests.export.checks import corners, read_groups, texts, validator_errors
from tests.imaging.variants import TWINS, chest, save

CHESTS = ["fuji_no_preamble.dcm", "nih_nhsx.dcm", "philips_j2k_lossy.dcm", "siim_jpeg.dcm"]


@pytest.fixture(scope="module")
def run(data, starter, tmp_path_factory):
    output = tmp_path_factory.mktemp("out")
    summary = draft_folder([data / "dicom"], output, starter)
    return output, {entry.source: entry for entry in summary.inputs}


@pytest.fixture(scope="module")
def plain(starter, tmp_path_factory):
    return starter.report(save(tmp_path_factory.mktemp("in") / "plain"))


def test_only_the_chests_are_reported(run):
    _, entries = run
    assert {source: entry.status for source, entry in entries.items() if entry.status != "skipped"} == {
        **{f"chest/{name}": "reported" for name in CHESTS},
        "chest/siim_fake_mono1.dcm": "failed",
    }
    assert entries["chest/siim_fake_mono1.dcm"].reason == "negative"


@pytest.mark.parametrize("name", CHESTS)
def test_results_are_valid_and_read_back(run, program, name):
    output, entries = run
    paths = {role: output / path for role, path in entries[f"chest/{name}"].outputs.items()}
    for role in ("sr", "narrative", "sc"):
        assert validator_errors(paths[role], program) == [], role
    report, groups = Report.model_validate_json(paths["json"].read_bytes()), read_groups(paths["sr"])
    assert report.sentences and report.regions["right lung"].box[0] < report.regions["left lung"].box[0]
    written = [text.split(" ", 1)[1] for text in texts(dcmread(paths["sr"]), "Finding")]
    assert sorted(written) == sorted(sentence.text for sentence in report.sentences)
    outline = Outline.of(report)
    boxes = [box for finding in report.stated for box in sorted(finding.boxes, key=area, reverse=True)]
    boxes += [report.regions[region].box for passage in outline.passages for region in passage.boxes]
    for group, box in zip(groups.values(), boxes, strict=True):
        np.testing.assert_allclose(group.roi.value, corners(box), atol=1e-3)
    for sentence in report.sentences:
        shown_with = {key.split(" ", 1)[1] for key, group in groups.items() if sentence.text in texts(group[0])[-1]}
        assert shown_with >= set(report.shown_with(sentence)) & set(report.regions)


# The loader's tests show that every twin has the same pixels. These cover what else reaches the model.
@pytest.mark.parametrize("name", ["monochrome1 inverse", "signed", "jpeg 2000", "png exif rotation"])
def test_a_twin_gets_the_same_regions_and_text(tmp_path, starter, plain, name):
    twin = starter.report(TWINS[name](tmp_path / "twin"))
    assert (twin.regions, twin.units, twin.text) == (plain.regions, plain.units, plain.text)


def test_boxes_follow_the_anatomy_under_unequal_spacing(tmp_path, starter, plain):
    report = starter.report(save(tmp_path / "a", pixels=np.repeat(chest(), 2, axis=0), PixelSpacing=[0.4, 0.8]))
    for region in ("right lung", "left lung", "cardiac silhouette"):
        np.testing.assert_allclose(
            np.divide(report.regions[region].box, [1, 2, 1, 2]), plain.regions[region].box, atol=8
        )


@pytest.mark.parametrize(
    ("attributes", "warning"),
    [
        ({"ViewPosition": "LATERAL"}, "view-tag"),
        ({"BodyPartExamined": "HIP"}, "body-part-tag"),
        ({"ViewPosition": "AP"}, "ap-view"),
    ],
)
def test_a_frontal_is_reported_whatever_its_tags(tmp_path, starter, plain, attributes, warning):
    report = starter.report(save(tmp_path / "a", **attributes))
    assert report.text == plain.text
    assert {one.code for one in report.warnings} - {one.code for one in plain.warnings} == {warning}


@pytest.mark.parametrize(("view", "failed"), [("LL", False), ("", False), ("PA", True)])
def test_a_lateral_is_refused_whatever_its_tags(tmp_path, data, starter, view, failed):
    with (data / "openi/laterals.csv").open(newline="") as table:
        row = next(row for row in csv.DictReader(table) if row["split"] == "train")
    pixels = np.asarray(Image.open(data / "openi" / row["image"]).convert("L"))
    with pytest.raises(InputRejected) as caught:
        starter.report(save(tmp_path / "a", pixels=pixels, ViewPosition=view))
    assert (caught.value.reason, caught.value.failed) == ("lateral-view", failed)
