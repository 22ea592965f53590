"""Tables that are damaged, huge or laid out over several lines."""

import zipfile

import openpyxl
import pytest

from radcarve.errors import RadCarveError
from radcarve.util.tables import read_rows

COLUMNS = {"accession": (), "report": ()}


def rows(path, text=None):
    if text:
        path.write_text(text, encoding="utf-8")
    return [(row.line, row["accession"], row["report"]) for row in read_rows(path, COLUMNS, ["accession"])]


def test_a_row_has_the_number_that_a_spreadsheet_shows(tmp_path):
    text = 'Title\naccession,report\n1,"Edema.\n7, 8 and 9 rib\nfractures."\n\n2,Clear.\n'
    assert [(line, key) for line, key, _ in rows(tmp_path / "t.csv", text)] == [(3, "1"), (5, "2")]


def test_a_markdown_fence_is_no_row(tmp_path):
    assert rows(tmp_path / "t.csv", "```csv\naccession,report\n1,Edema.\n```\n") == [(3, "1", "Edema.")]


@pytest.mark.parametrize(
    "text",
    [
        'accession,report\n1001,"Edema.\n1002,Clear.\n1003,A nodule of 1"\n',
        'accession;age;report\nA17;50;"Edema.\nA18;61;A nodule of 1"\n',
        'report,accession\n"Edema.,1001\nA nodule of 1",1002\n',
    ],
)
def test_two_stray_quotation_marks_do_not_merge_rows(tmp_path, text):
    with pytest.raises(RadCarveError, match=r"row 2.*stray quotation mark"):
        rows(tmp_path / "t.csv", text)


def workbook(path, **cells):
    book = openpyxl.Workbook()
    book.active.append(["accession", "report"])
    book.active.append([41210, "Edema."])
    for place, value in cells.items():
        book.active[place] = value
    book.save(path)
    return path


def test_a_workbook_keeps_its_keys_and_shows_a_rounded_one(tmp_path):
    found = rows(workbook(tmp_path / "t.xlsx", A3=2026031412345671, B3="Clear."))
    assert found == [(2, "41210", "Edema."), (3, "2.02603141234567E+15", "Clear.")]


@pytest.mark.parametrize("corner", ["XFD1048576", "ZZ20000"])
def test_a_workbook_with_a_far_cell_is_refused(tmp_path, corner):
    with pytest.raises(RadCarveError, match="may span 10,000,000 cells"):
        rows(workbook(tmp_path / "t.xlsx", **{corner: "x"}))


def test_a_zip_file_is_refused_by_the_size_that_it_unpacks_to(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.csv", "accession\n1\n")
        archive.getinfo("t.csv").file_size = 2**31 - 2
    with pytest.raises(RadCarveError, match="the limit is 1 GB"):
        rows(tmp_path / "t.zip")
