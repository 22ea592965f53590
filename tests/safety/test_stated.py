import pytest

from radcarve.export.codes import code_finding
from radcarve.report.stated import NOTHING_STATED, Finding, conclude
from tests.language.helper import VOCABULARY
from tests.safety.helper import ANGLES, HEART, LUNGS, assembled


def concluded(*written, scored=()):
    return conclude(assembled(*written).sentences, scored, VOCABULARY)


def test_each_sentence_names_what_it_states_and_denies():
    result = concluded((HEART, "Heart size is normal."), (LUNGS + ANGLES, "Possible left effusion. Right atelectasis."))
    assert [(each.part, each.findings, each.denies) for each in result.sentences] == [
        ("heart", (), ("cardiomegaly",)),
        ("pleura", ("pleural effusion",), ()),
        ("lungs", ("atelectasis",), ()),
    ]
    assert result.impression == "Right atelectasis. Possible left effusion."


@pytest.mark.parametrize(
    ("text", "status", "is_open"),
    [
        ("Possible left pleural effusion.", "possible", True),
        ("No left pleural effusion.", "undecided", True),
        ("Left pleural effusion. No right pleural effusion.", "present", False),
        ("Bilateral pleural effusions.", "present", False),
        ("No pleural effusion.", "absent", False),
    ],
)
def test_one_side_does_not_clear_the_other(text, status, is_open):
    result = concluded((ANGLES, text))
    assert ([each.status for each in result.findings], "pleural effusion" in result.not_assessed) == ([status], is_open)


def test_a_heads_finding_keeps_its_name_and_probability():
    scored = [Finding(name="opacity", status="undecided", probability=0.02)]
    assert concluded((LUNGS, "No consolidation."), scored=scored).findings == (
        Finding(name="opacity", status="absent", probability=0.02),
    )


def test_the_impression_leaves_out_only_denials():
    assert concluded((LUNGS, "No pneumothorax. The lungs are clear.")).impression == NOTHING_STATED
    assert concluded((LUNGS, "No pneumothorax. Hampton hump.")).impression == "Hampton hump."


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("Mediastinal mass.", "Lung"),
        ("Right hilar mass.", "Lung"),
        ("Left breast mass.", "Lung"),
        ("Fractured sternal wire.", "Fracture of bone"),
        ("Chest wall edema.", "Pulmonary edema"),
    ],
)
def test_what_lies_outside_the_lung_is_stated_and_not_coded_as_in_it(text, wrong):
    coded = [code_finding(each, False) for each in concluded((LUNGS, text)).findings if each.is_stated]
    assert coded and wrong not in [code.meaning for each in coded for code in (each.finding, each.site) if code]
