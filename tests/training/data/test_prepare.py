import csv
import json

import pytest
from PIL import Image

from radcarve.cli import main
from radcarve.errors import RadCarveError
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.dataset import gather
from tests.phantoms import phantom

TABLE = (
    'image,split,findings\na.png,train,"Small left pleural effusion, 2 cm – deep."\nb.png,val,The lungs are clear.\n'
)


@pytest.fixture
def prepare(tmp_path):
    for seed, name in enumerate("abc"):
        Image.fromarray(phantom(seed)[0]).save(tmp_path / f"{name}.png")

    def run(content, kind="table", output="corpus"):
        (tmp_path / "source").write_bytes(content if isinstance(content, bytes) else content.encode())
        code = main(["prepare", kind, str(tmp_path / "source"), "-o", str(tmp_path / output)])
        return list(Corpus(tmp_path / output).samples()) if code == 0 else None

    return run


def sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_table_becomes_linked_samples(prepare, tmp_path):
    first, second = prepare(TABLE)
    assert (first.split, second.split) == ("train", "val")
    assert first.statements[0].regions == ("left lung", "left costophrenic angle")
    stats = json.loads((tmp_path / "corpus/stats.json").read_text())
    assert (stats["images"], stats["statements"], stats["units"]) == (2, 2, 2)


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.encode("utf-8-sig"),
        TABLE.encode("cp1252"),
        TABLE.encode("utf-16"),
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("image,split,findings", "File Name , SPLIT,Findings"),
        TABLE.replace(".png,", ".png;").replace("train,", "train;").replace("val,", "Validation;").replace(",", ";", 2),
        "Chest reports, 2024\n\n" + TABLE.replace("\nb.png", "\n,,\n\nb.png"),
    ],
)
def test_a_table_as_a_spreadsheet_saves_it_reads_as_the_clean_one(prepare, saved):
    assert prepare(saved, output="saved") == prepare(TABLE)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("name,findings\na.png,x\n", "no header with the column(s) image"),
        ("image,notes\na.png,x\n", "no findings, impression or report column"),
        ("image,findings\na.png,Left effusion, large.\n", "row 2: 3 cells under 2 headers"),
        ('image,findings\na.png,"Left effusion.\nb.png,Clear.\n', "stray quotation mark"),
        ("image,findings\n", "has no rows"),
        ("image,findings\nz.png,Clear.\n", "there is no file"),
        ("image,findings\na.png,Clear.\n./a.png,Clear.\n", "listed twice"),
        ("image,patient,split,findings\na.png,1,train,Clear.\nb.png,1,test,Clear.\n", "in both train and test"),
        (b"PK\x03\x04\x14\x00", "save the table as CSV"),
    ],
)
def test_a_bad_table_is_explained_and_leaves_the_earlier_corpus(prepare, tmp_path, capsys, content, cause):
    earlier = prepare(TABLE)
    assert prepare(content) is None
    assert cause in capsys.readouterr().err
    assert list(Corpus(tmp_path / "corpus").samples()) == earlier


def test_what_is_left_out_is_listed_and_stays_text(prepare, tmp_path):
    samples = prepare(TABLE + "=cmd.png,train,Clear.\nc.png,train,=Thanks for the referral.\nsource,test,Clear.\n")
    assert [sample.id for sample in samples] == ["a.png", "b.png", "c.png"]
    assert [(row["line"], row["image"]) for row in sheet(tmp_path / "corpus/skipped.csv")] == [
        ("4", "'=cmd.png"),
        ("6", "source"),
    ]
    assert [row["sentence"] for row in sheet(tmp_path / "corpus/unlinked.csv")] == ["'=Thanks for the referral."]


def test_without_a_split_column_a_patients_images_stay_together(prepare):
    assert (
        len({s.split for s in prepare("image,patient,report\na.png,7,Clear.\nb.png,7,Clear.\nc.png,7,Clear.\n")}) == 1
    )


@pytest.mark.parametrize("rows", ["3000", "3000.0", '"3,000"', "3.000", "3.000E+03", "\uff13\uff10\uff10\uff10"])
def test_a_squashed_copy_gets_its_true_shape(prepare, rows):
    assert prepare(f"image,rows,columns,findings\na.png,{rows},2000,Clear.\n")[0].pixel_aspect == pytest.approx(1.5)


def test_boxes_are_scaled_and_bad_ones_explained(prepare, tmp_path):
    records = [
        {"image": "a.png", "boxes": {"Right Lung": [0.25, 0, 0.5, 1]}},
        {"image": "b.png", "boxes": {"right lung": [0.6, 0, 1, 1], "left lung": [0, 0, 0.4, 1]}},
        {"image": "b.png", "boxes": {"right lung": [10, 10, 60, 100]}},
        {"image": "c.png", "boxes": {"liver": [0, 0, 1, 1]}},
    ]
    (sample,) = prepare("\n".join(map(json.dumps, records)), kind="boxes")
    assert sample.boxes == {"right lung": (32, 0, 64, 128)}
    reasons = [row["reason"] for row in sheet(tmp_path / "corpus/skipped.csv")]
    for cause, reason in zip(["sides are swapped", "as fractions", "unknown region 'liver'"], reasons, strict=True):
        assert cause in reason


def test_a_mask_does_not_stand_in_for_a_missing_image_of_its_name(prepare, tmp_path, capsys):
    (tmp_path / "masks").mkdir()
    (tmp_path / "a.png").rename(tmp_path / "masks/a.png")
    assert prepare("image,mask\na.png,masks/a.png\n", kind="outlines") is None
    assert "is its mask" in capsys.readouterr().err


def test_training_refuses_an_image_that_is_in_two_splits(prepare, tmp_path):
    (tmp_path / "b.png").write_bytes((tmp_path / "a.png").read_bytes())
    prepare(TABLE)
    with pytest.raises(RadCarveError, match="same image in two splits"):
        gather([Corpus(tmp_path / "corpus")], need_reports=True)
