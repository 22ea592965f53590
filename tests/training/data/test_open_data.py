"""The open data sets, and the lists of splits."""

import csv
import json
from collections import Counter
from pathlib import Path

import pytest

from radcarve.cli import main
from radcarve.language.vocabulary import load_vocabulary
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.readers.nih import FAMILIES
from radcarve_training.data.sample import FindingLabel
from radcarve_training.data.splits import STARTER_SPLITS, SplitList
from tests.phantoms import phantom
from tests.training.data import published_files as published
from tests.training.data.published_files import NIH_IMAGES, RSNA_IMAGES, write


def present(sample):
    return {name: label.source for name, label in sample.findings.items() if label.present}


def test_nih_lets_people_overrule_the_mined_labels(prepare, tmp_path):
    samples, skipped = prepare("nih", published.nih(tmp_path / "nih"))
    first, second, third = (samples[name] for name in NIH_IMAGES)
    assert present(first) == {"opacity": "people", "pleural thickening": "mined", "fracture": "people"}
    assert first.findings["pneumothorax"] == FindingLabel(present=False, source="people")
    assert first.findings["opacity"] == FindingLabel(present=True, boxes=[(32, 64, 48, 72)], complete=False)
    assert present(second) == {"nodule or mass": "people"}
    assert present(third) == {"nodule or mass": "mined", "hiatal hernia": "mined"}
    assert "fracture" not in third.findings and third.findings["edema"] == FindingLabel(present=False, source="mined")
    assert (first.patient, first.pixel_aspect) == (second.patient, 0.8)
    assert second.attributes == {"view": "AP", "age": "57", "sex": "M", "expert labels": "yes"}
    assert "expert labels" not in third.attributes
    assert list(skipped) == ["99999999_000.png"]
    vocabulary = Corpus(tmp_path / "out").manifest.vocabulary
    assert vocabulary == load_vocabulary()
    assert all(name in vocabulary.findings and vocabulary.family_of(name) == name for name in FAMILIES.values())
    counts = json.loads((tmp_path / "out/stats.json").read_text())["findings"]
    assert counts["nodule or mass"] == {"present": 2, "absent": 1, "people": 2, "boxed": 1}


def test_nihs_five_readers_give_a_panel_votes_and_a_yardstick(prepare, tmp_path):
    folder, labels = published.nih(tmp_path / "nih"), [label for label in FAMILIES if label != "infiltrate"]
    panel = {"4343882785": "effusion mass", "4343883593": "effusion", "4343883996": "nodule"}
    rows = [
        ",".join([NIH_IMAGES[2], reader, *("YES" if label in saw.split() else "NO" for label in labels)])
        for reader, saw in (panel | {"1": "mass", "2": "nodule edema"}).items()
    ]
    header = ",".join(["Image ID", "Reader ID", *labels]).replace("_", " ")
    write(folder / "all_findings_expert_labels/test_individual_readers.csv", [header, *rows])
    samples, _ = prepare("nih", folder)
    read = samples[NIH_IMAGES[2]]
    assert read.readings == {"panel": ("pleural effusion",), "1": ("nodule or mass",), "2": ("edema", "nodule or mass")}
    assert present(read) == {"pleural effusion": "people"}
    assert read.findings["nodule or mass"] == FindingLabel(present=False, votes=0.8)
    assert not samples[NIH_IMAGES[0]].readings
    assert samples[NIH_IMAGES[1]].findings["support device"] == FindingLabel(present=False, source="model")


def test_the_list_of_devices_has_the_starters_splits():
    devices, splits = (SplitList(STARTER_SPLITS / f"{name}.csv") for name in ("nih-devices", "nih"))
    with devices.path.open() as stream:
        assert all(splits.find(row["image"])["split"] == row["split"] for row in csv.DictReader(stream))


def test_a_copy_of_nih_in_another_format_gives_the_same_ids_and_scaled_boxes(prepare, tmp_path, capsys):
    folder = published.nih(tmp_path / "nih")
    write(tmp_path / "small/00000001_000.jpg", phantom(0)[0][::2, ::2])
    for path in folder.glob("four*/*"):
        path.unlink()
    samples, _ = prepare("nih", folder, "--images", tmp_path / "small")
    assert samples[NIH_IMAGES[0]].findings["opacity"].boxes == ((16, 32, 24, 36),)
    assert "no expert labels" in capsys.readouterr().out


def test_rsna_boxes_are_complete_and_only_normal_rules_out_other_findings(prepare, tmp_path):
    samples, _ = prepare("rsna", published.rsna(tmp_path / "rsna"))
    other, both, normal = (samples[name] for name in RSNA_IMAGES)
    assert other.findings == {"opacity": FindingLabel(present=False)}
    assert both.findings == {
        "opacity": FindingLabel(present=True, boxes=[(16, 32, 48, 96), (80, 32, 96, 48)], complete=True)
    }
    assert not present(normal) and {"pneumothorax", "nodule or mass"} < normal.findings.keys()
    assert "cardiomegaly" not in normal.findings and normal.pixel_aspect is None
    assert other.attributes == {"view": "AP", "sex": "F", "class": "No Lung Opacity / Not Normal"}


