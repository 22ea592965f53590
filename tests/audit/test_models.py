"""Other systems' tables, and several models on the same studies."""

import csv
import json
from collections import Counter

import numpy as np
import pytest
from openpyxl import Workbook
from sklearn.metrics import roc_auc_score

from radcarve.audit.results import JointAudit
from radcarve.cli import main
from radcarve.errors import RadCarveError
from radcarve.imaging.loader import load
from radcarve.language.vocabulary import load_vocabulary
from radcarve.report.findings_table import read_findings_table
from radcarve.results.summary import Entry, Summary
from tests.audit.sites import EFFUSION, ENLARGED, HEART, NORMAL, cells, read_audit, write_table
from tests.export.reports import MODEL, make_report
from tests.training.evaluation.trials import picture

OTHER = MODEL.model_copy(update={"name": "other", "sha256": "f" * 64})
WIDE = "image,Effusion,Pleural_Thickening\na.png,0.93,0.12\nb.png,0,0.5\n"


def read(path, content=None):
    if content:
        path.write_text(content)
    table = read_findings_table(path, load_vocabulary())
    return table, {image.row["image"]: table.findings(image, {}) for image in table.images}


@pytest.mark.parametrize(
    "content",
    [
        WIDE,
        "Results\n\nFile name;pleural effusion score;prob_pleural_thickening\na.png;0,93;12%\nb.png;0;5,0E-01\n",
        "image,finding,probability\na.png,Effusion,.93\na.png,pleural thickening,0.12\nb.png,Pleural_Thickening,0.5\n",
        None,
    ],
)
def test_every_form_of_a_findings_table_reads_alike(tmp_path, content):
    if content is None:
        book = Workbook()
        for row in (["SOP", "image", "Effusion", "Pleural Thickening"], [1, "a.png", 0.93, 0.12], [2, "b.png", 0, 0.5]):
            book.active.append(row)
        book.save(tmp_path / "t.xlsx")
    _, found = read(tmp_path / ("t.csv" if content else "t.xlsx"), content)
    assert {image: {name: each[1:3] for name, each in own.items()} for image, own in found.items()} == {
        "a.png": {EFFUSION: (0.93, "present"), "pleural thickening": (0.12, "undecided")},
        "b.png": {EFFUSION: (0, "undecided"), "pleural thickening": (0.5, "present")},
    }


def test_a_long_table_gives_sides_and_boxes_and_names_what_it_leaves_out(tmp_path):
    table, found = read(
        tmp_path / "t.csv",
        "image,finding,probability,side,x0,y0,x1,y1,ward\n"
        "a,nodule,0.9,L,60,8,90,30,ED\na,nodule,0.6,right,1,2,3,4\na,nodule,0.1,,5,6,7,8\n"
        "a,Gremlin,0.8\nb,No Finding\nc\n",
    )
    assert found["a"]["nodule"][1:] == (0.9, "present", "both", ((60, 8, 90, 30), (1, 2, 3, 4)))
    assert (found["b"]["nodule"].status, found["c"]["nodule"].probability) == ("undecided", 0)
    assert table.unread == ("Gremlin", "ward")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (WIDE + "c.png,93,0.1", "row 4: effusion is '93'; write a number from 0 to 1"),
        (WIDE + "c.png,0.1,high", "row 4: pleural_thickening is 'high'"),
        (WIDE + "c.png,-0.2,0", "row 4: effusion is '-0.2'"),
        (WIDE + ",0.1,0.1", "row 4: it has no image"),
        (WIDE + "a.png,0.1,0.1", "row 4: row 2 gives the same image other findings"),
        ("image,finding,probability\na,pneumothroax,0.9", r"row 2: 'pneumothroax' \(did you mean 'pneumothorax'\?\)"),
        ("image,finding,probability\na,edema,", "row 2: edema has no probability"),
        ("image,finding,side\na,edema,upper", "row 2: the side is 'upper'"),
        ("image,finding,x0,y0,x1,y1\na,mass,50,50,10,10", "row 2: the box is not x0, y0, x1, y1"),
        ("image,model,edema\na,one,0.1\nb,two,0.2", "row 3: its model differs from row 2's"),
        ("accession,edema\n1.23457E+15,0.1", "row 2: a spreadsheet has rounded the accession"),
        ("image,Efusion threshold\na,0.1", "holds no report and no finding.*'efusion threshold'"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, content, message):
    with pytest.raises(RadCarveError, match=message):
        read(tmp_path / "t.csv", content)


