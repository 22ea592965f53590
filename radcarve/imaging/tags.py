"""What a DICOM header says about its image.

Only what the pixels cannot show is refused here. View and body part are often wrong, so they become hints and
warnings, and the pixel check decides. No message repeats free text from a file, which could hold patient data.
"""

import datetime
import re
from typing import Literal

from pydicom import Dataset, uid
from pydicom.sr.codedict import codes

from radcarve.errors import InputRejected
from radcarve.imaging.attributes import date, identifier, items, numbers, text, words
from radcarve.imaging.radiograph import Notice

MAKER = "RadCarve"
"""The Manufacturer of the DICOM objects that we write, and the Software of our PNG files."""

_OTHER_MODALITY = re.compile("CT|MR|US|NM|PT|MG|XA|RF|ES|XC|GM|SM|OP|OPT|OCT|IO|PX|BMD|IVUS|RTIMAGE|SEG|SR|PR|KO|DOC")
_CHEST = re.compile(r"CHEST|THORA|RIB|LUNG|HEART|TORSO")
_AP = re.compile(r"\b(AP|ANTERO.?POSTERIOR)\b")
_VIEWS = {
    "other": re.compile(r"\b(LAT|LATERAL|LL|RL|LLD|RLD|LLO|RLO|LAO|RAO|LPO|RPO|OBLIQUE)\b"),
    "PA": re.compile(r"\b(PA|POSTERO.?ANTERIOR)\b"),
    "AP": _AP,
    "frontal": re.compile("FRONTAL"),
}
_BEDSIDE = re.compile(r"\b(PORTABLE|BEDSIDE|MOBILE|SUPINE)\b")
_VIEW_CODES = {code.value: code.meaning.upper() for code in codes.cid4010.concepts.values()}

_COPIES = {
    "a bone-suppressed or soft-tissue": r"(BONE|RIB) ?(SUPPRESS|REMOV|SUBTRACT)|SOFT ?TISSUE (IMAGE|ONLY)|SOFTVIEW",
    "a dual-energy": r"(DUAL ?ENERGY|DES?|SUBTRACTION) (\w+ )?(BONE|SOFT)|BONE (IMAGE|ONLY)",
    "an edge-enhanced": r"EDGE ?ENHANC|(TUBES?|LINES?|CATHETERS?|PICC|PNEUMOTHORAX) (ENHANC|VISUALI)",
}
_NOT_DENIED = r"(?<!\bNO )(?<!\bWITHOUT )(?<!\bW O )\b"
_TISSUE_TYPE = re.compile(r"\b(BONE|SOFT ?TISSUE)\b")
_RESULT = re.compile(r"\b(AI|CAD[EX]?|HEAT ?MAP|SALIENCY|RESULTS?|FINDINGS)\b")

ADULT_YEARS = 18
TAKEN = ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate")
"""The attributes that may say when an image was taken, the surest first."""
_FIRST_DIGITAL_YEAR = 1980
_IN_A_YEAR = {"D": 365.25, "W": 365.25 / 7, "M": 12, "Y": 1, "": 1}
_DESCRIPTIONS = ("StudyDescription", "SeriesDescription", "ProtocolName", "AcquisitionDeviceProcessingDescription")
_PAEDIATRIC = re.compile(r"\b(PA?EDS?\b|P(A?E|É|Ä)DIATR|INFANT|NEONAT|NEWBORN|BABY|TODDLER|CHILD|[NP]ICU\b)")
_CHILD_METRES = (0.2, 1.35)
_CHILD_KILOGRAMS = (0.3, 30)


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
    is_raw = sop_class == uid.DigitalXRayImageStorageForProcessing
    if is_raw or text(header, "PresentationIntentType") == "FOR PROCESSING":
        raise InputRejected("for-processing", "a raw (FOR PROCESSING) image; the model knows only processed ones")
    _screen_companions(header)
    if _is_child(header):
        raise InputRejected("child", f"the patient is under {ADULT_YEARS}; the model knows only adults")


def claims_frontal_chest(header: Dataset) -> bool:
    """Tagged as frontal, and as a chest or as no body part at all."""
    return _view(header) in ("PA", "AP", "frontal") and not _other_body_part(header)


def warnings(header: Dataset) -> list[Notice]:
    """What a reader should know if the image does get a report."""
    found = {}
    if projection(header) == "AP":
        found["ap-view"] = "AP or bedside view: the heart size is magnified."
    if _view(header) == "other":
        found["view-tag"] = "The tags give a view that is not frontal, but the pixels look frontal. Check the view."
    if _other_body_part(header):
        found["body-part-tag"] = "The tags give another body part, but the pixels look like a chest. Check the image."
    if _suggests_child(header):
        found["possible-child"] = (
            "The tags give no age, but a child's height, weight or protocol. The model knows only adults."
        )
    if text(header, "PatientOrientation").startswith("R"):
        found["orientation-tag"] = (
            "The tags put the patient's right on the right of the image, and this report takes it to be on the left. "
            "Check every side against the film's marker."
        )
    return [Notice(code=code, message=message) for code, message in found.items()]


