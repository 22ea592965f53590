"""A table's other columns, and the numbers in its cells."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping

from radcarve_training.data.readers.rows import Row

ATTRIBUTE_COLUMNS = {
    "view": ("view position", "projection", "ap/pa"),
    "age": ("patient age",),
    "sex": ("gender", "patient sex", "patient gender"),
    "scanner": ("station name",),
}
"""The attributes that go by several headers."""
LATERAL_VIEWS = frozenset({"lateral", "lat", "ll", "rl"})


def attributes_of(cells: Mapping[str, str], columns: Iterable[str]) -> dict[str, str]:
    """The filled cells of those columns. A view is put in capitals, so that "pa" and "PA" are one."""
    return {name: cells[name].upper() if name == "view" else cells[name] for name in columns if cells.get(name)}


def number(row: Row, column: str) -> float:
    """A cell's number, with a decimal point or comma. Raises ValueError with the reason to skip the row."""
    text = unicodedata.normalize("NFKC", row[column]).replace("−", "-")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{column} is {text!r}, whose comma may mark thousands or decimals; save it without one")
    try:
        if math.isfinite(value := float(text.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise ValueError(f"{column} is {row[column]!r}, not a number")
