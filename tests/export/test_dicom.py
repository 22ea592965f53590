import numpy as np
import pytest
from pydantic import ValidationError
from pydicom import dcmread

from radcarve.anatomy.regions import REGIONS
from radcarve.errors import InputRejected
from radcarve.export.dicom.objects import encode, not_analysed, result_datasets
from radcarve.export.outline import NO_SENTENCES, SIDES_IN_DOUBT
from radcarve.export.pictures.overlay import Film
from radcarve.export.settings import ExportSettings
from radcarve.export.text import draft_body
from radcarve.imaging.loader import load
from radcarve.report.record import DISCLAIMER, DetectedRegion, Finding, Sentence, Unit
from radcarve.report.site import Site
from radcarve.stages import MIRRORED
from tests.export.checks import corners, items, pixelmed_errors, read_groups, texts, validator_errors
from tests.export.reports import MODEL, SENTENCES, make_report, measurable, normal, review_of_one_lung, with_lesions
from tests.imaging.variants import INSTANCE, TWINS, chest, save

TRUNCATED = InputRejected("truncated", "the file ends early", failed=True)
IDENTITY = ("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate")


def write(folder, radiograph, **changes):
    datasets = result_datasets(make_report(radiograph, **changes), radiograph)
    datasets["not analysed"] = not_analysed(radiograph.header, TRUNCATED, MODEL)
    for role, dataset in datasets.items():
        (folder / role).write_bytes(encode(dataset))
    return {role: folder / role for role in datasets}


def every_region():
    return {
        "regions": {name: DetectedRegion(box=(i, 2 * i, 99 + i, 200 + i), score=1) for i, name in enumerate(REGIONS)},
        "units": (Unit(id=1, regions=REGIONS, existence=1, text=""),),
        "sentences": (Sentence(text="Odd \x00\x1b bytes, 5 µm \\ 肺.", units=(1,)),),
    }


def test_highdicom_reads_back_the_boxes_and_sentences(tmp_path, radiograph):
    paths, report = write(tmp_path, radiograph), make_report(radiograph)
    groups = read_groups(paths["sr"])
    effusion, heart = "2. There is a small right effusion.", "4. Heart size is within normal limits."
    lungs = ["1. The lungs are well expanded.", "3. No pneumothorax is seen."]
    assert {name: texts(group[0], "Comment") for name, group in groups.items()} == {
        **{f"{text[:2]} {side} lung": [text] for text in lungs for side in ("right", "left")},
        "2. right lower lung zone": [effusion],
        "2. right costophrenic angle": [effusion],
        "4. upper mediastinum": [heart],
        "4. cardiac silhouette": [heart],
        "! left apical zone": ["! Needs review: left apical zone."],
    }
    for name, group in groups.items():
        np.testing.assert_allclose(group.roi.value, corners(report.regions[name.split(" ", 1)[1]].box), atol=1e-3)
        assert group.roi.ContentSequence[0].referenced_sop_instance_uid == INSTANCE
    assert len({group.tracking_uid for group in groups.values()}) == len(groups)
    assert texts(dcmread(paths["sr"]), "Finding")[:4] == sorted([*lungs, effusion, heart])


def test_a_site_may_keep_only_the_abnormal_boxes(tmp_path, radiograph, program):
    site = Site(boxes="abnormal")
    path = write(tmp_path, radiograph, site=site, **measurable(radiograph))["sr"]
    assert list(read_groups(path)) == ["2. right lower lung zone", "2. right costophrenic angle", "! left apical zone"]
    assert len(items(dcmread(path), "SCOORD")) == 3 and len(texts(dcmread(path), "Finding")) == 5
    path = write(tmp_path, radiograph, site=site, **normal(radiograph))["sr"]
    assert dcmread(path).ConceptNameCodeSequence[0].CodeValue == "18748-4"
    assert not items(dcmread(path), "SCOORD") and validator_errors(path, program) == []


