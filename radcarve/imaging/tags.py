"""What a DICOM header says about its image.

Only what the pixels cannot show is refused here. View and body part are often wrong, so they become hints and
warnings, and the pixel check decides. No message repeats free text from a file, which could hold patient data.
"""

import math
import re
from contextlib import suppress
from datetime import date
from typing import Any, Literal

from pydicom import Dataset, Sequence, uid
from pydicom.multival import MultiValue
from pydicom.sr.codedict import codes

from radcarve.errors import InputRejected
from radcarve.imaging.radiograph import Notice

MAKER = "RadCarve"
"""The Manufacturer of the DICOM objects that we write, and the Software of our PNG files."""
ADULT_YEARS = 18

View = Literal["PA", "AP", "frontal", "other"]

_OTHER_MODALITY = re.compile("CT|MR|US|NM|PT|MG|XA|RF|ES|XC|GM|SM|OP|OPT|OCT|IO|PX|BMD|IVUS|RTIMAGE|SEG|SR|PR|KO|DOC")
_RAW_CLASSES = (uid.DigitalXRayImageStorageForProcessing,)
_CHEST = re.compile(r"CHEST|THORA|RIB|LUNG|HEART|TORSO")
_NOT_FRONTAL = re.compile(r"\b(LAT|LATERAL|LL|RL|LLD|RLD|LLO|RLO|LAO|RAO|LPO|RPO|OBLIQUE)\b")
_PA = re.compile(r"\b(PA|POSTERO.?ANTERIOR)\b")
_AP = re.compile(r"\b(AP|ANTERO.?POSTERIOR)\b")
_BEDSIDE = re.compile(r"\b(PORTABLE|BEDSIDE|MOBILE|SUPINE)\b")
_VIEW_CODES = {code.value: code.meaning.upper() for code in codes.cid4010.concepts.values()}
_TAKEN = ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate")
_FIRST_DIGITAL_YEAR = 1980
_DAYS = {"D": 1, "W": 7, "M": 365.25 / 12, "Y": 365.25, "": 365.25}


def values(header: Dataset, keyword: str) -> list[Any]:
    """An attribute's values; none when it is missing, empty or malformed."""
    try:
        value = header.get(keyword)
    except Exception:  # pydicom parses on access, and raises whatever the conversion does.
        return []
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, MultiValue | Sequence | list) else [value]


def text(header: Dataset, keyword: str) -> str:
    """An attribute in upper case, for matching."""
    return " ".join(map(str, values(header, keyword))).strip(" \0").upper()


def numbers(header: Dataset, keyword: str) -> list[float]:
    try:
        found = [float(value) for value in values(header, keyword)]
    except (TypeError, ValueError):
        return []
    return found if all(map(math.isfinite, found)) else []


def identifier(header: Dataset, keyword: str) -> str | None:
    return "\\".join(map(str, values(header, keyword))).strip(" \0") or None


def own_output() -> InputRejected:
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
    if _is_child(header):
        raise InputRejected("child", f"the patient is under {ADULT_YEARS}; the model knows only adults")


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
    for words in (text(header, "ViewPosition").replace("_", " "), _meanings(header, "ViewCodeSequence")):
        if _NOT_FRONTAL.search(words):
            return "other"
        if _PA.search(words):
            return "PA"
        if _AP.search(words):
            return "AP"
        if "FRONTAL" in words:
            return "frontal"
    return None


def _other_body_part(header: Dataset) -> bool:
    part = text(header, "BodyPartExamined") or _meanings(header, "AnatomicRegionSequence")
    return bool(part) and not _CHEST.search(part)


def _is_bedside(header: Dataset) -> bool:
    keywords = ("ViewPosition", "SeriesDescription", "StudyDescription", "ProtocolName")
    words = " ".join(text(header, keyword) for keyword in keywords).replace("_", " ")
    return bool(_BEDSIDE.search(words) or _AP.search(text(header, "SeriesDescription")))


def _meanings(header: Dataset, keyword: str) -> str:
    """A code sequence in words: the standard's for a view that it knows, since a device's may be in any language."""
    items = [item for item in values(header, keyword) if isinstance(item, Dataset)]
    return " ".join(_VIEW_CODES.get(text(item, "CodeValue")) or text(item, "CodeMeaning") for item in items)


def _is_child(header: Dataset) -> bool:
    age = re.fullmatch(r"(\d{1,4}) ?([DWMY]?)", text(header, "PatientAge"))
    if age and int(age[1]) * _DAYS[age[2]] < ADULT_YEARS * _DAYS["Y"]:
        return True
    born = _date(header, "PatientBirthDate", unknown_day=(1, 1))
    dates = (_date(header, keyword, unknown_day=(12, 31)) for keyword in _TAKEN)
    taken = next(filter(None, dates), date.today())
    # Anonymisers write one dummy date everywhere, which a stated adult age or its year exposes.
    if born is None or born > taken or (born == taken and (age or taken.year < _FIRST_DIGITAL_YEAR)):
        return False
    return (taken.year - ADULT_YEARS, taken.month, taken.day) < (born.year, born.month, born.day)


def _date(header: Dataset, keyword: str, unknown_day: tuple[int, int]) -> date | None:
    """Anonymisers often keep only the year, as 2015 or 20150000. That gets the month and day `unknown_day`."""
    value = text(header, keyword).replace(".", "")
    with suppress(ValueError):
        return date.fromisoformat(value)
    year = re.match(r"(19|20)\d\d", value)
    return date(int(year[0]), *unknown_day) if year else None
