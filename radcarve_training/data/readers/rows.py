"""Tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from radcarve.errors import RadCarveError
from radcarve.files import read_text

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20

Columns = Mapping[str, Sequence[str]]
"""Each column's name, and the other headers that it goes by."""
Required = Sequence[str | tuple[str, ...]]
"""Of a tuple, any one will do."""


@dataclass(frozen=True)
class Row:
    line: int
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


def read_rows(path: Path, columns: Columns, required: Required) -> Iterator[Row]:
    """The rows below the header, which is the first row that names the required columns."""
    text = read_text(path)
    names = {_plain(header): name for name, others in columns.items() for header in (name, *others)}
    delimiter, start, header = _find_header(path, text, names, required)
    if repeated := sorted({name for name in header if name and header.count(name) > 1}):
        raise RadCarveError(f"{path}: more than one column stands for {', '.join(repeated)}; keep one")
    reader = _reader(text, delimiter, strict=True)
    try:
        for cells in islice(reader, start + 1, None):
            if not any(cell.strip() for cell in cells) or [names.get(_plain(cell)) for cell in cells] == header:
                continue
            if any(cell.strip() for cell in cells[len(header) :]):
                raise RadCarveError(
                    f"{path}, line {reader.line_num}: {len(cells)} cells under {len(header)} headers; "
                    f"put quotes round text that holds {delimiter!r}"
                )
            yield Row(reader.line_num, {name: cell.strip() for name, cell in zip(header, cells, strict=False) if name})
    except csv.Error as error:
        raise RadCarveError(f"{path}, line {reader.line_num}: {error}; look for a stray quotation mark") from error


def _find_header(
    path: Path, text: str, names: Mapping[str, str], required: Required
) -> tuple[str, int, list[str | None]]:
    choices = [(each,) if isinstance(each, str) else each for each in required]
    found = []
    for delimiter in _DELIMITERS:
        try:
            for index, cells in enumerate(islice(_reader(text, delimiter, strict=False), _TITLE_ROWS)):
                header = [names.get(_plain(cell)) for cell in cells]
                if all(set(choice) & set(header) for choice in choices):
                    found.append((delimiter, index, header))
                    break
        except csv.Error:
            continue
    if not found:
        wanted = ", ".join(" or ".join(choice) for choice in choices)
        raise RadCarveError(f"{path}: no header with the column(s) {wanted} in its first {_TITLE_ROWS} rows")
    return max(found, key=lambda candidate: sum(name is not None for name in candidate[2]))


def _reader(text: str, delimiter: str, strict: bool) -> "csv._reader":  # type: ignore[name-defined]
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _plain(header: str) -> str:
    return re.sub(r"[\W_]+", "", header.lower())
