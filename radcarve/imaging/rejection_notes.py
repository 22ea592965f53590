"""Reading a rejection note: the Key Object Selection by which a PACS or a modality takes images back (IHE IOCM)."""

from collections.abc import Iterator

from pydicom import Dataset, uid

from radcarve.imaging.attributes import identifier, items, text

_QUALITY, _PATIENT_SAFETY, _WRONG_WORKLIST_ENTRY = "113001", "113037", "113038"


def rejected_images(header: Dataset) -> dict[str, str | None]:
    """The SOPInstanceUID of each image whose draft this object withdraws, with the StudyInstanceUID in which it does.

    A misfiled image may come again in its right study under the same UID, and is not rejected there. A poor one is poor
    in any study, which is given as None. The answer is empty for all but a rejection note. It is empty too for "Data
    Retention Policy Expired" (113039), since an archive that clears out an image does not say that it was wrong.
    """
    if identifier(header, "SOPClassUID") != uid.KeyObjectSelectionDocumentStorage:
        return {}
    names = items(header, "ConceptNameCodeSequence")
    title = next((text(name, "CodeValue") for name in names if text(name, "CodingSchemeDesignator") == "DCM"), None)
    if title not in (_QUALITY, _PATIENT_SAFETY, _WRONG_WORKLIST_ENTRY):
        return {}
    # The standard lists each image twice, and some senders fill only one of the lists.
    found = dict.fromkeys(_instances(header, "ContentSequence"), identifier(header, "StudyInstanceUID"))
    for study in items(header, "CurrentRequestedProcedureEvidenceSequence"):
        found |= dict.fromkeys(_instances(study, "ReferencedSeriesSequence"), identifier(study, "StudyInstanceUID"))
    return {image: None if title == _QUALITY else study for image, study in found.items()}


def _instances(parent: Dataset, keyword: str) -> Iterator[str]:
    for item in items(parent, keyword):
        references = items(item, "ReferencedSOPSequence")
        yield from filter(None, (identifier(each, "ReferencedSOPInstanceUID") for each in references))
