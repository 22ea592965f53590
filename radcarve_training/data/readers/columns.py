"""Tables whose other columns matter too, and the numbers in their cells."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path

from radcarve.files import read_text
from radcarve_training.data.readers.rows import Columns, Required, Row, _find_header, _plain, _reader

ATTRIBUTE_COLUMNS = {
    "view": ("view position", "projection", "ap/pa"),
    "age": ("patient age",),
    "sex": ("gender", "patient sex", "patient gender"),
}
"""The attributes that go by several headers."""


def with_other_columns(path: Path, columns: Columns, required: Required) -> Columns:
    """`columns`, and each other header of the table as a column of its own, named in lower case."""
    text = read_text(path)
    names = {_plain(header): name for name, others in columns.items() for header in (name, *others)}
    delimiter, start, _ = _find_header(path, text, names, required)
    headers = next(islice(_reader(text, delimiter, strict=False), start, None))
    others = [" ".join(header.lower().split()) for header in headers if _plain(header) not in {"", *names}]
    return {**columns, **dict.fromkeys(others, ())}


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
