"""What a DICOM header says about its image.

Only what the pixels cannot show is refused here. View and body part are often wrong, so they become hints and
warnings, and the pixel check decides. No message repeats free text from a file, which could hold patient data.
"""

import re
from typing import Literal

from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from radcarve.errors import InputRejected
from radcarve.imaging import age, companions
from radcarve.imaging.attributes import identifier, numbers, text, values, words
from radcarve.imaging.radiograph import Notice

MAKER = "RadCarve"
"""The Manufacturer of the DICOM objects that we write, and the Software of our PNG files."""

View = Literal["PA", "AP", "frontal", "other"]

_OTHER_MODALITY = re.compile("CT|MR|US|NM|PT|MG|XA|RF|ES|XC|GM|SM|OP|OPT|OCT|IO|PX|BMD|IVUS|RTIMAGE|SEG|SR|PR|KO|DOC")
_RAW_CLASSES = (uid.DigitalXRayImageStorageForProcessing,)
_CHEST = re.compile(r"CHEST|THORA|RIB|LUNG|HEART|TORSO")
_NOT_FRONTAL = re.compile(r"\b(LAT|LATERAL|LL|RL|LLD|RLD|LLO|RLO|LAO|RAO|LPO|RPO|OBLIQUE)\b")
_PA = re.compile(r"\b(PA|POSTERO.?ANTERIOR)\b")
_AP = re.compile(r"\b(AP|ANTERO.?POSTERIOR)\b")
_BEDSIDE = re.compile(r"\b(PORTABLE|BEDSIDE|MOBILE|SUPINE)\b")
_VIEW_CODES = {code.value: code.meaning.upper() for code in codes.cid4010.concepts.values()}


def own_output() -> InputRejected:
    """The rejection of an object or a picture that RadCarve wrote."""
    return InputRejected("own-output", "a result that RadCarve wrote")


def screen(header: Dataset) -> None:
    """Raise InputRejected when the header alone shows that the object gets no report."""
    if text(header, "Manufacturer") == MAKER.upper():
        raise own_output()
    sop_class = uid.UID(identifier(header, "SOPClassUID") or "")
    known = sop_class.is_valid and bool(sop_class.keyword)
    if known and "Image" not in sop_class.name:
        raise InputRejected("not-an-image", f"a DICOM object that is no image ({sop_class.name})")
    modality = text(header, "Modality")
    if _OTHER_MODALITY.fullmatch(modality):
        raise InputRejected("not-a-radiograph", f"the modality is {modality}")
    if known and not re.search("Radiography|Digital X-Ray|Secondary Capture", sop_class.name):
        raise InputRejected("not-a-radiograph", f"the object is of another kind ({sop_class.name})")
    if sop_class in _RAW_CLASSES or text(header, "PresentationIntentType") == "FOR PROCESSING":
        raise InputRejected("for-processing", "a raw (FOR PROCESSING) image; the model knows only processed ones")
    companions.screen(header)
    if age.is_child(header):
        raise InputRejected("child", f"the patient is under {age.ADULT_YEARS}; the model knows only adults")


def claims_frontal_chest(header: Dataset) -> bool:
    """Tagged as frontal, and as a chest or as no body part at all."""
    return _view(header) in ("PA", "AP", "frontal") and not _other_body_part(header)


def warnings(header: Dataset) -> list[Notice]:
    """What a reader should know if the image does get a report."""
    found = {}
    view = _view(header)
    if view == "AP" or (view != "PA" and _is_bedside(header)):
        found["ap-view"] = "AP or bedside view: the heart size is magnified."
    if view == "other":
        found["view-tag"] = "The tags give a view that is not frontal, but the pixels look frontal. Check the view."
    if _other_body_part(header):
        found["body-part-tag"] = "The tags give another body part, but the pixels look like a chest. Check the image."
    if age.suggests_child(header):
        found["possible-child"] = (
            "The tags give no age, but a child's height, weight or protocol. The model knows only adults."
        )
    if text(header, "PatientOrientation").startswith("R"):
        found["orientation-tag"] = (
            "The tags put the patient's right on the right of the image, and this report takes it to be on the left. "
            "Check every side against the film's marker."
        )
    return [Notice(code=code, message=message) for code, message in found.items()]


def pixel_aspect(header: Dataset) -> float:
    """A pixel's height over its width, from the first attribute that gives a believable one."""
    for keyword in ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing", "PixelAspectRatio"):
        spacing = numbers(header, keyword)
        if len(spacing) == 2 and min(spacing) > 0 and max(spacing) <= 8 * min(spacing):
            return spacing[0] / spacing[1]
    return 1.0


def _view(header: Dataset) -> View | None:
    for name in (words(header, "ViewPosition"), _meanings(header, "ViewCodeSequence")):
        if _NOT_FRONTAL.search(name):
            return "other"
        if _PA.search(name):
            return "PA"
        if _AP.search(name):
            return "AP"
        if "FRONTAL" in name:
            return "frontal"
    return None


def _other_body_part(header: Dataset) -> bool:
    part = text(header, "BodyPartExamined") or _meanings(header, "AnatomicRegionSequence")
    return bool(part) and not _CHEST.search(part)


def _is_bedside(header: Dataset) -> bool:
    described = words(header, "ViewPosition", "SeriesDescription", "StudyDescription", "ProtocolName")
    return bool(_BEDSIDE.search(described) or _AP.search(text(header, "SeriesDescription")))


def _meanings(header: Dataset, keyword: str) -> str:
    """A code sequence in words: the standard's for a view that it knows, since a device's may be in any language."""
    items = [item for item in values(header, keyword) if isinstance(item, Dataset)]
    return " ".join(_VIEW_CODES.get(text(item, "CodeValue")) or text(item, "CodeMeaning") for item in items)
