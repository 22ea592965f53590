import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radcarve.language.reading import overlap, read
from radcarve.reporting.assessment import Assessment, Call
from radcarve.reporting.review import covers
from tests.language.helper import VOCABULARY
from tests.reporting.helper import ANGLES, HEART, LUNGS, assembled, flagged, rules, texts

ASSESSED = frozenset({"cardiomegaly", "pleural effusion", "opacity", "scoliosis", "low lung volumes"})
CARDIOMEGALY = Call("cardiomegaly", None, frozenset(HEART))


def evidence(*calls, review=()):
    return Assessment(calls, frozenset(review), ASSESSED)


def effusion(side):
    regions = {"right": ANGLES[:1], "left": ANGLES[1:]}.get(side, ANGLES)
    return Call("pleural effusion", side, frozenset(regions))


def opacity(side):
    return Call("opacity", side, frozenset({"right": LUNGS[:1], "left": LUNGS[1:]}.get(side, LUNGS)))


def test_a_normal_report_on_a_normal_image_stands():
    written = ["The lungs are clear.", "No effusion.", "No acute cardiopulmonary abnormality."]
    assembly = assembled((LUNGS, " ".join(written)), assessment=evidence())
    assert (texts(assembly), rules(assembly), flagged(assembly)) == (written, [], set())


@pytest.mark.parametrize(
    "text", ["The lungs are clear.", "No consolidation.", "No acute cardiopulmonary abnormality.", "No acute findings."]
)
def test_reassurance_over_review_regions_gives_way_to_a_review_sentence(text):
    assembly = assembled((LUNGS, text), (HEART, "The heart is normal."), assessment=evidence(review=LUNGS))
    assert texts(assembly) == ["The heart is normal.", "The lungs need review."]
    assert (assembly.sentences[1].rule, assembly.sentences[1].units) == ("needs-review", (1,))
    assert (rules(assembly), flagged(assembly)) == (["reassurance"], {1})


def test_only_the_contested_part_of_a_sentence_goes():
    assembly = assembled((LUNGS + HEART, "The heart and lungs are normal."), assessment=evidence(CARDIOMEGALY))
    assert texts(assembly) == ["The lungs are normal.", "The cardiac silhouette needs review."]


def test_a_unit_is_added_for_regions_that_none_covers():
    assembly = assembled((HEART, "The heart is normal."), assessment=evidence(effusion("left")))
    assert texts(assembly)[1] == "The left costophrenic angle needs review."
    added = assembly.units[1]
    assert (added.id, added.regions, added.text, added.needs_review) == (2, ANGLES[1:], "", True)
    assert assembly.sentences[1].units == (2,)


def test_a_call_without_a_side_implies_none():
    assembly = assembled((LUNGS[:1], ""), assessment=evidence(opacity(None)))
    assert texts(assembly) == ["The lungs need review."]
    assert assembly.units[1].regions == LUNGS


def test_low_volumes_do_not_explain_a_lung_that_looks_abnormal():
    assessment = evidence(Call("low lung volumes", None, frozenset(LUNGS)), review=LUNGS)
    assert texts(assembled((LUNGS, "Low lung volumes."), assessment=assessment))[1:] == ["The lungs need review."]


def test_a_stated_call_needs_no_review_sentence():
    text = "Left basilar opacity, likely atelectasis."
    assert texts(assembled((LUNGS, text), assessment=evidence(opacity("left"), review=LUNGS[1:]))) == [text]


def test_what_is_not_assessed_is_not_denied():
    text = "No effusion or pneumothorax. The bones are intact. Soft tissues are normal."
    assembly = assembled((LUNGS, text), assessment=evidence())
    assert (texts(assembly), rules(assembly), flagged(assembly)) == (["No effusion."], ["not-assessed"] * 3, set())


def test_a_finding_without_a_call_is_withheld_and_flagged():
    assembly = assembled(
        (HEART, "Cardiomegaly and a hiatal hernia."), (LUNGS, "Hampton hump."), assessment=evidence(CARDIOMEGALY)
    )
    assert (texts(assembly), flagged(assembly)) == (["Cardiomegaly."], {1, 2})
    assert rules(assembly) == ["uncalled-finding", "unverified"]


@pytest.mark.parametrize(
    ("text", "side", "expected"),
    [
        ("Small left effusion.", "left", ["Small left effusion."]),
        ("Small left effusion.", None, ["Small effusion."]),
        ("Small left effusion.", "right", ["The right costophrenic angle needs review."]),
        ("Small left effusion.", "both", ["Small left effusion.", "The right costophrenic angle needs review."]),
        ("Small bilateral effusions.", "left", ["Small effusions."]),
        ("Small effusion.", "left", ["Small effusion."]),
        ("Left effusion, right lung clear.", None, ["Effusion."]),
    ],
)
def test_a_side_is_stated_only_with_support(text, side, expected):
    assert texts(assembled((ANGLES, text), assessment=evidence(effusion(side)))) == expected


def test_the_direction_of_a_scoliosis_goes_unsaid():
    assessment = evidence(Call("scoliosis", None, frozenset({"spine"})))
    assert texts(assembled((("spine",), "Mild levoscoliosis."), assessment=assessment)) == ["Mild scoliosis."]


SIDES = st.sampled_from(["right", "left", "both", None])
CLAUSES = """the lungs are clear|the right lung is clear
|no effusion or pneumothorax|no left effusion|the heart is normal
|cardiomegaly|no acute cardiopulmonary disease|small left effusion|right basilar opacity|bibasilar atelectasis
|lingular scar|no consolidation|stable edema|the heart and mediastinum are normal|likely pneumonia"""
SENTENCES = st.builds(
    str.join,
    st.sampled_from([", ", " and ", " but ", ". "]),
    st.lists(st.sampled_from(CLAUSES.replace("\n", "").split("|")), min_size=1, max_size=3),
)
SETS = st.sampled_from([LUNGS, ANGLES, HEART, LUNGS[:1], ("left lower lung zone",)])
CALLS = st.lists(SIDES.map(effusion) | SIDES.map(opacity) | st.just(CARDIOMEGALY), unique_by=lambda call: call.finding)


@settings(deadline=None, max_examples=400)
@given(st.lists(st.tuples(SETS, SENTENCES), max_size=3), CALLS, st.just(()) | SETS)
def test_the_report_never_goes_against_the_evidence(written, calls, review):
    assembly = assembled(*written, assessment=evidence(*calls, review=review))
    called = {call.finding: call for call in calls}
    readings = [read(each.text, VOCABULARY) for each in assembly.sentences if not each.rule]
    stated = set()
    for mention in (mention for reading in readings for mention in reading.mentions):
        family = VOCABULARY.family_of(mention.finding)
        if mention.status == "absent":
            assert family in ASSESSED
            assert not overlap(mention.regions, frozenset(review))
            assert family not in called or not overlap(mention.regions, called[family].regions)
        else:
            assert mention.side is None or called[family].side in (mention.side, "both")
            stated.add(called[family].finding)

    units = {unit.id: unit for unit in assembly.units}
    reviewed = [units[each.units[0]] for each in assembly.sentences if each.rule]
    assert all(unit.needs_review for unit in reviewed)
    regions = frozenset(region for unit in reviewed for region in unit.regions)
    for call in calls:
        assert call.finding in stated or covers(regions, call.regions)
    assert covers(regions.union(*(called[name].regions for name in stated)), frozenset(review))