def test_two_models_are_compared_on_their_shared_studies_as_an_independent_count_has_it(site, capsys):
    rng = np.random.default_rng(0)
    truth = rng.random(120) < 0.4
    ours, theirs = ((lead * truth + (1 - lead) * rng.random(120)).round(3) for lead in (0.45, 0.15))
    for at in range(110):
        site.draft(f"A{at}", heart=("present" if ours[at] >= 0.5 else "absent", ours[at]), exam={"sex": "FM"[at % 2]})
    for at in range(120):
        site.sign(f"A{at}", ENLARGED if truth[at] else NORMAL)
    # Keyed by what only the queue knows, and without the first ten.
    rows = [{"SOP UID": f"2.25.{at + 1}", "Cardiomegaly": theirs[at], "Edema": 0.1} for at in range(10, 110)]
    audit = site.audit(sources=[write_table(site.folder / "vendor.csv", rows), site.queue])
    JointAudit.model_validate_json((site.output / "audit.json").read_bytes())

    truth, scores, f1 = truth[10:110], {"vendor": theirs[10:110], "queue": ours[10:110]}, {}
    for name, own in scores.items():
        counted = Counter(zip(own >= 0.5, truth, strict=True))
        tp, fp, fn, tn = (counted[said, has] for said in (True, False) for has in (True, False))
        found, f1[name] = audit["models"][name], 2 * tp / (2 * tp + fp + fn)
        assert cells(found["findings"][HEART]) == (tp, fp, fn, tn)
        assert [group["studies"] for group in found["groups"]["sex"].values()] == [50, 50]
    [pair] = audit["differences"]
    assert (audit["best"], pair["verdict"], pair["studies"], list(pair["findings"])) == ("queue", "worse", 100, [HEART])
    assert pair["overall"]["f1"]["value"] == pytest.approx(f1["vendor"] - f1["queue"])
    gain = pair["findings"][HEART]["auc"]
    assert gain["value"] == pytest.approx(
        roc_auc_score(truth, scores["vendor"]) - roc_auc_score(truth, scores["queue"])
    )
    assert gain["low"] < gain["value"] < gain["high"] < 0
    assert audit["models"]["queue"]["not_shared"] == sum(case["kind"] == "not shared" for case in audit["cases"]) == 10
    said = capsys.readouterr().out
    assert said.startswith("queue is better than vendor, on 100 shared studies.")
    assert "10 of 110 studies had no draft from another model" in said


def test_a_second_model_on_the_same_images_does_not_replace_the_first_but_a_successor_continues_it(site, capsys):
    for at in range(4):
        site.draft(f"A{at}", heart="present", image=f"1.{at}")
        site.draft(f"A{at}", heart="absent", image=f"1.{at}", model=OTHER)
        site.sign(f"A{at}", ENLARGED)
    models = site.audit()["models"]
    assert {name: cells(own["findings"][HEART]) for name, own in models.items()} == {
        f"{MODEL.name} {MODEL.version}": (4, 0, 0, 0),
        f"other {MODEL.version}": (0, 0, 4, 0),
    }
    assert capsys.readouterr().out.startswith("This audit cannot tell whether")
    site.add(5, NORMAL)
    site.add(5, NORMAL, model=OTHER)
    audit = site.audit()
    assert (audit["counts"]["compared"], len(audit["groups"]["model"])) == (14, 2)
    assert audit["notes"] == ["Left out: 4 earlier drafts of images that were drafted again."]


