"""A table of reports, in each shape that a RIS exports, gives what the clean table does or names the cause."""

from pathlib import Path

import pytest

from radcarve.language.documents.findings import read_findings
from radcarve.language.documents.table import read_report_table
from radcarve.util.keys import KeyIndex
from tests.language.cases import stated
from tests.language.helper import VOCABULARY

EXPORTS = Path(__file__).with_name("tables")
CLEAN = {"pleural effusion:right", "atelectasis:right"}
RIGHT, LEFT = {"pleural effusion:right"}, {"pleural effusion:left"}


def results(path, prefix=""):
    """Each report's accessions, with its findings or the reason that it has none."""
    found = []
    for report in read_report_table(path, prefix):
        read = read_findings(report.text, VOCABULARY)
        found.append((", ".join(report.accessions), report.problem or read.problem or stated(read)))
    return found


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize(
    ("name", "accessions", "expected"),
    [
        ("lines", "0041210", CLEAN),
        ("lines-blank-key", "0041210", CLEAN),
        ("versions", "0041210", CLEAN),
        ("addendum-row", "0041210", CLEAN | {"nodule:left"}),
        ("multi-acc", "0041210, 0041299", CLEAN),
        ("prefix", "0041210", CLEAN),
        ("unchanged", "0041210", {"support device"}),
        ("foreign", "0041210", "the report is not in the vocabulary's language"),
        ("other-exam-row", "0041231", "the report is about another exam, not a chest radiograph"),
    ],
)
def test_an_export_gives_the_result_of_the_clean_table(name, accessions, expected):
    assert results(EXPORTS / f"{name}.csv", "RXH") == [(accessions, expected)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('accession,report\n"=""1001""",Right effusion.', RIGHT),
        ("accession,report\n1001,\x1b[1mNo edema.\x1b[0m Right effusion.", RIGHT),
        ("accession,report\n'1001,Right effusion.", RIGHT),
        ("accession,report\n1001,Right effusion.\n1001,Right effusion.", RIGHT),
        ("accession,code,report\n1001,a,Right effusion.\n1001,b,Right effusion.", RIGHT),
        ("accession,report\n1001,There is a right\n1001,effusion.", RIGHT),
        ("accession,line,report\n1001,10,effusion.\n1001,9,pneumothorax. Right\n1001,2,There is no", RIGHT),
        ("accession,status,line,report\n1001,FINAL,2.0,effusion.\n1001,Final,1.0,Right", RIGHT),
        ("accession,mrn,line,report\n1001,n/a,1,Right\n1001,n/a,2,effusion.", RIGHT),
        ("accession,section,text\n1001,Indication,Pneumonia\n1001,Findings,Right effusion", RIGHT),
        ("accession,findings,impression\n1001,No edema.,\n,,Right effusion.", RIGHT),
        ("accession,status,report\n1001,F,Right effusion.\n1001,P,Left effusion.", RIGHT),
        ("accession,status,report\n1001,Final,Right effusion.\n1001,Corrected,Left effusion.", LEFT),
        ("accession,status,report\n1001,Cancelled,Right effusion.\n1001,Final,Left effusion.", LEFT),
        ("accession,status,report\n1001,Addendum,The effusion is on the left.\n1001,Final,Right effusion.", LEFT),
        ("accession,report\n1001,Right effusion.\n,ADDENDUM: The effusion is on the left.", LEFT),
        ("accession,report,addendum\n1001,Right effusion.,\n1001,,The effusion is on the left.", LEFT),
        ("accession,version,report\n1001,10,Left effusion.\n1001,9,Right effusion.", LEFT),
        ("accession,report\n1001,OBX|1|TX|R||Left effusion||||||P\n1001,OBX|1|TX|R||Right effusion||||||F", RIGHT),
        ("accession,line,report\n1001,1,{\\rtf1\\ansi No edema\\par\n1001,2,Right effusion\\par}", RIGHT),
        ("accession,status,report\n1001,Preliminary,Right effusion.", "only a preliminary report"),
        ("accession,status,report\n1001,Addendum,Also a nodule.", "not the final report"),
        ("accession,report\n1001,Right effusion.\n1001,No effusion.", "contradict each other"),
        ("accession,report\n1001,Right effusion.\n1001,Left effusion.", "contradict each other"),
        ("accession,report\n1001,Right basal opacity.\n1001,The lungs are clear.", "contradict each other"),
        ("accession,report\n1001,FINDINGS: Edema.\n1001,FINDINGS: A mass.", "rows 2, 3 give it different reports"),
        ("accession,date,report\n1001,Mon,Edema.\n1001,Tue,A mass.", "their date differs"),
        ("accession,MRN,report\n1001,7,Edema.\n1001,8,Edema.", "different patients"),
        ("accession,exam,report\n1001,CT CHEST W CONTRAST,Right effusion.", "another exam"),
    ],
)
def test_the_rows_of_one_study(table, text, expected):
    ((accession, found),) = results(table(text))
    assert accession == "1001"
    assert expected in found if isinstance(expected, str) else found == expected