def projection(header: Dataset) -> Literal["PA", "AP"] | None:
    """A bedside film with no view of its own counts as AP."""
    if (view := _view(header)) == "PA":
        return "PA"
    described = words(header, "ViewPosition", "SeriesDescription", "StudyDescription", "ProtocolName")
    return "AP" if view == "AP" or _BEDSIDE.search(described) or _AP.search(text(header, "SeriesDescription")) else None


def pixel_aspect(header: Dataset) -> float:
    """A pixel's height over its width, from the first attribute that gives a believable one."""
    for keyword in ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing", "PixelAspectRatio"):
        spacing = numbers(header, keyword)
        if len(spacing) == 2 and min(spacing) > 0 and max(spacing) <= 8 * min(spacing):
            return spacing[0] / spacing[1]
    return 1.0


def _view(header: Dataset) -> str | None:
    names = words(header, "ViewPosition"), _meanings(header, "ViewCodeSequence")
    return next((view for name in names for view, pattern in _VIEWS.items() if pattern.search(name)), None)


def _other_body_part(header: Dataset) -> bool:
    part = text(header, "BodyPartExamined") or _meanings(header, "AnatomicRegionSequence")
    return bool(part) and not _CHEST.search(part)


def _meanings(header: Dataset, keyword: str) -> str:
    """A code sequence in words: the standard's for a view that it knows, since a device's may be in any language."""
    found = items(header, keyword)
    return " ".join(_VIEW_CODES.get(text(item, "CodeValue")) or text(item, "CodeMeaning") for item in found)


def _screen_companions(header: Dataset) -> None:
    """Refuse the images that are sent beside a radiograph: its reprocessed copies, and other products' results.

    DERIVED alone is no sign of either, since many devices tag every processed image so.
    """
    image_type = words(header, "ImageType")
    if _TISSUE_TYPE.search(image_type):
        raise _copy("a dual-energy")
    # A series that is named for its processing may hold the plain image too.
    original = image_type.startswith("ORIGINAL")
    described = image_type if original else words(header, "ImageType", "SeriesDescription")
    for kind, pattern in _COPIES.items():
        if re.search(f"{_NOT_DENIED}({pattern})", described):
            raise _copy(kind)
    sop_class = identifier(header, "SOPClassUID") or ""
    secondary = sop_class.startswith(uid.SecondaryCaptureImageStorage) or "SECONDARY" in image_type
    if secondary and _RESULT.search(described):
        raise InputRejected("other-result", "the tags describe another product's result, not a radiograph")


def _copy(kind: str) -> InputRejected:
    return InputRejected("companion", f"the tags describe {kind} copy; the model knows only plain radiographs")


def stated_age(header: Dataset) -> float | None:
    """Patient's Age, in years."""
    stated = re.fullmatch(r"(\d{1,4}) ?([DWMY]?)", text(header, "PatientAge"))
    return int(stated[1]) / _IN_A_YEAR[stated[2]] if stated else None


def _is_child(header: Dataset) -> bool | None:
    """By the stated age or the birth date. None when the header gives neither."""
    years = stated_age(header)
    if years and years < ADULT_YEARS:
        return True
    born = _date(header, "PatientBirthDate", unknown_day=(1, 1))
    dates = (_date(header, keyword, unknown_day=(12, 31)) for keyword in TAKEN)
    taken = next(filter(None, dates), datetime.date.today())
    # Anonymisers write one dummy date everywhere, which a stated adult age or its year exposes.
    if born is None or born > taken or (born == taken and (years or taken.year < _FIRST_DIGITAL_YEAR)):
        # Devices write an age of zero when they know none, so that counts only here, for want of a birth date.
        return None if years is None else years == 0
    return (taken.year - ADULT_YEARS, taken.month, taken.day) < (born.year, born.month, born.day)


def _suggests_child(header: Dataset) -> bool:
    """Whether a header without an age gives a child's height, weight or protocol."""
    if _is_child(header) is not None:
        return False
    # The standard asks for metres, and many devices write centimetres.
    heights = [size / 100 if size > 3 else size for size in numbers(header, "PatientSize")]
    return (
        any(_CHILD_METRES[0] < height < _CHILD_METRES[1] for height in heights)
        or any(_CHILD_KILOGRAMS[0] < weight < _CHILD_KILOGRAMS[1] for weight in numbers(header, "PatientWeight"))
        or bool(_PAEDIATRIC.search(words(header, *_DESCRIPTIONS)))
    )


def _date(header: Dataset, keyword: str, unknown_day: tuple[int, int]) -> datetime.date | None:
    """Anonymisers often keep only the year, as 2015 or 20150000. That gets the month and day `unknown_day`."""
    year = re.match(r"(19|20)\d\d", text(header, keyword))
    return date(header, keyword) or (datetime.date(int(year[0]), *unknown_day) if year else None)
