"""Reading one attribute of a DICOM header, which may be missing, empty or malformed."""

import math
import re
from typing import Any

from pydicom import Dataset, Sequence
from pydicom.multival import MultiValue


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


def identifier(header: Dataset, keyword: str) -> str | None:
    """An attribute as it is written, without its padding."""
    return "\\".join(map(str, values(header, keyword))).strip(" \0") or None
