"""Tables as people and spreadsheets save them: CSV, a workbook, or a zip file that holds one CSV."""

import csv
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import cast

from python_calamine import CalamineError, CalamineWorkbook

from radcarve.errors import RadCarveError
from radcarve.util.child import Child, ChildLost, serve
from radcarve.util.files import read_text

_DELIMITERS = ",;\t|"
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TITLE_ROWS = 20
_MOST_BYTES = 2**30
_MOST_CELLS = 10_000_000
_RUNS = re.compile(r"\d+|[^\W\d]+")
_FORMULA = ("=", "+", "-", "@", "\t", "\r")

Columns = Mapping[str, Sequence[str]]
"""Each column's name, and the other headers that it goes by."""
Required = Sequence[str | tuple[str, ...]]
"""Of a tuple, any one will do."""
RowWriter = Callable[[Iterable[object]], object]
_Lines = Iterator[tuple[int, list[str]]]
"""Each row's line number and cells."""


@dataclass(frozen=True)
class Row:
    """A table's row, with its cells by column."""

    line: int
    """Its number as a spreadsheet shows it, which is not its line in the file once a cell has spanned lines."""
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class _Grid:
    """One way to take a file as a table: one of its sheets, or its text cut at one delimiter."""

    top: list[list[str]]
    lines: _Lines
    delimiter: str = ""


def read_rows(path: Path, columns: Columns, required: Required, others: bool = False) -> Iterator[Row]:
    """The rows below the header, which is the first row that names the required columns.

    With `others`, every other column is kept too, under its header in lower case.
    """
    names = {plain(header): name for name, aliases in columns.items() for header in (name, *aliases)}
    grid, start = _find_header(path, names, required)
    titles = grid.top[start]
    header = [names.get(plain(cell)) for cell in titles]
    if repeated := sorted({name for name in header if name and header.count(name) > 1}):
        raise RadCarveError(f"{path}: more than one column stands for {', '.join(repeated)}; keep one")
    if others:
        first = {" ".join(title.lower().split()): at for at, title in reversed(list(enumerate(titles))) if plain(title)}
        for title, at in first.items():
            header[at] = header[at] or title
    repeat = list(map(plain, titles))
    for line, cells in islice(grid.lines, start + 1, None):
        is_blank = "".join(cells).strip() in ("", "```")  # A table that was copied from Markdown ends in its fence.
        if is_blank or (plain(cells[0][:200]) == repeat[0] and list(map(plain, cells)) == repeat):
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            raise RadCarveError(
                f"{path}, row {line}: {len(cells)} cells under {len(header)} headers; "
                f"put quotes round text that holds {grid.delimiter!r}"
            )
        if grid.delimiter and _swallows_rows(cells, grid.delimiter):
            raise RadCarveError(
                f"{path}, row {line}: one of its cells holds the rows below it; look for a stray quotation mark"
            )
        yield Row(line, {name: cell.strip() for name, cell in zip_longest(header, cells, fillvalue="") if name})


@contextmanager
def sheet(path: Path, header: Sequence[str]) -> Iterator[RowWriter]:
    """Write a CSV for a spreadsheet. Gives the function that writes a row, in which no cell can be a formula."""
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        yield lambda row: writer.writerow(f"'{cell}" if str(cell).startswith(_FORMULA) else cell for cell in row)