@pytest.mark.parametrize(
    "text",
    [
        "accession,report\n1001,FINDINGS: Right effusion.\n,FINDINGS: Edema.",
        "accession,mrn,report\n1001,7,Right effusion.\n,8,Edema.",
        "accession,date,report\n1001,Mon,Right effusion.\n,Tue,Edema.",
    ],
)
def test_a_report_that_has_lost_its_key_is_not_given_to_the_study_above(table, text):
    first, (_, problem) = results(table(text))
    assert first == ("1001", RIGHT) and "has no accession" in problem


def test_rows_that_are_joined_by_their_place_alone_are_counted(table):
    notes = []
    read_report_table(table("accession,report\n1001,Edema.\n,A mass.\n1002,Left\n1002,effusion.\n,Edema."), notes=notes)
    assert len(notes) == 1 and "2 in all (3, 6)" in notes[0]
    read_report_table(table("accession,line,report\n1001,1,Left\n,2,effusion."), notes=notes)
    assert len(notes) == 1


def test_rows_that_are_apart_are_not_taken_for_lines(table):
    (_, problem), other = results(table("accession,report\n1001,Edema.\n1002,Left effusion.\n1001,A mass."))
    assert "rows 2, 4 give it different reports" in problem and other == ("1002", LEFT)


@pytest.mark.parametrize(
    ("cell", "accessions"),
    [
        ("A1001; A1002", ("A1001", "A1002")),
        ("41210/41299", ("41210", "41299")),
        ("41210 41299", ("41210", "41299")),
        ("41210 and 41299", ("41210", "41299")),
        ("2026/00412", ("2026/00412",)),
        ("CR 41210", ("CR 41210",)),
    ],
)
def test_several_accessions_in_a_cell(table, cell, accessions):
    assert read_report_table(table(f'accession,report\n"{cell}",Edema.'))[0].accessions == accessions


def test_a_rounded_key_matches_nothing(table):
    rounded = "accession,report\n2026031412345670,Edema.\n2026031412345670,A mass.\n1.2E+15,Edema."
    assert [each.accessions for each in read_report_table(table(rounded)) if "rounded" in each.problem] == [()] * 3
    intact = "accession,report\n2026031412345670,Left effusion.\n2026031412345671,Right effusion."
    assert results(table(intact)) == [("2026031412345670", LEFT), ("2026031412345671", RIGHT)]


@pytest.mark.parametrize(("filed", "asked"), [("0041210", "RXH0041210"), ("RXH0041210", "0041210")])
def test_a_prefix_is_named_and_never_guessed(filed, asked):
    plain, told = KeyIndex("accession"), KeyIndex("accession", "RXH")
    for index in (plain, told):
        index.add(filed, "study")
    with pytest.raises(ValueError, match="--accession-prefix RXH"):
        plain.find(asked)
    assert told.find(asked) == ["study"] and plain.find("RXH99999") == []