def test_one_model_under_another_finding_source_is_another_model(site):
    for model in (MODEL, MODEL.model_copy(update={"findings_from": OTHER})):
        site.draft("A", image="1.1", model=model)
    site.sign("A", NORMAL)
    own = f"{MODEL.name} {MODEL.version}"
    assert list(site.audit()["models"]) == [own, f"{own} with the findings of other {MODEL.version}"]
    assert OTHER.sha256 in (site.output / "audit.html").read_text()


def test_models_that_share_no_study_are_each_scored_on_their_own(site, capsys):
    site.add(2, ENLARGED, heart="present")
    site.sign("B", "Left effusion. Rib fracture.")
    site.sign("C", NORMAL)
    rows = [{"accession": "B", "report": "There is a right pleural effusion."}, {"accession": "C", "report": ""}]
    audit = site.audit(sources=[site.queue, write_table(site.folder / "writer.csv", rows)])
    assert (audit["differences"], audit["models"]["queue"]["counts"]["compared"]) == ([], 2)
    writer = audit["models"]["writer"]
    assert (writer["findings"][EFFUSION]["side"]["opposite"], cells(writer["findings"]["fracture"])) == (
        1,
        (0, 0, 1, 0),
    )
    assert writer["refusals"] == {"unusable text": 1}
    assert "cannot tell which model is better" in capsys.readouterr().out


def test_a_table_with_a_report_is_one_of_reports_whatever_else_it_has(site):
    site.add(1, ENLARGED, {"Score": "3", "Value": "x", "Label": "teaching"}, heart="present")
    assert cells(site.audit()["findings"][HEART]) == (1, 0, 0, 0)


def test_a_table_takes_its_dates_from_the_signed_reports(site):
    for at, day in enumerate(("2026-01-05 08:30:00", "20260112", "01/02/2026")):
        site.sign(f"A{at}", NORMAL, **{"Exam_Date": day})
    sources = [write_table(site.folder / "t.csv", [{"accession": f"A{at}", HEART: 0.3} for at in range(3)])]
    assert [week["start"] for week in site.audit(sources=sources)["weeks"]] == ["2026-01-05", "2026-01-12"]
    assert site.audit("--since", "2026-01-06", sources=sources)["counts"]["compared"] == 1


def test_two_patients_under_one_accession_in_a_findings_table_are_not_joined(site):
    for accession in "AB":
        site.sign(accession, NORMAL)
    rows = [
        {"accession": key, "patient id": who, HEART: p} for key, who, p in (("A", 1, 0.1), ("A", 2, 0.9), ("B", 3, 0.1))
    ]
    audit = site.audit(sources=[write_table(site.folder / "t.csv", rows)])
    assert cells(audit["findings"][HEART]) == (0, 0, 0, 1) and "several patients" in json.dumps(audit)


def test_a_site_file_sets_a_tables_thresholds(site):
    site.sign("A", "Left basilar opacity.")
    (file := site.folder / "site.yaml").write_text("thresholds: {opacity: 0.2}")
    sources = [write_table(site.folder / "t.csv", [{"accession": "A", "atelectasis": 0.3}])]
    found = [site.audit(*options, sources=sources)["findings"]["opacity"]["tp"] for options in ([], ["--site", file])]
    assert found == [0, 1]


FAMILIES = {
    "pneumothorax": {"Pneumothorax"},
    EFFUSION: {"Effusion"},
    "nodule or mass": {"Nodule", "Mass"},
    "opacity": {"Atelectasis", "Infiltration", "Pneumonia", "Consolidation"},
}