@pytest.mark.parametrize("template", [None, "Ours\nFindings:\n\nImpression:\n\n{{ impression }}", "{{ impression }}"])
def test_the_narrative_has_the_lines_of_the_text_and_the_codes(tmp_path, radiograph, program, template):
    changes = with_lesions(radiograph) | {"site": Site(template=template)}
    path = write(tmp_path, radiograph, **changes)["narrative"]
    lines = [line.removeprefix("Warning: ") for line in draft_body(make_report(radiograph, **changes))]
    lines = [line for line in lines if line.strip(":").lower() not in ("", "findings", "impression")]
    assert texts(dcmread(path))[: 1 + len(lines)] == [DISCLAIMER, *lines]
    assert len(items(dcmread(path), "CODE", "Finding")) == 3
    assert validator_errors(path, program) == []


def test_each_lesion_box_is_a_group_of_its_own(tmp_path, radiograph, program):
    changes = with_lesions(radiograph)
    paths, (pneumothorax, _, nodules, *_) = write(tmp_path, radiograph, **changes), changes["findings"]
    groups = read_groups(paths["sr"])
    expected = {
        "A. lesion 1": (nodules.boxes[0], "A. Nodule or mass, both sides", "Right"),
        "A. lesion 2": (nodules.boxes[1], "A. Nodule or mass, both sides", "Left"),
        "B. lesion 1": (pneumothorax.boxes[0], "B. Possible pneumothorax, left", "Left"),
    }
    regions = ["1. right lung", "1. left lung", "2. left lung", "3. cardiac silhouette", "! left apical zone"]
    assert list(groups) == [*expected, *regions]
    assert len({group.tracking_uid for group in groups.values()}) == len(groups)
    for name, (box, comment, side) in expected.items():
        np.testing.assert_allclose(groups[name].roi.value, corners(box), atol=1e-3)
        assert texts(groups[name][0], "Comment") == [comment]
        assert groups[name].finding_sites[0].laterality.meaning == side
    for role, path in paths.items():
        assert validator_errors(path, program) == [], role


def test_a_lesion_outside_its_regions_is_drawn_with_no_site(tmp_path, radiograph, program):
    path = write(tmp_path, radiograph, **with_lesions(radiograph), regions={})["sr"]
    assert [group.finding_sites for group in read_groups(path).values()] == [[], [], []]
    assert validator_errors(path, program) == []


def test_sites_and_sides(tmp_path, radiograph):
    groups = read_groups(write(tmp_path, radiograph, **every_region())["sr"])
    sites = {region: groups[f"1. {region}"].finding_sites[0] for region in REGIONS}
    for region, site in sites.items():
        side = None if region == "right atrium" else {"right": "24028007", "left": "7771000"}.get(region.split()[0])
        assert (site.laterality.value if site.laterality else None) == side, region
    assert sites["left lung"].value.value == "39607008"
    assert sites["cardiac silhouette"].value.value == "80891009"
    assert sites["upper mediastinum"].topographical_modifier.value == "264217000"
    private = {region for region, site in sites.items() if site.value.scheme_designator == "99RADCARVE"}
    assert private == {"right costophrenic angle", "left costophrenic angle", "cavoatrial junction"}


