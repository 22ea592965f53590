"""Audits of what a node and `radcarve report` really wrote."""

from collections import Counter
from datetime import date, timedelta

from openpyxl import Workbook

from radcarve.bundle.seen_images import SeenImages
from radcarve.cli import main
from radcarve.imaging.exam import Exam
from radcarve.node.config import read_config
from radcarve.node.service import Node
from radcarve.report.record import Finding, Sentence
from radcarve_training.data.dataset import image_id
from radcarve_training.data.sample import Sample
from tests.audit.sites import EFFUSION, HEART, cells, read_audit
from tests.export.reports import make_report
from tests.node.bench import InProcess
from tests.node.peers import PATIENT_ID, PATIENT_NAME, Site, chest, make_image, save
from tests.node.scripted import ScriptedAnalyst
from tests.tiny import tiny_bundle
from tests.training.evaluation.trials import picture

SIGNED = (
    ("FINDINGS: Heart size is normal. No effusion.\nIMPRESSION: Normal.", set()),
    ("FINDINGS: The heart is moderately enlarged. The lungs are clear.", {HEART}),
    ("INDICATION: Cardiomegaly.\nFINDINGS: Small left pleural effusion.", {EFFUSION}),
    ("Cardiomegaly with a right effusion. No pneumothorax.", {HEART, EFFUSION}),
    ("The previous effusion has resolved. The lungs are clear.", set()),
)
"""Each report, and what it means."""


class Dictated(ScriptedAnalyst):
    """States the findings that an image's StudyDescription lists."""

    def report(self, radiograph):
        super().report(radiograph)
        stated = [name for name in (HEART, EFFUSION) if name in radiograph.header.StudyDescription]
        findings = [
            Finding(name=name, status="present" if name in stated else "undecided", probability=0.5)
            for name in (HEART, EFFUSION)
        ]
        sentences = [Sentence(text=f"There is {name}.", units=(1,)) for name in stated or ["no pneumothorax"]]
        facts = {"exam": Exam.of(radiograph.header), "detectable": (HEART, EFFUSION)}
        return make_report(radiograph, findings=findings, sentences=sentences, **facts)

    def draft(self, roles, earlier):
        """The audit reads no picture or SR, which would take most of the time."""
        return super().draft({"json"}, earlier)


def audit(results, table, output):
    assert main(["audit", str(results), "--reports", str(table), "-o", str(output)]) == 0
    return read_audit(output)


def test_thirty_studies_in_shadow_mode_match_an_independent_count(tmp_path, monkeypatch):
    monkeypatch.setattr("radcarve.node.analysis.Child", InProcess)
    book, images, expected, wrong = Workbook(), [], Counter(), set()
    book.active.append(["Signed chest reports"])
    book.active.append(["Accession No.", "Report Text"])
    for at in range(30):
        (text, reported), view = SIGNED[at % 5], "AP" if at % 2 else "PA"
        stated = {name for name, every in ((HEART, 3), (EFFUSION, 4)) if at % every == 0}
        tags = {"AccessionNumber": f"{at + 1:06}", "ViewPosition": view, "StudyDescription": " ".join(stated)}
        images.append(make_image(chest(128), StudyDate=f"{date(2026, 1, 5) + timedelta(at // 2):%Y%m%d}", **tags))
        book.active.append([at + 1, text])
        for name in (HEART, EFFUSION):
            expected.update([(name, name in stated, name in reported), (name, view, name in stated - reported)])
        wrong |= {(tags["AccessionNumber"], name) for name in stated ^ reported}
    book.save(tmp_path / "signed.xlsx")
    study = {"StudyInstanceUID": images[0].StudyInstanceUID, "AccessionNumber": images[0].AccessionNumber}
    lateral = make_image(chest(128), ImageComments="lateral", **study)
    child = make_image(chest(128), PatientAge="007Y", AccessionNumber="CHILD", StudyDate="20260105")

    site = Site(tmp_path, shadow=True)
    with Node(read_config(site.path), Dictated):
        assert site.send(*images, lateral, child, images[0]) == [0] * 33
        site.drain()
        found = audit(site.queue, tmp_path / "signed.xlsx", tmp_path / "audit")

    for name in (HEART, EFFUSION):
        counted = tuple(expected[name, ours, theirs] for ours in (True, False) for theirs in (True, False))
        assert cells(found["findings"][name]) == counted and min(counted) > 0
        for view, group in found["groups"]["view"].items():
            assert group["findings"][name]["fp"] == expected[name, view, True]
    assert {(case["accession"], case["finding"]) for case in found["cases"]} == wrong | {("CHILD", "")}
    assert ([week["studies"] for week in found["weeks"]], found["refusals"]) == ([15, 14, 2], {"child": 1})
    kept = "".join(path.read_text() for path in site.queue.glob("records/*/*"))
    assert "000030" in kept and PATIENT_ID not in kept and PATIENT_NAME not in kept


def test_an_output_folder_is_audited_by_accession_or_file_name(tmp_path, capsys):
    (scans := tmp_path / "scans").mkdir()
    save(make_image(chest(128), AccessionNumber="ADULT"), scans / "a.dcm")
    save(make_image(chest(128), AccessionNumber="CHILD", PatientAge="007Y"), scans / "b.dcm")
    picture(scans / "deep/c.png")
    (scans / "notes.txt").write_text("no image")
    (table := tmp_path / "signed.csv").write_text(
        "accession,file,report\nADULT,,Cardiomegaly.\nCHILD,,Left pneumothorax.\n,scans\\deep\\C.jpg,No effusion.\n"
    )
    model = tiny_bundle(tmp_path / "tiny")
    report = ["report", str(scans), "-o", str(tmp_path / "out"), "--model", str(model)]
    for name in ("a.dcm", "deep/c.png"):
        SeenImages.add(model, [image_id(Sample(id=name, image=scans / name, split="train", patient=name))])
    main([*report, "--formats", "png"])
    assert main(["audit", str(tmp_path / "out"), "--reports", str(table), "-o", str(tmp_path / "audit")]) == 2
    assert "again with --formats json" in capsys.readouterr().err

    main([*report, "--formats", "json"])
    (scans / "b.dcm").unlink()
    found = audit(tmp_path / "out", table, tmp_path / "audit")
    assert list(found["counts"].values()) == [3, 2, 1, 0, 0, 0]
    refused = found["cases"][-1]
    assert found["trained_on"] == 2 and list((tmp_path / "audit/pictures").iterdir())
    assert (tmp_path / "audit").stat().st_mode & 0o077 == 0
    assert (refused["accession"], refused["note"], refused["signed_sentence"]) == (
        "CHILD",
        "child",
        "Left pneumothorax.",
    )
