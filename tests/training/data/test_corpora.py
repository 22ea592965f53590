"""The published corpora and a hospital's export, on small files of our own in their layouts."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from radcarve.cli import main
from radcarve_training.data.readers.imagenome import clean_phrase, findings_of
from radcarve_training.data.supervision import units_of
from tests.node.peers import chest, make_image, save
from tests.training.data.imagenome_files import BOXES, Layout, scene_graph


def test_imagenome_gives_the_papers_worked_example(prepare, tmp_path, capsys):
    layout = Layout(tmp_path)
    boxes = BOXES | {"spine": (-9, 5, 20, 500), "trachea": (200, 0, 300, 9), "neck": (1, 1, 9, 9)}
    layout.add("a", "train", scene_graph(boxes=boxes))
    samples, _ = prepare("imagenome", layout.source, "--images", layout.images)
    s1, s2, s3, s4 = (statement.text for statement in samples["a"].statements)
    assert (s1, s4) == ("The lungs are clear.", "The aorta is slightly unfolded.")
    assert [(sorted(unit.regions), unit.statements) for unit in units_of(samples["a"])] == [
        (["left lung", "right lung"], (s1, s2)),
        (["cardiac silhouette", "left lung", "right lung"], (s1, s2, s3)),
        (["cardiac silhouette", "upper mediastinum"], (s2, s3)),
        (["aortic arch"], (s4,)),
    ]
    assert samples["a"].boxes["spine"] == (0, 5, 20, 128) and samples["a"].boxes.keys() == BOXES.keys() - {"trachea"}
    printed = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"sets that pruning changes, % 50.0 58.12 differs", "units in a report, median 4 4"} <= set(printed)
    assert "mean set size after pruning 2.0 2.125 differs" in printed

    shutil.make_archive(layout.silver / "scene_graph", "zip", layout.silver, "scene_graph")
    shutil.rmtree(layout.silver / "scene_graph")
    assert prepare("imagenome", layout.silver, "--images", layout.images)[0] == samples

    packed = shutil.make_archive(tmp_path / "download/mimic-cxr-reports", "zip", layout.images, "files")
    next(layout.images.rglob("*.txt")).unlink()
    for reports in (packed, tmp_path / "download"):
        assert prepare("imagenome", layout.silver, "--images", layout.images, "--reports", reports)[0] == samples
    assert samples["a"].report == "Clear."


@pytest.mark.parametrize(
    ("report", "findings"),
    [
        (" HISTORY:  Cough.\n \n CHEST, TWO VIEWS:  Left\n effusion.\n \n IMPRESSION:  X.", "Left effusion."),
        (" PA AND LATERAL VIEWS OF THE CHEST:\n Clear.\n RECOMMENDATION(S):  CT.", "Clear."),
        (" FINDINGS:  Mass. Other findings: none.\n NOTIFICATION:  Called.", "Mass. Other findings: none."),
        (" FINDINGS:\n \n PORTABLE CHEST:  Edema.\n ANY HEADING:  Not this.", "Edema."),
        (" FINDINGS AND IMPRESSION:  Edema.", ""),
        (" COMPARISON CHEST:  None.\n IMPRESSION:  Edema.", ""),
    ],
)
def test_mimics_findings_follow_the_rules_of_the_papers_cohort(report, findings):
    assert findings_of(f"   FINAL REPORT\n{report}") == findings


def test_imagenome_names_each_image_that_it_leaves_out(prepare, tmp_path):
    layout, partial = Layout(tmp_path), scene_graph(boxes={"spine": BOXES["spine"]})
    layout.add("train", "train", partial, report="No headings.")
    layout.add("test", "test", partial, report="FINDINGS: First.\nADDENDUM\nFINDINGS: Second\n one.\nIMPRESSION: X.")
    for name, cut in (("dicom", 0), ("cut dicom", 100)):
        (path := layout.add(name, "valid")).unlink()
        content = save(make_image(chest(128)), path.with_suffix(".dcm")).read_bytes()
        path.with_suffix(".dcm").write_bytes(content[: len(content) - cut])
    layout.add("few boxes", "valid", partial)
    layout.add("no findings", "test", report="IMPRESSION: Clear.")
    layout.add("no file", "train").unlink()
    (path := layout.add("cut", "train")).write_bytes(path.read_bytes()[:-99])
    layout.add("other layout", "train", {"objects": [{"name": "spine"}], "attributes": []})
    layout.add("avoided", "train")
    layout.row("images_to_avoid", 1, 2, "avoided", "path")
    layout.add("no graph", "train")
    (layout.silver / "scene_graph/no graph_SceneGraph.json").unlink()

    samples, skipped = prepare("imagenome", layout.source, "--images", layout.images)
    assert {name: each.report for name, each in samples.items()} == {
        "train": "",
        "dicom": "Clear.",
        "test": "Second one.",
    }
    causes = {
        **dict.fromkeys(("cut", "cut dicom"), "cut short"),
        "few boxes": "all 29 boxes",
        "no findings": "no Findings",
        "no file": "there is no file",
        "other layout": "objects.0.bbox_name",
        "avoided": "images_to_avoid",
        "no graph": "no scene graph",
    }
    assert skipped.keys() == causes.keys() and all(causes[name] in skipped[name] for name in causes), skipped


def test_imagenome_refuses_a_patient_in_two_splits(tmp_path, capsys):
    layout = Layout(tmp_path)
    for split in ("train", "test"):
        layout.add(split, split, subject=10_000_000)
    assert main(["prepare", "imagenome", str(layout.source), "--images", str(layout.images), "-o", str(tmp_path)]) == 2
    assert "in both train and test" in capsys.readouterr().err


@pytest.mark.parametrize(("options", "text"), [([], "Cardiomegaly."), (["--as-published"], "Stable cardiomegaly.")])
def test_imagenome_loses_its_comparisons_unless_told_otherwise(prepare, tmp_path, options, text):
    layout = Layout(tmp_path)
    layout.add("a", "train", scene_graph({"Stable cardiomegaly.": ["cardiac silhouette"], "IMPRESSION:": ["spine"]}))
    samples, _ = prepare("imagenome", layout.source, "--images", layout.images, *options)
    assert [statement.text for statement in samples["a"].statements] == [text]


@pytest.mark.parametrize(
    ("phrase", "cleaned"),
    [
        ("12 mm nodule in the\n left apex.", "12 mm nodule in the left apex."),
        ("IMPRESSION: \n 1.  3.5 cm mass.", "3.5 cm mass."),
        ("WET READ: ___ ___ 5:12 PM\n No effusion.", "No effusion."),
        ("FINAL REPORT\n PA AND LATERAL CHEST:  Lungs: clear.", "Lungs: clear."),
        ("NO PNEUMOTHORAX: none seen.", "NO PNEUMOTHORAX: none seen."),
        ("LEFT LUNG: There is a nodule.", "LEFT LUNG: There is a nodule."),
        ("FINDINGS:\n 1.", ""),
    ],
)
def test_a_phrase_is_cleaned_by_itself(phrase, cleaned):
    assert clean_phrase(phrase) == cleaned


def picture(path, turns=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.rot90(chest(384) // 16, turns).astype(np.uint8)).save(path)


def test_padchest_gives_its_test_split_in_english(prepare, tmp_path):
    findings = [{"sentence_en": "Left pleural effusion", "sentence_es": "Derrame."}, {"sentence_en": "Cardiomegaly."}]
    studies = [{"StudyID": 10**30 + n, "ImageID": f"{n}.png", "findings": findings} for n in range(2)]
    (tmp_path / "grounded_reports_20240819.json").write_text(json.dumps(studies))
    (tmp_path / "master_table.csv").write_text("ImageID,split\n0.png,test\n0.png,test\n1.png,train\n2.png,test\n")
    picture(tmp_path / "images/part 1/0.png")
    samples, skipped = prepare("padchest-gr", tmp_path, "--images", tmp_path / "images")
    assert [(each.split, each.report) for each in samples.values()] == [
        ("test", "Left pleural effusion. Cardiomegaly.")
    ]
    assert skipped == {"2.png": "the image has no grounded report"}

    for name in ("master_table.csv", "grounded_reports_20240819.json"):
        shutil.make_archive(tmp_path / name, "zip", tmp_path, name)
        (tmp_path / name).unlink()
    assert prepare("padchest-gr", tmp_path, "--images", tmp_path / "images") == (samples, skipped)


def test_openi_keeps_each_reports_frontal_images(prepare, tmp_path):
    picture(tmp_path / "png/CXR7_IM-1.png")
    picture(tmp_path / "png/CXR7_IM-2.png", turns=1)
    (tmp_path / "8.xml").write_text("<eCitation>")
    (tmp_path / "7.xml").write_text(
        '<eCitation><MedlineCitation><Article><Abstract><AbstractText Label="FINDINGS"/>'
        '<AbstractText Label="IMPRESSION">Left lung mass.</AbstractText></Abstract></Article></MedlineCitation>'
        "<MeSH><major>Mass/lung/left</major><automatic>other</automatic></MeSH>"
        '<parentImage id="CXR7_IM-1"/><parentImage id="CXR7_IM-2"/></eCitation>'
    )
    samples, skipped = prepare("openi", tmp_path)
    assert [(s.id, s.report, s.codes) for s in samples.values()] == [
        ("png/CXR7_IM-1.png", "Left lung mass.", ("Mass/lung/left",))
    ]
    assert "rotated" in skipped["CXR7_IM-2.png"] and "cannot be read" in skipped["8.xml"]

    (tmp_path / "list.csv").write_text("image,split\nCXR7_IM-2.jpg,val\n")
    samples, _ = prepare("openi", tmp_path, "--splits", tmp_path / "list.csv")
    assert [(each.id, each.split) for each in samples.values()] == [("png/CXR7_IM-2.png", "val")]


def test_a_hospitals_table_finds_images_by_accession_uid_or_name(prepare, tmp_path):
    (tmp_path / "export/deep").mkdir(parents=True)
    for name, turns, attributes in [
        ("frontal", 0, {"AccessionNumber": "00123"}),
        ("turned", 1, {"AccessionNumber": "00123"}),
        ("by uid", 0, {"StudyInstanceUID": "1.2.3"}),
        ("by name.dcm", 0, {}),
        ("one", 0, {"AccessionNumber": "77", "PatientID": "a"}),
        ("other", 0, {"AccessionNumber": "77", "PatientID": "b"}),
    ]:
        save(
            make_image(np.ascontiguousarray(np.rot90(chest(384), turns)), **attributes), tmp_path / "export/deep" / name
        )
    keys = ["123;;", ";1.2.3;", ";;By Name", "77;;", "1,23457E+11;;", "999;;"]
    rows = "".join(f"{key};HISTORY: Cough. FINDINGS: Clear lungs.\n" for key in keys)
    (tmp_path / "reports.csv").write_text(f"Accession No.;StudyInstanceUID;File name;Report\n{rows}")
    samples, skipped = prepare("table", tmp_path / "reports.csv", "--images", tmp_path / "export")
    assert list(samples) == ["deep/frontal", "deep/by uid", "deep/by name.dcm"]
    assert len({(each.split, each.report) for each in samples.values()}) == 1
    causes = {
        "deep/turned": "rotated",
        "77": "more than one patient",
        "1,23457E+11": "rounded",
        "999": "no DICOM image",
    }
    assert skipped.keys() == causes.keys() and all(causes[name] in skipped[name] for name in causes), skipped
