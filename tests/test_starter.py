"""What the shipped model promises on real radiographs. Its model card has the full figures."""

import csv

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

import radcarve
from radcarve.anatomy.regions import LUNG_REGIONS, side_of
from radcarve.language.reading import read
from radcarve.language.sentences import split_sentences
from radcarve_training.data import mesh
from tests.imaging.variants import chest, save

BASE = ["right lower lung zone", "right costophrenic angle"]


def mentions(text, model):
    return [mention for sentence in split_sentences(text) for mention in read(sentence, model.vocabulary).mentions]


def rows(table, split):
    with table.open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if row["split"] == split]


def unsquashed(data, row, folder):
    """Open-i's square copy, at its true shape."""
    scale = 384 / int(row["rows"])
    with Image.open(data / "openi" / row["image"]) as image:
        image.resize((round(int(row["columns"]) * scale), 384)).save(folder / "image.png")
    return folder / "image.png"


@pytest.fixture(scope="module")
def val(data, starter, tmp_path_factory):
    """The codes and the report of each coded validation image that is accepted."""
    folder, results = tmp_path_factory.mktemp("val"), []
    coded = [row for row in rows(data / "openi/reports.csv", "val") if row["mesh"] != "No Indexing"]
    for row in coded:
        try:
            results.append((row["mesh"].split(";"), starter.report(unsquashed(data, row, folder))))
        except radcarve.InputRejected:
            continue
    assert len(results) >= 0.98 * len(coded)
    return results


def groups(report, model):
    return mesh.groups_of(each.finding for each in mentions(report.text, model) if each.status != "absent")


def flags_the_lungs(report, model):
    stated = (each for each in mentions(report.text, model) if each.status != "absent")
    return any(model.vocabulary.findings[each.finding].lung for each in stated) or bool(
        LUNG_REGIONS & set(report.review_regions)
    )


def test_cardiomegaly_is_stated_where_it_is_coded(val, starter):
    said = {True: [], False: []}
    for codes, report in val:
        said["cardiomegaly" in mesh.groups_of(mesh.sides(codes))].append("cardiomegaly" in groups(report, starter))
    assert np.mean(said[True]) >= 1 / 3
    assert np.mean(said[False]) < 0.1


def test_the_text_follows_the_image(val, starter):
    def micro_f1(stated, coded):
        return 2 * sum(len(a & b) for a, b in zip(stated, coded, strict=True)) / sum(map(len, stated + coded))

    stated, coded = (
        [groups(report, starter) for _, report in val],
        [mesh.groups_of(mesh.sides(codes)) for codes, _ in val],
    )
    assert micro_f1(stated, coded) >= max(0.45, micro_f1(stated[1:] + stated[:1], coded) + 0.2)


def test_it_does_not_reassure_against_the_evidence(val, starter):
    with_opacity = [
        flags_the_lungs(report, starter) for codes, report in val if "opacity" in mesh.groups_of(mesh.sides(codes))
    ]
    assert np.mean(with_opacity) >= 0.7
    assert np.mean([flags_the_lungs(report, starter) for codes, report in val if codes == ["normal"]]) <= 0.25


def test_the_text_says_each_finding_once_and_just_as_the_head_found_it(val, starter):
    for _, report in val:
        spoken = [each for each in mentions(report.text, starter) if each.status != "absent"]
        raised = [each for each in report.findings if each.status in ("present", "possible")]
        assert sorted((each.finding, each.status == "possible", each.side or "") for each in spoken) == sorted(
            (each.name, each.status == "possible", each.side or "") for each in raised
        )
        denied = {starter.vocabulary.family_of(m.finding) for m in mentions(report.text, starter) if m not in spoken}
        assert denied == {each.name for each in report.findings if each.status == "absent"}
        assert denied.isdisjoint({"pneumothorax", "nodule or mass", "edema", *report.not_assessed}), report.text
        assert "clear" not in report.text


def test_a_one_sided_sentence_is_shown_with_that_side_alone(val, starter):
    pairs = [
        (each.side, {side_of(region) for region in sentence.regions})
        for _, report in val
        for sentence in report.sentences
        for each in mentions(sentence.text, starter)
        if each.side in ("right", "left")
    ]
    assert len(pairs) > 10 and all(shown == {side} for side, shown in pairs)


def test_lungs_full_of_masses_are_named_and_boxed_on_both_sides(starter, sample):
    report = starter.report(sample)
    (masses,) = (each for each in report.findings if each.name == "nodule or mass")
    assert masses.side == "both" and "odules or masses in both" in report.text
    for lung in ("right lung", "left lung"):
        x0, y0, x1, y1 = report.regions[lung].box
        assert any(x0 < (a + c) / 2 < x1 and y0 < (b + d) / 2 < y1 for a, b, c, d in masses.boxes)
    assert "odules or masses" in starter.describe(sample, ["right lung", "left lung"])


@pytest.mark.parametrize(("name", "margin"), [("border-black.png", 100), ("border-with-shutter.dcm", 40)])
def test_a_border_changes_nothing_but_where_the_boxes_are(data, starter, name, margin):
    plain, bordered = (starter.report(data / "field" / each) for each in ("control-abnormal.dcm", name))
    assert bordered.text == plain.text and bordered.regions.keys() == plain.regions.keys()
    for region, found in plain.regions.items():
        assert bordered.regions[region].box == pytest.approx(np.add(found.box, margin), abs=1)


