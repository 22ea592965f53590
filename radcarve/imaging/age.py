"""Whether a DICOM header is a child's. The model knows only adults."""

import re
from contextlib import suppress
from datetime import date

from pydicom import Dataset

from radcarve.imaging.attributes import numbers, text, words

ADULT_YEARS = 18

_TAKEN = ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate")
_FIRST_DIGITAL_YEAR = 1980
_YEARS = {"D": 1 / 365.25, "W": 7 / 365.25, "M": 1 / 12, "Y": 1, "": 1}
_DESCRIPTIONS = ("StudyDescription", "SeriesDescription", "ProtocolName", "AcquisitionDeviceProcessingDescription")
_PAEDIATRIC = re.compile(r"\b(PA?EDS?\b|P(A?E|É|Ä)DIATR|INFANT|NEONAT|NEWBORN|BABY|TODDLER|CHILD|[NP]ICU\b)")
_CHILD_METRES = (0.2, 1.35)
_CHILD_KILOGRAMS = (0.3, 30)


def is_child(header: Dataset) -> bool | None:
    """By the stated age or the birth date. None when the header gives neither."""
    stated = re.fullmatch(r"(\d{1,4}) ?([DWMY]?)", text(header, "PatientAge"))
    years = int(stated[1]) * _YEARS[stated[2]] if stated else None
    if years and years < ADULT_YEARS:
        return True
    born = _date(header, "PatientBirthDate", unknown_day=(1, 1))
    dates = (_date(header, keyword, unknown_day=(12, 31)) for keyword in _TAKEN)
    taken = next(filter(None, dates), date.today())
    # Anonymisers write one dummy date everywhere, which a stated adult age or its year exposes.
    if born is None or born > taken or (born == taken and (years or taken.year < _FIRST_DIGITAL_YEAR)):
        # Devices write an age of zero when they know none, so that counts only here, for want of a birth date.
        return None if years is None else years == 0
    return (taken.year - ADULT_YEARS, taken.month, taken.day) < (born.year, born.month, born.day)


def suggests_child(header: Dataset) -> bool:
    """Whether a header without an age gives a child's height, weight or protocol."""
    if is_child(header) is not None:
        return False
    # The standard asks for metres, and many devices write centimetres.
    heights = [size / 100 if size > 3 else size for size in numbers(header, "PatientSize")]
    return (
        any(_CHILD_METRES[0] < height < _CHILD_METRES[1] for height in heights)
        or any(_CHILD_KILOGRAMS[0] < weight < _CHILD_KILOGRAMS[1] for weight in numbers(header, "PatientWeight"))
        or bool(_PAEDIATRIC.search(words(header, *_DESCRIPTIONS)))
    )


def _date(header: Dataset, keyword: str, unknown_day: tuple[int, int]) -> date | None:
    """Anonymisers often keep only the year, as 2015 or 20150000. That gets the month and day `unknown_day`."""
    value = text(header, keyword).replace(".", "")
    with suppress(ValueError):
        return date.fromisoformat(value)
    year = re.match(r"(19|20)\d\d", value)
    return date(int(year[0]), *unknown_day) if year else None
