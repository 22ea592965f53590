import random

import pytest

from radcarve.findings.calibration import Calibration, FindingCalibration
from radcarve.language.reading import read
from radcarve.safety.assessment import Call
from radcarve.safety.wording import plain_sentence, says_exactly
from radcarve_training.findings.calls import random_call, stated_calls
from tests.language.helper import VOCABULARY
from tests.safety.helper import ANGLES, HEART, LUNGS

ZONES = tuple(f"{side} {zone} lung zone" for side in ("right", "left") for zone in ("upper", "mid", "lower"))


@pytest.mark.parametrize(
    ("finding", "side", "regions", "possible", "text"),
    [
        ("opacity", "right", ZONES[1:3], True, "Possible opacity in the right mid and lower lung zones."),
        ("opacity", "both", ZONES[2::3], False, "Opacities in both lower lung zones."),
        ("nodule or mass", "both", LUNGS, False, "Nodules or masses in both lungs."),
        ("pleural effusion", "both", ANGLES, False, "Bilateral pleural effusions."),
        ("pneumothorax", "left", LUNGS[1:], True, "Possible left pneumothorax."),
        ("edema", None, LUNGS, False, "Pulmonary edema."),
        ("cardiomegaly", None, HEART, False, "Cardiomegaly."),
    ],
)
def test_the_plain_sentence(finding, side, regions, possible, text):
    assert plain_sentence(Call(finding, side, frozenset(regions), possible)) == text


def test_every_call_is_read_back_from_its_sentence():
    names = ("pleural effusion", "pneumothorax", "edema", "cardiomegaly", "hyperinflation", "aortic tortuosity")
    sites = {"opacity": ZONES, "nodule or mass": ZONES} | {name: VOCABULARY.findings[name].regions for name in names}
    calibration = Calibration(sites=sites, findings=dict.fromkeys(sites, FindingCalibration(threshold=0.5)))
    rng = random.Random(0)
    for call in {random_call(calibration, VOCABULARY, rng) for _ in range(3000)}:
        text = plain_sentence(call)
        assert stated_calls([text], calibration, VOCABULARY) == (call,), text
        assert says_exactly(text, call, VOCABULARY) and len(read(text, VOCABULARY).mentions) == 1


def test_no_kind_of_surgery_is_invented():
    call = Call("surgical change", None, frozenset({"mediastinum"}))
    assert says_exactly("Postoperative changes are noted.", call, VOCABULARY)
    assert not says_exactly("There are sternotomy wires.", call, VOCABULARY)
