"""Reading one attribute of a DICOM header, which may be missing, empty or malformed."""

import datetime
import math
import re
from contextlib import suppress
from typing import Any

from pydicom import Dataset, Sequence
from pydicom.dataelem import RawDataElement
from pydicom.multival import MultiValue
from pydicom.tag import Tag

_PATIENT_AND_STUDY = (0x0008, 0x0010, 0x0012, 0x0020)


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


def words(header: Dataset, *keywords: str) -> str:
    """The attributes' words in upper case, with one space in place of whatever separates them."""
    return " ".join(re.findall(r"[^\W_]+", " ".join(text(header, keyword) for keyword in keywords)))


def numbers(header: Dataset, keyword: str) -> list[float]:
    """An attribute's values; none unless all are finite numbers."""
    try:
        found = [float(value) for value in values(header, keyword)]
    except (TypeError, ValueError):
        return []
    return found if all(map(math.isfinite, found)) else []


def items(header: Dataset, keyword: str) -> list[Dataset]:
    """The items of a sequence."""
    return [item for item in values(header, keyword) if isinstance(item, Dataset)]


def date(header: Dataset, keyword: str) -> datetime.date | None:
    """An attribute's date, if it is a whole one."""
    with suppress(ValueError):
        return datetime.date.fromisoformat(text(header, keyword).replace(".", ""))
    return None


def identifier(header: Dataset, keyword: str) -> str | None:
    """An attribute as it is written, without its padding."""
    return "\\".join(map(str, values(header, keyword))).strip(" \0") or None


def keep_stored_text(header: Dataset) -> None:
    """Call on a newly parsed header. pydicom discards a value's bytes once it has decoded them, rightly or wrongly."""
    raw = {tag: element.value or b"" for tag, element in header.items() if isinstance(element, RawDataElement)}
    header.stored_text = {
        tag: value.rstrip(b" \0")
        for tag, value in raw.items()
        if tag.group in _PATIENT_AND_STUDY and not _is_plain(value)
    }


def stored_text(header: Dataset, keyword: str) -> bytes | None:
    """A patient or study attribute's bytes as the file had them. None for plain ASCII, or if no file was read."""
    return getattr(header, "stored_text", {}).get(Tag(keyword))


def _is_plain(value: bytes) -> bool:
    # ISO 2022 writes other scripts in ASCII bytes, after an escape.
    return value.isascii() and b"\x1b" not in value
