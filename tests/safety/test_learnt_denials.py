"""A model with no finding head denies only what it was shown to detect."""

import pytest

from radcarve.safety.assessment import Assessment
from tests.safety.helper import ANGLES, LUNGS, assembled, rules, texts

EFFUSIONS = Assessment(ruled_out=frozenset({"pleural effusion"}))


@pytest.mark.parametrize(
    ("written", "left"),
    [
        ("No pleural effusion or pneumothorax.", ["No pleural effusion."]),
        ("The lungs are clear.", []),
        ("No acute cardiopulmonary abnormality.", []),
        ("The spine is normal.", []),
        ("Right lung mass, but no pneumothorax.", ["Right lung mass."]),
    ],
)
def test_every_other_reassurance_is_withheld(written, left):
    assembly = assembled(((*LUNGS, *ANGLES, "spine"), written), assessment=EFFUSIONS)
    assert texts(assembly) == left and set(rules(assembly)) <= {"not-assessed", "wording"} and rules(assembly)


def test_what_it_may_deny_is_not_denied_beside_its_own_statement():
    written = (LUNGS, "No pleural effusion."), (ANGLES[1:], "Small left pleural effusion.")
    assert texts(assembled(*written, assessment=EFFUSIONS)) == ["Small left pleural effusion."]
