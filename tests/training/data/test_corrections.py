"""findings.csv, and a user's corrections to it; workbooks and other columns."""

import csv
import datetime
import json

import pytest
from openpyxl import Workbook
from PIL import Image

from radcarve.cli import main
from radcarve.language.documents.report import LONGEST_REPORT
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.sample import FindingLabel
from tests.language.helper import said
from tests.phantoms import phantom

ROWS = [
    ("image", "Accession No", "Age", "Gender", "View", "Scanner", "Report"),
    ("a.png", 123, 61, "F", "pa", "Room 2", "HISTORY: Cough.\nFINDINGS: Right effusion, no pneumothorax. "
     "The hilum is chunky.\nIMPRESSION: Small right effusion. Nodule."),
    ("b.png", 456, 70, "M", "AP", "Mobile", "The lungs are clear. Soft tissues are normal."),
]  # fmt: skip


def write(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def prepare(tmp_path):
    """Gives the samples by id, or None after an error."""
    for seed, name in enumerate("abc"):
        Image.fromarray(phantom(seed)[0]).save(tmp_path / f"{name}.png")
    write(tmp_path / "reports.csv", ROWS)

    def run(*options, source="reports.csv"):
        code = main(["prepare", "table", str(tmp_path / source), "-o", str(tmp_path / "out"), *map(str, options)])
        return {sample.id: sample for sample in Corpus(tmp_path / "out").samples()} if code == 0 else None

    return run


@pytest.fixture
def correct(prepare, tmp_path):
    """Edits findings.csv where it lies, and hands it back."""

    def run(edit):
        prepare()
        rows = sheet(path := tmp_path / "out/findings.csv")
        edit(rows)
        write(path, [rows[0].keys(), *([row.get(name, "") for name in rows[0]] for row in rows)])
        return prepare("--corrections", path)

    return run


def learnt(sample):
    return {each for statement in sample.statements + sample.impression for each in said(statement.text)}


def test_each_label_is_a_row_and_the_share_understood_comes_last(prepare, tmp_path, capsys):
    samples = prepare()
    assert [tuple(row.values()) for row in sheet(tmp_path / "out/findings.csv")] == [
        (
            "a.png",
            "123",
            "pleural effusion",
            "present",
            "right",
            "right costophrenic angle",
            "Right effusion, no pneumothorax.",
        ),
        ("a.png", "123", "pneumothorax", "absent", "", "right lung; left lung", "Right effusion, no pneumothorax."),
        ("a.png", "123", "pleural effusion", "present", "right", "right costophrenic angle", "Small right effusion."),
        ("a.png", "123", "nodule", "present", "", "right lung; left lung", "Nodule."),
        ("b.png", "456", "opacity", "absent", "", "right lung; left lung", "The lungs are clear."),
        ("b.png", "456", "normal", "present", "", "spine; right clavicle; left clavicle", "Soft tissues are normal."),
    ]
    assert [row["sentence"] for row in sheet(tmp_path / "out/unlinked.csv")] == ["Cough.", "The hilum is chunky."]
    assert capsys.readouterr().out.endswith("Understood 80% of Findings and Impression: 16 of 20 words.\n")
    assert samples["a.png"].attributes == {
        "accession": "123",
        "age": "61",
        "sex": "F",
        "view": "PA",
        "scanner": "Room 2",
    }


def test_a_file_handed_back_unchanged_changes_nothing(prepare, correct):
    assert prepare() == correct(lambda rows: None)


def test_a_side_corrected_once_holds_for_the_whole_report(prepare, correct, tmp_path):
    sample = correct(lambda rows: rows[0].update(side="L"))["a.png"]
    assert learnt(sample) == {"+left pleural effusion", "-pneumothorax", "+nodule"}
    assert sample.findings == {"pleural effusion": FindingLabel(present=True, side="left")}
    assert sample.statements[0].regions == ("left lung", "left costophrenic angle")
    assert "ight" not in sample.report
    assert prepare("--corrections", tmp_path / "out/findings.csv")["a.png"] == sample


def test_a_status_is_corrected_and_rows_are_added_and_deleted(correct, capsys):
    def edit(rows):
        rows[1].update(status="Present", side="left", regions="apical zone")
        del rows[3]
        rows.append(
            {
                "image": "a.png",
                "finding": "hilar enlargement",
                "status": "uncertain",
                "sentence": "The hilum is chunky.",
            }
        )
        rows.append({"image": "b.png", "finding": "pneumonia", "status": "yes", "side": "right"})

    first, second = correct(edit).values()
    assert learnt(first) == {"+right pleural effusion", "+left pneumothorax", "?hilar enlargement"}
    assert first.statements[1].text == "Pneumothorax in the left apical zone."
    assert first.findings == {"pneumothorax": FindingLabel(present=True, side="left")}
    assert learnt(second) == {"+right consolidation"}
    assert second.findings == {"opacity": FindingLabel(present=True, side="right")}
    assert "changed or added 3 labels and removed 1, in 2 images" in capsys.readouterr().out


def test_a_short_list_adds_to_the_reading(prepare, tmp_path):
    rows = [("accession", "finding", "status"), ("00123", "effusion", "absent"), ("999", "edema", "present")]
    sample = prepare("--corrections", write(tmp_path / "mine.csv", rows))["a.png"]
    assert learnt(sample) == {"-pleural effusion", "-pneumothorax", "+nodule"}
    assert sample.findings == {"pleural effusion": FindingLabel(present=False)}
    assert [(row["line"], row["image"]) for row in sheet(tmp_path / "out/skipped.csv")] == [("3", "999")]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (
            {"finding": "pneumothroax"},
            "row 2: the vocabulary has no finding 'pneumothroax' (did you mean 'pneumothorax'?)",
        ),
        ({"status": "gone"}, "row 2: the status is 'gone'"),
        ({"side": "up"}, "row 2: the side is 'up'"),
        ({"regions": "left lug"}, "did you mean 'left lung'"),
    ],
)
def test_a_bad_correction_is_explained(correct, capsys, cells, cause):
    assert correct(lambda rows: rows[0].update(cells)) is None
    assert cause in capsys.readouterr().err