@pytest.mark.parametrize("parts", [("right_lung", "left_lung", "heart"), ("left_lung", "right_lung", "heart")])
def test_wingspan_has_the_right_lung_on_the_left_whatever_its_folders_mean(prepare, tmp_path, parts):
    samples, skipped = prepare("wingspan", published.wingspan(tmp_path / "set", parts=parts), "--splits", "starter")
    assert {name: each.image.name for name, each in samples.items()} == {"030": "1.2.030.png", "031": "1.2.031.png"}
    assert samples["030"].split == "val" and samples["030"].boxes["right lung"][2] < 64
    assert "does not have it" in skipped["032"]


def test_covid_lungs_are_named_by_place_and_checked_by_patient(prepare, tmp_path, capsys):
    samples, _ = prepare("covid-lungs", published.covid_lungs(tmp_path / "set"), "--splits", "starter")
    assert {name: each.image.name for name, each in samples.items()} == {"0000": "case-0.jpg", "0003": "case-3.jpg"}
    assert samples["0000"].boxes == {"right lung": (15, 20, 55, 100), "left lung": (70, 20, 110, 100)}
    shifted = published.covid_lungs(tmp_path / "later", patients=("281", "1", "2", "3", "273"))
    assert main(["prepare", "covid-lungs", str(shifted), "--splits", "starter", "-o", str(tmp_path / "out")]) == 2
    assert "not the release that the list was made from" in capsys.readouterr().err


def test_a_list_beside_the_source_chooses_the_images_and_adds_attributes(prepare, tmp_path):
    folder = published.nih(tmp_path / "nih")
    write(folder / "splits.csv", ["Image;Split;Copy", "00000002_000.jpg;Validation;b", "gone;test;b"])
    samples, skipped = prepare("nih", folder)
    assert [(each.id, each.split, each.attributes["copy"]) for each in samples.values()] == [
        (NIH_IMAGES[2], "val", "b")
    ]
    assert list(skipped) == ["gone"]
    samples, _ = prepare("nih", folder, "--splits", "starter")
    assert [each.split for each in samples.values()] == ["train"] * 3


def test_a_list_applies_to_reports_and_is_itself_a_table_of_laterals(prepare, tmp_path):
    for seed, name in enumerate(("a", "b")):
        write(tmp_path / f"png/{name}.png", phantom(seed)[0])
    write(tmp_path / "reports.csv", ["image,split,findings", "png/a.png,train,Clear lungs.", "png/b.png,val,Thanks."])
    write(tmp_path / "splits.csv", ["image,split", "a.png,test"])
    assert len(prepare("table", tmp_path / "reports.csv")[0]) == 2
    samples, _ = prepare("table", tmp_path / "reports.csv", "--splits", tmp_path / "splits.csv")
    assert [(each.id, each.split) for each in samples.values()] == [("png/a.png", "test")]
    assert "Thanks" not in (tmp_path / "out/unlinked.csv").read_text()
    samples, _ = prepare("laterals", tmp_path / "png", "--splits", tmp_path / "splits.csv")
    assert [(each.id, each.view) for each in samples.values()] == [("a.png", "lateral")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nih", "."], "holds no Data_Entry_2017*.csv"),
        (["rsna", "twice.csv"], "is not a folder"),
        (["wingspan", "."], "holds no wingspan/png"),
        (["nih", ".", "--mined"], "applies to the kind labels alone"),
        (["table", "twice.csv", "--splits", "starter"], "no split list for the kind table"),
        (["nih", ".", "--splits", "twice.csv"], "row 3: a.jpg is also in train"),
        (["nih", ".", "--splits", "word.csv"], "row 2: the split is 'holdout'"),
    ],
)
def test_a_wrong_source_or_list_is_explained(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "twice.csv", ["image,split", "a.png,train", "a.jpg,test"])
    write(tmp_path / "word.csv", ["image,split", "a.png,holdout"])
    assert main(["prepare", *arguments, "-o", "out"]) == 2
    assert cause in capsys.readouterr().err


def test_the_starters_lists_are_the_splits_of_its_data(data):
    def table(path):
        with path.open(newline="") as file:
            return list(csv.DictReader(file))

    sources = {
        "openi": table(data / "openi/reports.csv"),
        "openi-laterals": table(data / "openi/laterals.csv"),
        "nih": table(data / "nih/splits.csv"),
        "rsna": table(data / "rsna/splits.csv"),
        "wingspan": table(data / "wingspan/index.csv"),
        "lung-boxes": list(map(json.loads, (data / "lung-boxes/index.jsonl").read_text().splitlines())),
    }
    for name, rows in sources.items():
        path = STARTER_SPLITS / f"{name}.csv"
        listed = SplitList(path)
        assert Counter(row["split"] for row in table(path)) == Counter(row["split"] for row in rows)
        for row in rows:
            # Open-i's archive puts CXR before each name, and repeats the number of its first report.
            prefix = "" if "study" not in row else "CXR1_" if row["study"] == "1" else "CXR"
            assert listed.find(prefix + Path(row["image"]).name)["split"] == row["split"]
