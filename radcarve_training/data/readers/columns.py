"""A table's other columns, and the numbers in its cells."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

from radcarve.util.tables import Row

LATERAL_VIEWS = frozenset({"lateral", "lat", "ll", "rl"})
MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
"""What spreadsheets and data frames write for no value."""
_THOUSANDS = re.compile(r"[1-9]([.,])\d{3}")
"""Either reading could be a place in an image. That is not so of 91.593, or of 0.125."""


def attributes_of(cells: Mapping[str, str], columns: Iterable[str]) -> dict[str, str]:
    """The filled cells of those columns. A view is put in capitals, so that "pa" and "PA" are one."""
    filled = (name for name in columns if cells.get(name, "").lower() not in MISSING)
    return {name: cells[name].upper() if name == "view" else cells[name] for name in filled}


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The point or the comma, wherever one of these coordinates has it and it cannot mark thousands."""
    decimals = (re.fullmatch(r"-?\d*([.,])\d+", cell) for cell in cells if not _THOUSANDS.fullmatch(cell))
    return {found[1] for found in decimals if found}


def number(row: Row, column: str, marks: Collection[str] = ".") -> float:
    """A cell's number, with a decimal point or comma. Raises ValueError with the reason to skip the row.

    1.200 and 1,200 are read only in a table that has this decimal mark elsewhere, and no other: see `decimal_marks`.
    """
    text = unicodedata.normalize("NFKC", row[column]).replace("−", "-")
    if (found := _THOUSANDS.fullmatch(text)) and set(marks) != {found[1]}:
        raise ValueError(
            f"{column} is {text!r} on line {row.line}, whose {found[1]!r} may mark thousands or decimals; "
            "save the numbers without thousands separators"
        )
    try:
        if math.isfinite(value := float(text.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ValueError(f"{column} is {row[column]!r}, not a number")