def test_nothing_is_said_of_bases_that_are_cut_off(data, starter):
    whole, cut = (starter.report(data / "field" / name) for name in ("control-normal.dcm", "bases-cut-off.dcm"))
    assert ["cut-off" in {each.code for each in report.warnings} for report in (whole, cut)] == [False, True]
    assert ["effusion" in report.text for report in (whole, cut)] == [True, False]
    assert "volume" not in cut.text and "right costophrenic angle" not in cut.regions


def test_no_draft_reassures_beyond_its_evidence(val):
    for _, report in val:
        for sentence in (each for each in report.sentences if each.denies):
            assert sentence.text in ("No consolidation.", "No pleural effusion.", "Heart size is normal.")
            assert report.regions.keys() >= set(sentence.regions)
            assert not {*report.hidden_regions, *report.review_regions} & set(sentence.regions)
        assert all(each.name in report.not_assessed for each in report.stated if each.side in ("right", "left"))


@pytest.mark.parametrize(("side", "flip"), [("left", 1), ("right", -1)])
def test_a_white_lung_is_an_opacity_and_nothing_is_said_of_the_heart(data, starter, side, flip):
    report = starter.report(np.asarray(Image.open(data / "workflow/images/whiteout.png"))[:, ::flip])
    assert [each.words() for each in report.stated] == [f"opacity, {side}"]
    assert not any(each.denies for each in report.sentences) and "cardiac silhouette" in report.hidden_regions


def test_grid_lines_are_warned_of(data, starter):
    reports = (starter.report(data / f"workflow/images/{name}.png") for name in ("grid-lines-control", "grid-lines"))
    assert ["unfamiliar" in {each.code for each in report.warnings} for report in reports] == [False, True]


def test_a_box_on_the_wrong_flank_is_dropped_and_supports_no_denial(data, starter, tmp_path):
    (row,) = (each for each in rows(data / "openi/reports.csv", "val") if "/145_IM" in each["image"])
    report = starter.report(unsquashed(data, row, tmp_path))
    middle = np.mean(report.regions["spine"].box[::2])
    for region, found in report.regions.items():
        assert side_of(region) in (None, "right" if np.mean(found.box[::2]) < middle else "left")
    assert "right costophrenic angle" not in report.regions and "No pleural effusion" not in report.text


def test_laterals_are_refused(data, starter, tmp_path):
    reasons = []
    for row in rows(data / "openi/laterals.csv", "test"):
        try:
            starter.describe(unsquashed(data, row, tmp_path), BASE)
        except radcarve.InputRejected as rejection:
            reasons.append(rejection.reason)
    assert len(reasons) >= 49
    assert reasons.count("lateral-view") >= 45


@pytest.mark.parametrize(
    "name", ["nonchest/extremity_fuji_jpegls", "nonchest/hip_fuji_jpeg12", "nonxray/ct", "nonxray/mr"]
)
def test_another_body_part_that_claims_to_be_a_chest_fails(data, starter, tmp_path, name):
    dataset = dcmread(data / "dicom" / f"{name}.dcm")
    dataset.Modality, dataset.BodyPartExamined, dataset.ViewPosition = "CR", "CHEST", "PA"
    dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = "1.2.840.10008.5.1.4.1.1.1"
    dataset.save_as(tmp_path / "a.dcm")
    with pytest.raises(radcarve.InputRejected) as caught:
        starter.report(tmp_path / "a.dcm")
    assert (caught.value.reason, caught.value.failed) == ("not-a-chest", True)


def noise(pixels):
    return np.random.default_rng(0).integers(0, pixels.max(), pixels.shape).astype(pixels.dtype)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda pixels: pixels.max() - pixels, "negative"),
        *((lambda pixels, turns=turns: np.rot90(pixels, turns), "rotated") for turns in (1, 2, 3)),
        (noise, "not-a-chest"),
    ],
)
def test_faulty_pixels_are_refused(starter, tmp_path, fault, reason):
    with pytest.raises(radcarve.InputRejected) as caught:
        starter.report(save(tmp_path / "a", pixels=np.ascontiguousarray(fault(chest()))))
    assert caught.value.reason == reason


def test_a_mirrored_chest_is_flagged_and_not_flipped(starter, tmp_path):
    plain = starter.report(save(tmp_path / "a"))
    mirrored = starter.report(save(tmp_path / "b", pixels=np.ascontiguousarray(chest()[:, ::-1])))
    assert ["orientation" in {each.code for each in report.warnings} for report in (plain, mirrored)] == [False, True]
    assert mirrored.regions["right lung"].box[0] < mirrored.regions["left lung"].box[0]


@pytest.mark.parametrize(
    ("regions", "cause"), [([], "at least one region"), (["right lungs"], "did you mean 'right lung'")]
)
def test_describe_explains_a_bad_set(starter, sample, regions, cause):
    with pytest.raises(radcarve.RadCarveError, match=cause):
        starter.describe(sample, regions)