@pytest.mark.parametrize("second", ["mined", "starter"])
def test_a_radiologist_and_a_second_source_match_a_count_of_the_panels_published_labels(data, tmp_path, second):
    def rows(name):
        with (data / name).open() as file:
            return list(csv.DictReader(file))

    def families(labels):
        return {family for family, names in FAMILIES.items() if names.intersection(labels)}

    def answers(table):
        return {row["Image ID"]: families([name for name in row if row[name] == "YES"]) for row in table}

    val = {row["image"] for row in rows("nih/splits.csv") if row["split"] == "val"}
    panel = [row for row in rows("nih-readers/test_labels.csv") if row["Image ID"] in val]
    reader = [row for row in rows("nih-readers/test_individual_readers.csv") if row["Reader ID"] == "4343882583"]
    if second == "mined":
        source = data / "nih/Data_Entry_2017_v2020.csv"
        stated = {row["Image Index"]: families(row["Finding Labels"].split("|")) for row in rows(source)}
    else:
        source = tmp_path / "starter"
        films = [(data / "nih/images" / row["Image ID"]).with_suffix(".jpg") for row in panel[:12]]
        assert main(["report", *map(str, films), "-o", str(source), "--formats", "json"]) == 0
        stated = {}
        for entry in json.loads((source / "summary.json").read_bytes())["inputs"]:
            findings = json.loads((source / entry["outputs"]["json"]).read_bytes())["findings"]
            names = {each["name"] for each in findings if each["status"] in ("present", "possible")}
            stated[entry["source"].replace(".jpg", ".png")] = names
    tables = [write_table(tmp_path / "reader.csv", reader), source, "--reports", write_table(tmp_path / "p.csv", panel)]
    assert main(["audit", *map(str, tables), "-o", str(tmp_path / "out")]) == 0
    models = read_audit(tmp_path / "out")["models"]

    truth = {image: own for image, own in answers(panel).items() if image in stated}
    assert len(truth) == {"mined": 102, "starter": 12}[second]
    for audit, own in zip(models.values(), (answers(reader), stated), strict=True):
        for family in FAMILIES:
            counted = Counter((family in own[image], family in truth[image]) for image in truth)
            expected = tuple(counted[ours, theirs] for ours in (True, False) for theirs in (True, False))
            assert cells(audit["findings"][family]) == expected


@pytest.mark.parametrize(("header", "false_alarms"), [("Effusion", 0), ("Abnormal", 1), ("Support Devices", 1)])
def test_a_finding_that_the_labels_would_not_have_counted_is_no_false_alarm(tmp_path, header, false_alarms):
    (tmp_path / "model.csv").write_text("image,Effusion,Fracture,Support Devices\na.png,0,0,0.9\nb.png,0,0.9,0\n")
    (tmp_path / "labels.csv").write_text(f"image,Edema,{header}\na.png,0,0\nb.png,0,0\n")
    arguments = [tmp_path / "model.csv", "--reports", tmp_path / "labels.csv", "-o", tmp_path / "out"]
    assert main(["audit", *map(str, arguments)]) == 0
    assert cells(read_audit(tmp_path / "out")["abnormal"]) == (0, false_alarms, 0, 2 - false_alarms)


def test_the_starters_own_images_are_named(site, capsys):
    entries, starter = [], MODEL.model_copy(update={"name": "radcarve-starter"})
    for at, name in enumerate(("00000001_000.jpg", "1015_IM-0001-1001.dcm.png", "030.png")):
        report = make_report(load(picture(site.folder / name, seed=at)), model=starter)
        (path := site.queue / f"{at:020}/report.json").parent.mkdir(parents=True)
        path.write_text(report.model_dump_json())
        outputs = {"json": f"{at:020}/report.json"}
        entries.append(Entry(root=str(site.folder), source=name, status="reported", outputs=outputs))
        site.rows.append({"image": name, "report": NORMAL})
    Summary(complete=True, inputs=entries).write(site.queue)
    assert site.audit()["trained_on"] == 2
    assert "trained or calibrated on 2 of the 3 studies" in capsys.readouterr().out