def test_an_edited_file_is_not_written_over(prepare, tmp_path, capsys):
    prepare()
    path = tmp_path / "out/findings.csv"
    path.write_bytes(edited := path.read_bytes().replace(b"absent", b"present"))
    assert prepare() is None
    assert "--corrections" in capsys.readouterr().err and path.read_bytes() == edited


def test_a_workbook_reads_as_the_csv(prepare, tmp_path, capsys):
    book = Workbook()
    book.active.append(["Exported", datetime.date(2024, 1, 2)])
    data = book.create_sheet()
    for row in [["Chest reports"], [], *ROWS, ("missing.png", 1, 2, "", "", "", "Clear.")]:
        data.append(row)
    book.save(tmp_path / "reports.xlsx")
    assert prepare() == prepare(source="reports.xlsx")
    assert [row["line"] for row in sheet(tmp_path / "out/skipped.csv")] == ["6"]

    (tmp_path / "reports.xlsx").write_bytes((tmp_path / "reports.xlsx").read_bytes()[:300])
    assert prepare(source="reports.xlsx") is None
    assert "cannot read the workbook" in capsys.readouterr().err


def test_only_the_row_with_a_huge_cell_is_skipped(prepare, tmp_path):
    write(tmp_path / "reports.csv", [ROWS[0], ("c.png", *[""] * 5, "No edema, " * 20_000), *ROWS[1:]])
    assert list(prepare()) == ["a.png", "b.png"]
    (skipped,) = sheet(tmp_path / "out/skipped.csv")
    assert skipped["line"] == "2" and f"the limit is {LONGEST_REPORT:,}" in skipped["reason"]
    assert json.loads((tmp_path / "out/stats.json").read_text())["skipped"] == 1