@pytest.mark.parametrize("role", ["sr", "narrative"])
def test_every_caution_is_shown(tmp_path, radiograph, role):
    document = dcmread(write(tmp_path, radiograph, **with_lesions(radiograph), priority=("pneumothorax",))[role])
    assert (document.VerificationFlag, document.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")
    assert texts(document, "Notice") == [DISCLAIMER]
    assert texts(document, "Priority") == ["PRIORITY: pneumothorax"]
    assert texts(document, "Warning") == ["The heart size is magnified."]
    assert f"SHA-256 {MODEL.sha256}" in texts(document, "Algorithm Parameters")
    assert texts(document, "Not assessed") == (["nodule, rib fracture"] if role == "sr" else [])
    assert texts(document, "Algorithm Name") == texts(document, "Device Observer Model Name") == ["synthetic"]
    observer = next(item.UID for item in document.ContentSequence if item.ValueType == "UIDREF")
    assert observer in [equipment.get("DeviceUID") for equipment in document.ContributingEquipmentSequence]


def test_only_the_regions_to_review_are_marked_for_it(tmp_path, radiograph):
    path = write(tmp_path, radiograph, **review_of_one_lung())["sr"]
    assert list(read_groups(path)) == ["! right lung"]
    assert texts(dcmread(path), "Regions to review") == ["right lung"]


def test_no_sentences_is_not_normal(tmp_path, radiograph):
    paths = write(tmp_path, radiograph, sentences=(), units=(), review_regions=())
    assert not read_groups(paths["sr"])
    for role in ("sr", "narrative"):
        assert NO_SENTENCES in texts(dcmread(paths[role]))


def test_an_undetected_region_keeps_its_sentence(tmp_path, radiograph):
    paths = write(tmp_path, radiograph, regions={"right lung": make_report(radiograph).regions["right lung"]})
    assert list(read_groups(paths["sr"])) == ["1. right lung", "3. right lung"]
    assert "2. There is a small right effusion." in texts(dcmread(paths["sr"]), "Finding")


def test_not_analysed_gives_the_reason_and_the_image(tmp_path, radiograph):
    document = dcmread(write(tmp_path, radiograph)["not analysed"])
    assert texts(document, "Reason") == ["truncated: the file ends early"]
    series = document.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0]
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == INSTANCE
    assert not texts(document, "Finding")


def test_the_capture_is_the_overlay(tmp_path, radiograph):
    capture = dcmread(write(tmp_path, radiograph)["sc"])
    assert np.array_equal(capture.pixel_array, Film(make_report(radiograph), radiograph).overlay)


@pytest.mark.parametrize(
    "changes", [{}, every_region(), {"sentences": (), "review_regions": ()}, {"regions": {}}], ids=range(4)
)
def test_validators_find_no_errors(tmp_path, radiograph, program, changes):
    for role, path in write(tmp_path, radiograph, **changes).items():
        assert validator_errors(path, program) == [], role


@pytest.mark.parametrize("role", ["sr", "narrative", "not analysed"])
def test_pixelmed_finds_no_errors(tmp_path, radiograph, program, role):
    changes = with_lesions(radiograph) | measurable(radiograph) | {"priority": ("pneumothorax",)}
    assert pixelmed_errors(write(tmp_path, radiograph, **changes)[role], program) == []


@pytest.mark.filterwarnings("ignore:Invalid value for VR")
@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (dict.fromkeys([*IDENTITY, "StudyTime", "StudyInstanceUID", "SeriesInstanceUID"]), dict.fromkeys(IDENTITY, "")),
        (dict.fromkeys([*IDENTITY, "StudyTime"], ""), dict.fromkeys(IDENTITY, "")),
        (
            {"StudyDate": "2020.06.01", "StudyTime": "12:30:00", "PatientSex": "U", "PatientBirthDate": "00000000"},
            {"StudyDate": "20200601", "StudyTime": "123000", "PatientSex": "", "PatientBirthDate": ""},
        ),
        ({"IssuerOfPatientID": "SITE"}, {"IssuerOfPatientID": "SITE", "StudyInstanceUID": "2.25.1002"}),
    ],
)
def test_missing_and_malformed_identity(tmp_path, program, attributes, expected):
    for path in write(tmp_path, load(save(tmp_path / "a", **attributes))).values():
        assert {keyword: dcmread(path)[keyword].value for keyword in expected} == expected
        assert validator_errors(path, program) == []


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("ISO_IR 100", "Prüfung^Éssai"),
        ("GB18030", "Ceshi^Yi=测试^一"),
        (["", "ISO 2022 IR 87"], "Shiken^Ichi=試験^一=しけん^いち"),
    ],
)
def test_names_become_utf8(tmp_path, character_set, name):
    source = save(tmp_path / "a", SpecificCharacterSet=character_set, PatientName=name)
    assert name.encode() not in source.read_bytes()
    for path in write(tmp_path, load(source)).values():
        assert name.encode() in path.read_bytes()
        assert (dcmread(path).SpecificCharacterSet, dcmread(path).PatientName) == ("ISO_IR 192", name)


