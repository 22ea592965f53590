import pytest

from radcarve.findings.calibration import Calibration, FindingCalibration
from radcarve.findings.tokens import calls_for_unit
from radcarve.safety.assessment import Call
from radcarve_training.data.supervision import build_units
from radcarve_training.findings.calls import composed, stated_calls
from radcarve_training.findings.text import supported_sentences
from tests.language.helper import VOCABULARY
from tests.safety.helper import ANGLES, LUNGS
from tests.safety.test_wording import ZONES

SITES = {"opacity": ZONES, "pleural effusion": ANGLES}
CALIBRATION = Calibration(sites=SITES, findings=dict.fromkeys(SITES, FindingCalibration(threshold=0.5)))


@pytest.mark.parametrize(
    ("statements", "learnt"),
    [
        (["No pleural effusion or pneumothorax.", "Calcified granuloma."], ["No pleural effusion."]),
        (["Specifically, no consolidation.", "No infiltrate."], ["No consolidation."]),
        (["The lungs are clear."], ["No consolidation."]),
        (["There is a small left pleural effusion."], ["There is a left pleural effusion."]),
        (["There is a subtle opacity at the right base."], ["There is an opacity at the right base."]),
        (["Patchy left basilar pneumonia.", "The right lung is clear."], ["Opacity in the left lower lung zone."]),
        (["Small bilateral effusions."], ["Bilateral effusions."]),
        (["No pneumothorax.", "Calcified granuloma."], ["No pneumothorax."]),
    ],
)
def test_training_text_claims_only_what_the_head_can_know(statements, learnt):
    unit_calls = calls_for_unit(frozenset(LUNGS), stated_calls(statements, CALIBRATION, VOCABULARY))
    assert list(supported_sentences(statements, frozenset(LUNGS), unit_calls, SITES, VOCABULARY)) == learnt


def test_a_call_takes_its_side_from_the_most_exact_statement():
    statements = ["Opacity at the left base.", "This may be atelectasis.", "No effusion."]
    assert stated_calls(statements, CALIBRATION, VOCABULARY) == (Call("opacity", "left", frozenset(ZONES[5:])),)


def test_composed_statements_plan_a_unit_where_the_finding_is():
    units = build_units(composed([Call("opacity", "left", frozenset(ZONES[3:4]))], VOCABULARY))
    assert [(set(unit.regions), unit.text) for unit in units] == [
        ({"left upper lung zone"}, "Opacity in the left upper lung zone."),
        (set(ANGLES), "No pleural effusion."),
        ({"cardiac silhouette"}, "Heart size is normal."),
    ]