def unguarded(cell: str) -> str:
    """A cell as it was before `sheet` wrote it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell


def read_unzipped(path: Path, suffix: str) -> str:
    """The text of a file, or of the one file with this suffix that it holds, if it is a zip file."""
    _check_size(path, path.stat().st_size if path.is_file() else 0)
    if path.suffix.lower() != ".zip" or not path.is_file():
        return read_text(path)
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith(suffix) and not name.startswith("__MACOSX")]
            if len(names) != 1:
                raise RadCarveError(f"{path} holds {len(names)} {suffix} files; unpack it, and give the right one")
            _check_size(path, archive.getinfo(names[0]).file_size)
            return read_text(cast(Path, zipfile.Path(archive, names[0])))
    except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError) as error:
        raise RadCarveError(f"{path} cannot be read as a zip file: {error}") from None


def _check_size(path: Path, size: int) -> None:
    if size > _MOST_BYTES:
        raise RadCarveError(f"{path} holds {size / 2**30:.1f} GB, and the limit is {_MOST_BYTES // 2**30} GB; split it")


def _find_header(path: Path, names: Mapping[str, str], required: Required) -> tuple[_Grid, int]:
    choices = [(each,) if isinstance(each, str) else each for each in required]
    found = []
    for grid in _sheets(path) if path.suffix.lower() in _WORKBOOKS else _delimited(path):
        for index, cells in enumerate(grid.top):
            header = {names.get(plain(cell)) for cell in cells} - {None}
            if all(header.intersection(choice) for choice in choices):
                found.append((len(header), grid, index))
                break
    if not found:
        wanted = ", ".join(" or ".join(choice) for choice in choices)
        raise RadCarveError(f"{path}: no header with the column(s) {wanted} in its first {_TITLE_ROWS} rows")
    most = max(count for count, _, _ in found)
    best = [(grid, index) for count, grid, index in found if count == most]
    if len(best) > 1 and path.suffix.lower() in _WORKBOOKS:
        raise RadCarveError(f"{path}: {len(best)} sheets have such a table; put their rows on one sheet")
    return best[0]


def _delimited(path: Path) -> Iterator[_Grid]:
    text = read_unzipped(path, ".csv")
    # The module's own limit would end the whole run at one long cell.
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text) + 1, 2**31 - 1)))

    def lines(delimiter: str, strict: bool) -> _Lines:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
        line = 0
        try:
            for line, cells in enumerate(reader, 1):
                yield line, cells
        except csv.Error as error:
            raise RadCarveError(f"{path}, row {line + 1}: {error}; look for a stray quotation mark") from error

    for delimiter in _DELIMITERS:
        top = [cells for _, cells in islice(lines(delimiter, strict=False), _TITLE_ROWS)]
        yield _Grid(top, lines(delimiter, strict=True), delimiter)


def _swallows_rows(cells: Sequence[str], delimiter: str) -> bool:
    """Whether a cell that spans lines holds the start or the end of another row, as between two stray quotation marks.

    The other cells show what such a row looks like: 0041210 and 0041299 have one shape.
    """

    def alike(found: str, own: str) -> bool:
        shape, other = (_RUNS.sub(lambda run: "9" if run[0].isdigit() else "a", each) for each in (found, own))
        return abs(len(found) - len(own)) <= 2 and shape == other and bool(re.search(r"9|a\.a", shape))

    for at, cell in enumerate(cells):
        lines = [line.split(delimiter) for line in cell.splitlines()]
        if at:
            starts = (line for line in lines[1:] if len(line) > at and (len(line[0]) > 3 or line[1][:1] != " "))
            if any(alike(line[0], cells[0]) for line in starts):
                return True
        elif len(cells) > 1 and any(len(line) >= len(cells) and alike(line[-1], cells[-1]) for line in lines[:-1]):
            return True
    return False


def plain(header: str) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", header.lower())


def _sheets(path: Path) -> list[_Grid]:
    """Read in a child process of limited memory, since one stray cell in a far corner can ask for gigabytes."""
    child = Child(__name__, quiet=True)
    try:
        return [_Grid(rows[:_TITLE_ROWS], enumerate(rows, 1)) for rows in child.ask(path.resolve())]
    except ChildLost:
        raise _too_large(path) from None
    finally:
        child.stop()


def _too_large(path: Path) -> RadCarveError:
    return RadCarveError(
        f"{path} is too large or damaged: a workbook may span {_MOST_CELLS:,} cells and take "
        f"{_MOST_BYTES // 2**30} GB to open. Delete any stray cells far from the table, or save the table as CSV"
    )


def _read_workbook(path: Path) -> list[list[list[str]]]:
    sheets, cells = [], 0
    try:
        with CalamineWorkbook.from_path(path) as book:
            for sheet in map(book.get_sheet_by_name, book.sheet_names):
                last_row, last_column = sheet.end or (0, 0)
                if (cells := cells + (last_row + 1) * (last_column + 1)) > _MOST_CELLS:
                    raise _too_large(path)
                sheets.append([list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)])
    except (CalamineError, OSError) as error:
        if "cell limit" in str(error).lower():
            raise _too_large(path) from None
        raise RadCarveError(f"cannot read the workbook {path}: {error}") from None
    return sheets


def _as_text(cell: object) -> str:
    """A workbook keeps every number as a float, so an accession number would otherwise end in ".0"."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.14E}"
    return unicodedata.normalize("NFC", str(cell))


if __name__ == "__main__":
    serve(_read_workbook, _MOST_BYTES)
