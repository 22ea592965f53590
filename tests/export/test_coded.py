"""What the SRs say in codes and numbers, and which image they say it of."""

import highdicom as hd
import numpy as np
import pytest
from pydicom.sr import _concepts_dict

from radcarve.export.codes import code_finding
from radcarve.export.dicom.objects import encode, result_datasets
from radcarve.export.outline import Ratio
from radcarve.imaging.exam import Exam
from radcarve.imaging.loader import load
from radcarve.language.vocabulary import load_vocabulary
from radcarve.report.record import ONE_IMAGE, DetectedRegion, Finding
from radcarve.stages import MIRRORED
from tests.conftest import ROOT
from tests.export.checks import corners, items, read_groups, texts, validator_errors
from tests.export.reports import make_report, measurable, with_lesions
from tests.imaging.variants import INSTANCE, save

PRESENT, POSSIBLE, LEFT, BOTH, LUNG = "52101004", "410590009", "7771000", "51440002", "39607008"


def documents(radiograph, **changes):
    return result_datasets(make_report(radiograph, **changes), radiograph, roles=["sr", "narrative"])


def coded(document):
    """Each finding that has modifiers, as its code and theirs."""
    return [
        [each.ConceptCodeSequence[0].CodeValue for each in (item, *item.ContentSequence)]
        for item in items(document, "CODE", "Finding")
        if "ContentSequence" in item
    ]


def test_each_stated_finding_is_coded_and_no_other(tmp_path, radiograph, program):
    for role, document in documents(radiograph, **with_lesions(radiograph), **measurable(radiograph)).items():
        expected = [["52988006", PRESENT, BOTH, LUNG], ["8186001", PRESENT], ["36118008", POSSIBLE, LEFT]]
        assert coded(document) == expected
        assert [float(item.MeasuredValueSequence[0].NumericValue) for item in items(document, "NUM")] == [0.42]
        (tmp_path / role).write_bytes(encode(document))
        assert validator_errors(tmp_path / role, program) == []
    groups = read_groups(tmp_path / "sr")
    assert groups["B. lesion 1"].finding_type.value == "36118008"
    # OHIF loads nothing when a number has no coordinates of its own.
    [group] = hd.sr.srread(tmp_path / "sr").content.get_image_measurement_groups()
    [ratio] = group.get_measurements()
    heart = make_report(radiograph).regions["cardiac silhouette"].box
    np.testing.assert_allclose(ratio.referenced_coordinates[0].value, corners(heart), atol=1e-3)


def test_a_mirrored_image_has_no_coded_side(radiograph):
    narrative = documents(radiograph, **with_lesions(radiograph), warnings=(MIRRORED,))["narrative"]
    assert coded(narrative)[2] == ["36118008", POSSIBLE] and BOTH in coded(narrative)[0]


def test_a_users_own_findings_get_local_codes(tmp_path, radiograph, program):
    names = ["port_catheter", "port catheter kinked", "胸水" * 40, "a\\b"]
    findings = [Finding(name=name, status="possible", probability=0.5, side="left") for name in names]
    document = documents(radiograph, findings=findings)["sr"]
    values = [item.ConceptCodeSequence[0] for item in items(document, "CODE", "Finding")]
    assert (values[0].CodeValue[:10], values[0].CodeMeaning) == ("PORTCATHE-", "Port catheter")
    assert {value.CodingSchemeDesignator for value in values} == {"99RADCARVE"}
    assert len({value.CodeValue for value in values}) == len(names)
    assert all(modifiers == [POSSIBLE, LEFT] for _, *modifiers in coded(document))
    (tmp_path / "sr").write_bytes(encode(document))
    assert validator_errors(tmp_path / "sr", program) == []


def test_the_manual_lists_each_snomed_code_with_its_source():
    dictionary = {}
    for concept in _concepts_dict.concepts["SCT"].values():
        for value, (meaning, _) in concept.items():
            dictionary.setdefault(value, set()).add(meaning.lower().partition(" (")[0])
    rows = [line.split(" | ") for line in (ROOT / "docs/reference/files.md").read_text(encoding="utf-8").splitlines()]
    listed = {row[0].strip("| "): (row[1], row[2], row[-1].strip("| ")) for row in rows if row[1:] and row[1].isdigit()}
    codes = {
        name: code_finding(Finding(name=name, status="present"), False).finding for name in load_vocabulary().findings
    }
    snomed = {name: (code.value, code.meaning) for name, code in codes.items() if code.scheme_designator == "SCT"}
    assert {name: row[:2] for name, row in listed.items()} == snomed
    from_dicom = [(value, meaning) for value, meaning, source in listed.values() if source == "DICOM"]
    assert from_dicom and all(meaning.lower() in dictionary[value] for value, meaning in from_dicom)


def test_without_a_finding_head_the_sentences_say_what_was_stated(radiograph):
    assert [each.words() for each in make_report(radiograph).stated] == ["pleural effusion, right"]


def test_every_object_says_which_image_it_read(tmp_path):
    radiograph = load(save(tmp_path / "a", SeriesNumber=3, InstanceNumber=2, AcquisitionTime="081502.5"))
    full = f"PA, series 3, instance 2, taken at 08:15:02, id {INSTANCE}. {ONE_IMAGE}"
    results = result_datasets(make_report(radiograph), radiograph)
    assert texts(results["sr"], "Image") == [full]
    assert "One PA image; no lateral or prior." in results["sc"].ImageComments


@pytest.mark.parametrize("view", ["AP", None])
def test_only_a_pa_film_has_a_ratio(radiograph, view):
    assert Ratio.of(make_report(radiograph, **measurable(radiograph))).value == 0.42
    assert Ratio.of(make_report(radiograph, **measurable(radiograph), exam=Exam(view=view))) is None


def test_no_ratio_comes_from_missing_or_impossible_boxes(radiograph):
    regions = measurable(radiograph)["regions"]
    for missing in ("cardiac silhouette", "left lung", "right costophrenic angle"):
        assert Ratio.between({name: each for name, each in regions.items() if name != missing}) is None
    assert Ratio.between(regions | {"cardiac silhouette": DetectedRegion(box=(0, 0, 99, 99), score=1)}) is None
    swapped = regions | {"right lung": regions["left lung"], "left lung": regions["right lung"]}
    assert Ratio.between(swapped).value == 0.42
