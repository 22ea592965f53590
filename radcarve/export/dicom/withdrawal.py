"""Taking our own objects back from a PACS, by a rejection note (IHE IOCM, RAD-66)."""

import io
from collections.abc import Sequence

import highdicom as hd
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.uid import UID

from radcarve.export.dicom.objects import encode
from radcarve.export.dicom.source import Source, derive_uid, read_result
from radcarve.imaging.tags import MAKER

_SERIES_NUMBER = 9006


def rejection_note(results: Sequence[Source]) -> Dataset:
    """A Key Object Selection that rejects these objects of one study, and never the image that they are about.

    Its title is patient safety whatever the cause. A PACS may go on showing what was rejected for quality, and takes
    "Incorrect Modality Worklist Entry" to be about the procedure step.
    """
    objects = [each.evidence() for each in results]
    for stand_in, result in zip(objects, results, strict=True):
        stand_in.SOPClassUID = result.sop_class_uid
        if result.sop_class_uid == uid.SecondaryCaptureImageStorage:
            stand_in.Rows = stand_in.Columns = 1  # By which highdicom knows an image.
    seed = sorted(each.sop_instance_uid for each in results)
    note = hd.ko.KeyObjectSelectionDocument(
        objects,
        hd.ko.KeyObjectSelection(codes.DCM.RejectedForPatientSafetyReasons, objects),
        series_instance_uid=derive_uid(seed, "rejection series"),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=derive_uid(seed, "rejection instance"),
        instance_number=1,
        manufacturer=MAKER,
        series_description="RadCarve: draft withdrawn",
        specific_character_set="ISO_IR 192",
    )
    results[0].stamp(note)
    return note


def reissue(content: bytes, edition: int) -> bytes:
    """A result under new UIDs. A PACS refuses for ever those that it was told to reject."""
    result = read_result(io.BytesIO(content))
    result.SeriesInstanceUID = derive_uid(result.SeriesInstanceUID, edition)
    uid = UID(derive_uid(result.SOPInstanceUID, edition))
    result.SOPInstanceUID = result.file_meta.MediaStorageSOPInstanceUID = uid
    return encode(result)
