"""The cells of a workbook, read in a child process of limited memory.

A workbook's size says little of what it takes to open: one stray cell in a far corner can ask for gigabytes.
"""

import unicodedata
from contextlib import suppress
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from radcarve.errors import RadCarveError
from radcarve.util.child import Child, ChildLost, serve

MOST_CELLS = 10_000_000
MOST_BYTES = 2**30


def read_sheets(path: Path) -> list[list[list[str]]]:
    """Each sheet's rows, from its first, with every cell as text."""
    child = Child(__name__, quiet=True)
    try:
        return list(child.ask(path.resolve()))
    except ChildLost:
        raise _too_large(path) from None
    finally:
        child.stop()


def _too_large(path: Path) -> RadCarveError:
    return RadCarveError(
        f"{path} is too large or damaged: a workbook may span {MOST_CELLS:,} cells and take "
        f"{MOST_BYTES // 2**30} GB to open. Delete any stray cells far from the table, or save the table as CSV"
    )


def _read(path: Path) -> list[list[list[str]]]:
    sheets, cells = [], 0
    try:
        with CalamineWorkbook.from_path(path) as book:
            for sheet in map(book.get_sheet_by_name, book.sheet_names):
                last_row, last_column = sheet.end or (0, 0)
                if (cells := cells + (last_row + 1) * (last_column + 1)) > MOST_CELLS:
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
    with suppress(ImportError, OSError, ValueError):  # Only Linux enforces it.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    serve(_read)
