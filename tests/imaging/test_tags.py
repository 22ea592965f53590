import pytest
from pydicom import uid

from radcarve.errors import InputRejected
from radcarve.imaging.loader import load
from tests.imaging.variants import item, save

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value for VR")


NO_AGE = {"PatientBirthDate": None}


def derived(description, level="PRIMARY"):
    return {"ImageType": ["DERIVED", level], "SeriesDescription": description}


def view_code(value, meaning):
    code = item(CodeValue=value, CodingSchemeDesignator="SCT", CodeMeaning=meaning)
    return {"ViewPosition": None, "ViewCodeSequence": [code]}


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"Modality": "CT"}, "not-a-radiograph"),
        ({"Modality": "mr", "SOPClassUID": uid.SecondaryCaptureImageStorage}, "not-a-radiograph"),
        ({"Modality": None, "SOPClassUID": uid.CTImageStorage}, "not-a-radiograph"),
        ({"SOPClassUID": uid.ComprehensiveSRStorage, "PixelData": None}, "not-an-image"),
        ({"SOPClassUID": uid.DigitalXRayImageStorageForProcessing}, "for-processing"),
        ({"PresentationIntentType": "FOR PROCESSING"}, "for-processing"),
        ({"ImageType": ["DERIVED", "PRIMARY", "", "SOFT_TISSUE"]}, "companion"),
        *[
            (derived(description), "companion")
            for description in ("Chest PA Bone Suppression", "DE_PA_BONE", "edge-enhanced", "PICC line visualization")
        ],
        (derived("CAD heatmap", "SECONDARY"), "other-result"),
        ({"SOPClassUID": uid.SecondaryCaptureImageStorage, "SeriesDescription": "AI result"}, "other-result"),
        ({"PatientAge": "000Y", "PatientBirthDate": None}, "child"),
        ({"PatientAge": "000Y", "PatientBirthDate": "20200101"}, "child"),
        ({"PatientAge": "000D", "PatientBirthDate": "20200601"}, "child"),
        ({"PatientAge": "017Y", "PatientBirthDate": None}, "child"),
        ({"PatientAge": "030M", "PatientBirthDate": None}, "child"),
        ({"PatientAge": "9", "PatientBirthDate": None}, "child"),
        ({"PatientBirthDate": "20020602"}, "child"),
        ({"PatientBirthDate": "2015.01.01"}, "child"),
        ({"PatientBirthDate": "20200601"}, "child"),
        ({"PatientBirthDate": "20150000"}, "child"),
        ({"PatientBirthDate": "2015"}, "child"),
        ({"PatientBirthDate": "19800101", "StudyDate": "19900000"}, "child"),
        ({"PatientBirthDate": "19800101", "StudyDate": "", "SeriesDate": "19900101"}, "child"),
        ({"PatientBirthDate": "19800101", "StudyDate": None, "AcquisitionDate": "19900101"}, "child"),
    ],
)
def test_skipped_from_the_header(tmp_path, attributes, reason):
    with pytest.raises(InputRejected) as caught:
        load(save(tmp_path / "a", **attributes))
    assert (caught.value.reason, caught.value.failed) == (reason, False)


@pytest.mark.parametrize(
    ("attributes", "frontal", "warnings"),
    [
        ({}, True, []),
        ({"PatientBirthDate": "20020601"}, True, []),
        *[({"PatientAge": age}, True, []) for age in ("000Y", "000D")],
        *[
            (NO_AGE | hint, True, ["possible-child"])
            for hint in (
                {"PatientSize": 0.95},
                {"PatientSize": 95},
                {"PatientWeight": 14},
                {"ProtocolName": "CXR_PEDS"},
            )
        ],
        (NO_AGE | {"PatientSize": 0, "PatientWeight": 0, "ProtocolName": "Chest, pedicle screws"}, True, []),
        (NO_AGE | {"PatientSize": 172, "PatientWeight": 48}, True, []),
        ({"PatientWeight": 28, "ProtocolName": "Pediatric chest"}, True, []),
        *[
            (derived(description), True, [])
            for description in ("Chest PA", "Dual energy standard", "Tube and line check", "PA w/o bone suppression")
        ],
        (derived("Chest PA", "SECONDARY"), True, []),
        ({"ImageType": ["ORIGINAL", "PRIMARY"], "SeriesDescription": "Chest with bone suppression"}, True, []),
        ({"PatientBirthDate": "20200601", "PatientAge": "060Y"}, True, []),
        ({"PatientBirthDate": "19000101", "StudyDate": "19000101"}, True, []),
        ({"PatientBirthDate": "20020000"}, True, []),
        ({"PatientBirthDate": "unknown", "PatientAge": "n/a"}, True, []),
        ({"Modality": "OT", "SOPClassUID": uid.SecondaryCaptureImageStorage}, True, []),
        ({"Modality": "DX", "SOPClassUID": uid.DigitalXRayImageStorageForPresentation}, True, []),
        ({"Modality": None, "SOPClassUID": "2.25.99"}, True, []),
        *[({"BodyPartExamined": part}, True, []) for part in ("THORAX", "RIBCAGE", "chest", "", None)],
        ({"BodyPartExamined": "HAND"}, False, ["body-part-tag"]),
        ({"ViewPosition": "AP"}, True, ["ap-view"]),
        ({"ViewPosition": "", "SeriesDescription": "Chest portable"}, False, ["ap-view"]),
        ({"StudyDescription": "Chest PA and lateral"}, True, []),
        *[({"ViewPosition": view}, False, ["view-tag"]) for view in ("LATERAL", "LL", "RL", "lat")],
        *[({"ViewPosition": view}, False, []) for view in ("", None)],
        (view_code("399173006", "seitlich"), False, ["view-tag"]),
        (view_code("272479007", "postero-anterior"), True, []),
        (view_code("399348003", "antero-posterior"), True, ["ap-view"]),
        ({"PatientOrientation": ["L", "F"]}, True, []),
        ({"PatientOrientation": ["R", "F"]}, True, ["orientation-tag"]),
    ],
)
def test_other_tags_are_only_hints(tmp_path, attributes, frontal, warnings):
    radiograph = load(save(tmp_path / "a", **attributes))
    assert radiograph.tagged_frontal_chest == frontal
    assert [warning.code for warning in radiograph.warnings] == warnings


@pytest.mark.parametrize(
    ("attributes", "aspect"),
    [
        ({}, 1),
        ({"PixelSpacing": ""}, 1),
        ({"PixelSpacing": [0, 0]}, 1),
        ({"PixelSpacing": 0.2}, 1),
        ({"PixelSpacing": [0.4, 0.2]}, 2),
        ({"PixelSpacing": [0, 0], "ImagerPixelSpacing": [0.1, 0.2]}, 0.5),
        ({"PixelAspectRatio": [3, 2]}, 1.5),
    ],
)
def test_pixel_aspect(tmp_path, attributes, aspect):
    assert load(save(tmp_path / "a", **attributes)).pixel_aspect == aspect