def test_uids_follow_the_content(tmp_path):
    def uids(source=None, settings=None, report=None):
        radiograph = load(save(tmp_path / "a", **source or {}))
        results = result_datasets(make_report(radiograph, **report or {}), radiograph, settings or ExportSettings())
        tracking = {element.value for element in results["sr"].iterall() if element.keyword == "UID"}
        tracking.remove(results["sr"].ContributingEquipmentSequence[0].DeviceUID)
        return tracking | {uid for one in results.values() for uid in (one.SOPInstanceUID, one.SeriesInstanceUID)}

    plain = uids()
    assert len(plain) == 9 + 2 * 3
    assert uids(source={"syntax": "1.2.840.10008.1.2"}) == plain
    for other in (
        uids(source={"SOPInstanceUID": "2.25.5"}),
        uids(source={"PatientID": "SYNTHETIC-8"}),
        uids(source={"StudyInstanceUID": "2.25.5"}),
        uids(source={"pixels": np.roll(chest(), 1)}),
        uids(settings=ExportSettings(sr_series_number=5)),
        uids(report={"model": MODEL.model_copy(update={"sha256": "0" * 64})}),
        uids(report={"sentences": SENTENCES[:-1]}),
    ):
        assert not other & plain
    boxed = [Finding(name="edema", status="present", probability=1, boxes=[(0, 0, 9, edge)]) for edge in (9, 9, 10)]
    first, same, moved = (uids(report={"findings": [finding]}) for finding in boxed)
    assert first == same and not first & moved


def test_settings(radiograph):
    settings = ExportSettings(sc_series_number=77, sc_series_description="Überlagerung")
    results = result_datasets(make_report(radiograph), radiograph, settings, roles=["sc"])
    assert [(one.SeriesNumber, one.SeriesDescription) for one in results.values()] == [(77, "Überlagerung")]
    with pytest.raises(ValidationError):
        ExportSettings(sr_series_description="a\\b")


def test_our_own_objects_are_skipped(tmp_path, radiograph):
    for path in write(tmp_path, radiograph).values():
        with pytest.raises(InputRejected, match="own-output") as caught:
            load(path)
        assert not caught.value.failed


def test_a_picture_has_no_dicom_results(tmp_path):
    radiograph = load(TWINS["png"](tmp_path / "a"))
    assert result_datasets(make_report(radiograph), radiograph) == {}


@pytest.mark.parametrize("by_tag", [False, True])
def test_no_object_vouches_for_the_sides_of_a_mirrored_image(tmp_path, radiograph, program, by_tag):
    assert dcmread(write(tmp_path, radiograph)["sc"]).PatientOrientation == ["L", "F"]
    [warning] = load(save(tmp_path / "a", PatientOrientation=["R", "F"])).warnings if by_tag else [MIRRORED]
    paths = write(tmp_path, radiograph, warnings=(warning,))
    # A viewer shows a box's comment without the rest of the document.
    assert all(SIDES_IN_DOUBT in texts(group[0], "Comment")[0] for group in read_groups(paths["sr"]).values())
    for role in ("sr", "narrative"):
        document = dcmread(paths[role])
        assert texts(document).index(warning.message) < texts(document).index(texts(document, "Finding")[0])
    assert not dcmread(paths["sc"]).PatientOrientation
    for role in ("sr", "narrative", "sc"):
        assert validator_errors(paths[role], program) == [], role


def test_a_private_sop_class_can_be_referred_to(tmp_path):
    paths = write(tmp_path, load(save(tmp_path / "a", SOPClassUID="2.25.99")))
    assert read_groups(paths["sr"])["1. left lung"].roi.ContentSequence[0].referenced_sop_class_uid == "2.25.99"
    for role in ("sr", "narrative", "sc"):
        elements = dcmread(paths[role]).iterall()
        assert {element.value for element in elements if element.keyword == "ReferencedSOPClassUID"} == {"2.25.99"}
