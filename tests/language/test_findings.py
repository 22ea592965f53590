"""What a whole report comes to, for each finding."""

import pytest

from radcarve.language.documents.findings import ReadFinding, read_findings
from radcarve.language.reading import read
from tests.language.cases import SET_ASIDE, stated
from tests.language.helper import VOCABULARY, said


def statuses(report, *names):
    families = read_findings(report, VOCABULARY).families
    return [families[name].status if name in families else None for name in names]


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("No interval change.", ["unknown"] * 4),
        ("No change in the lungs and pleura. No pneumothorax.", ["unknown", "unknown", "absent", None]),
        ("Stable heart size. Left effusion, unchanged.", [None, "present", None, "unknown"]),
        ("No new consolidation or effusion.", ["unknown", "unknown", None, None]),
        ("Lungs unchanged. No consolidation. No left effusion.", ["unknown", "unknown", "unknown", None]),
        ("Stable chest. The lungs are clear. Normal heart size.", ["absent", "unknown", "unknown", "absent"]),
        ("Left effusion. This is unchanged.", [None, "present", None, None]),
    ],
)
def test_what_is_only_unchanged_is_unknown(report, expected):
    assert statuses(report, "opacity", "pleural effusion", "pneumothorax", "cardiomegaly") == expected


def test_a_nodular_opacity_is_one_finding():
    assert statuses("Nodular opacity at the right apex.", "nodule or mass", "opacity") == ["present", "unknown"]
    assert statuses("Nodular opacity and a hazy opacity.", "nodule or mass", "opacity") == ["present", "present"]


def test_a_finding_cites_the_sentence_that_states_it():
    read = read_findings("The left lung is clear. Stable  R basal opacity.", VOCABULARY)
    assert read.families["opacity"] == ReadFinding("present", "right", "Stable R basal opacity.")


@pytest.mark.parametrize(
    ("sentence", "finding", "regions"),
    [
        ("Mediastinal mass.", "mediastinal mass", {"upper mediastinum"}),
        ("A large mass in the anterior mediastinum.", "mediastinal mass", {"upper mediastinum"}),
        ("Fractured sternal wire.", "broken device", {"mediastinum"}),
        ("The pacemaker lead is fractured.", "broken device", {"mediastinum"}),
        ("Left chest-wall edema.", "soft tissue abnormality", {"left lung"}),
        ("A mass in the right breast.", "soft tissue abnormality", {"right lung"}),
        ("Metastasis in the left clavicle.", "other abnormality", {"left clavicle"}),
        ("An opacity projects over the left kidney.", "other abnormality", {"abdomen"}),
        ("A nodule projects over the left breast.", "nodule", {"left lung"}),
        ("Soft tissue mass in the right upper lobe.", "mass", {"right upper lung zone", "spine", "right clavicle"}),
        ("Clavicle fracture with screws.", "fracture", {"right clavicle", "left clavicle"}),
    ],
)
def test_a_finding_is_named_for_the_part_that_has_it(sentence, finding, regions):
    mentions = read(sentence, VOCABULARY).positives
    own = [each for each in mentions if each.finding not in ("surgical change", "support device")]
    assert [(each.finding, each.regions) for each in own] == [(finding, regions)]


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        ("Kein Pneumothorax", {SET_ASIDE}),
        ("Pas de pneumothorax", {SET_ASIDE}),
        ("Geen pneumothorax.", {SET_ASIDE}),
        ("未见 pneumothorax", {SET_ASIDE}),
        ("Herz normal gross, Pneumothorax verneint, Zwerchfell glatt begrenzt, Sinus frei.", {SET_ASIDE}),
        ("Left pneumothorax was discussed with Dr. de Souza.", {"pneumothorax:left"}),
        ("Moderate joint effusion. No fracture.", {SET_ASIDE}),
        ("XR CHEST\nLeft effusion.\nXR RIGHT KNEE\nAn effusion and a fracture.", {"pleural effusion:left"}),
        ("EXAM: Chest\nCOMPARISON: CT abdomen\nFINDINGS: Edema.", {"edema"}),
        ("Healed pneumonia at the left base. Old left rib fractures.", {"fracture:left"}),
        ("The previous left effusion is smaller.", {"pleural effusion:left"}),
        ("Repair of a hiatal hernia.", {"surgical change"}),
        ("Heart size has increased.", {"cardiomegaly"}),
        ("An effusion is present with adjacent atelectasis.", {"pleural effusion", "atelectasis"}),
        ("The team was notified of the left mass.", {"mass:left"}),
        ("OBX|1|FT|R||{\\E\\rtf1 No edema\\E\\par Left effusion}||||||F", {"pleural effusion:left"}),
        ("OBX|1|TX|IND^Indication||Pneumonia OBX|2|TX|R||Edema||||||F OBX|3|TX|R||Mass||||||D", {"edema"}),
    ],
)
def test_only_what_is_said_of_this_chest_now_is_stated(report, expected):
    assert stated(read_findings(report, VOCABULARY)) == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("ASD closure device.", {"+support device"}),
        ("Patchy RLL ASD.", {"+right consolidation"}),
        ("ASD.", set()),
        ("Stent in the LAD.", {"+support device"}),
        ("Bulky mediastinal LAD.", {"+adenopathy"}),
        ("Trach is midline.", {"-mediastinal shift"}),
        ("ETT 3 cm above the carina, edema.", {"+support device", "+edema"}),
    ],
)
def test_a_short_form_with_two_meanings_needs_its_context(sentence, expected):
    assert said(sentence) == expected
