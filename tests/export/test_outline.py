import json

import pytest

from radcarve.export.lesions import overlap
from radcarve.export.not_assessed import NotAssessed
from radcarve.export.outline import Outline
from radcarve.export.pictures.marks import mark_lesions
from radcarve.export.text import plain_text
from radcarve.imaging.radiograph import Notice
from radcarve.report.record import Finding, ReportRecord
from tests.export.reports import make_report, with_lesions


def test_each_sentence_is_shown_with_its_own_regions(radiograph):
    passages = Outline.of(make_report(radiograph, **with_lesions(radiograph))).passages
    assert [(passage.text, list(passage.boxes), passage.by_rule) for passage in passages] == [
        ("Nodules in both lungs.", ["right lung", "left lung"], False),
        ("Possible left pneumothorax.", ["left lung"], True),
        ("The heart is enlarged.", ["cardiac silhouette"], False),
    ]


def test_a_report_of_the_first_release_is_shown_with_its_units(radiograph):
    stored = json.loads(make_report(radiograph).model_dump_json())
    del stored["findings"]
    for sentence in stored["sentences"]:
        del sentence["regions"]
    text = plain_text(ReportRecord.model_validate(stored))
    assert "3. There is a small right effusion.\n   [right lower lung zone, right costophrenic angle]" in text
    assert "Boxed" not in text


def test_the_terminal_lists_the_lesions_that_are_stated(radiograph):
    text = plain_text(make_report(radiograph, **with_lesions(radiograph)))
    assert "2. Possible left pneumothorax. (written by rule)\n   [left lung]" in text
    assert "image:\nA. Nodule or mass, both sides [2 boxes]\nB. Possible pneumothorax, left [1 box]\n\n" in text


def test_a_lesion_does_not_vouch_for_the_side_of_a_mirrored_image(radiograph):
    warnings = (Notice(code="orientation", message="Look."),)
    outline = Outline.of(make_report(radiograph, **with_lesions(radiograph), warnings=warnings))
    assert outline.lesion_line(outline.lesions[1]) == "B. Possible pneumothorax, left? (Left and right may be swapped)"


def test_tags_stay_in_the_picture_and_hide_no_other(radiograph):
    columns, rows = radiograph.info.columns, radiograph.info.rows
    boxes = [(0, 0, 60, 40), (columns - 50, rows - 40, columns, rows), (150, 150, 300, 280)]
    findings = [
        Finding(name=name, status="present", probability=1, side="both", boxes=[(x0, y0, x1 - n, y1 - n)])
        for n, name in enumerate(["edema", "nodule or mass", "pleural effusion"])
        for x0, y0, x1, y1 in boxes
    ]
    lesions = Outline.of(make_report(radiograph, findings=findings)).lesions
    tags = [mark.tag for mark in mark_lesions(lesions, radiograph.info, (900, 960))]
    assert len(tags) == 9
    assert all(x0 >= 0 and y0 >= 0 and x1 <= 900 and y1 <= 960 for x0, y0, x1, y1 in tags)
    assert not any(overlap(tag, other) for index, tag in enumerate(tags) for other in tags[:index])


def test_every_lesion_has_a_label_of_its_own_and_none_is_a_side_marker(radiograph):
    findings = [Finding(name=f"finding {n}", status="present", probability=1, boxes=[(0, 0, 9, 9)]) for n in range(50)]
    labels = {lesion.label for lesion in Outline.of(make_report(radiograph, findings=findings)).lesions}
    assert len(labels) == 50 and not labels & {"L", "R"}


@pytest.mark.parametrize(
    ("names", "leading"),
    [
        ("a b fracture c d pneumothorax", "pneumothorax fracture"),
        ("a b fracture c", "fracture a b c"),
        ("a b c d e f g", "a b c"),
    ],
)
def test_urgent_findings_lead_and_none_is_lost(names, leading):
    listed = NotAssessed.of(names.split())
    assert listed.leading == tuple(leading.split())
    assert all(f" {name}," in listed.text or f" {name}." in listed.text for name in names.split())
    assert sorted(listed.leading + listed.others) == sorted(names.split())
