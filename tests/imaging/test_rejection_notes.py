import pytest
from pydicom import uid

from radcarve.imaging.rejection_notes import rejected_images
from tests.node.peers import make_image, make_note

IMAGE = make_image(SOPInstanceUID="2.25.1", StudyInstanceUID="2.25.2")


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("113001", {"2.25.1": None}),
        ("113037", {"2.25.1": "2.25.2"}),
        ("113038", {"2.25.1": "2.25.2"}),
        ("113039", {}),
        ("113000", {}),
        ("113010", {}),
    ],
    ids=["quality", "safety", "worklist", "retention", "of interest", "quality issue"],
)
def test_each_title(title, expected):
    assert rejected_images(make_note(IMAGE, title=title)) == expected


@pytest.mark.parametrize("missing", ["ContentSequence", "CurrentRequestedProcedureEvidenceSequence"])
def test_either_list_is_enough(missing):
    note = make_note(IMAGE)
    delattr(note, missing)
    assert rejected_images(note) == {"2.25.1": "2.25.2"}


def test_only_a_key_object_selection_with_the_standards_code_rejects():
    report, local = make_note(IMAGE), make_note(IMAGE)
    report.SOPClassUID = uid.ComprehensiveSRStorage
    local.ConceptNameCodeSequence[0].CodingSchemeDesignator = "99LOCAL"
    assert [rejected_images(each) for each in (IMAGE, report, local)] == [{}] * 3
