import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radcarve.anatomy.regions import side_of
from radcarve.imaging.visibility import Visibility
from radcarve.language.reading import overlap, read
from radcarve.safety.assessment import Assessment, Call
from radcarve.safety.ledger import covers
from tests.language.helper import VOCABULARY
from tests.safety.helper import ANGLES, HEART, LUNGS, assembled, flagged, rules, texts

DENIABLE = frozenset({"cardiomegaly", "pleural effusion", "opacity"})
CARDIOMEGALY = Call("cardiomegaly", None, frozenset(HEART))
LEFT_BASE = ("left lower lung zone",)
BASES = frozenset({*ANGLES, "right lower lung zone", *LEFT_BASE})


def evidence(*calls, review=(), ruled_out=DENIABLE):
    return Assessment(calls, frozenset(review), frozenset(ruled_out) - {call.finding for call in calls}, has_head=True)


def effusion(side):
    return Call("pleural effusion", side, frozenset({"right": ANGLES[:1], "left": ANGLES[1:]}.get(side, ANGLES)))


def opacity(side, possible=False):
    return Call("opacity", side, frozenset({"right": LUNGS[:1], "left": LEFT_BASE}.get(side, LUNGS)), possible)


def test_denials_of_what_is_ruled_out_stand():
    written = ["No consolidation.", "No pleural effusion."]
    assembly = assembled((LUNGS, " ".join(written)), assessment=evidence())
    assert (texts(assembly), rules(assembly), flagged(assembly)) == (written, [], set())


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("No focal opacity.", ["No consolidation."]),
        ("The lungs are clear.", ["No consolidation."]),
        ("No acute cardiopulmonary abnormality.", ["No consolidation."]),
        ("The cardiac silhouette is normal in size and contour.", ["Heart size is normal."]),
        ("The cardiomediastinal silhouette is normal.", ["Heart size is normal."]),
        ("The pleural spaces are clear.", ["No pleural effusion."]),
        ("There is no effusion or infiltrate.", ["No pleural effusion.", "No consolidation."]),
    ],
)
def test_a_denial_claims_no_more_than_was_ruled_out(text, plain):
    assembly = assembled(((*LUNGS, *HEART, "upper mediastinum"), text), assessment=evidence())
    assert (texts(assembly), [each.text for each in assembly.withheld]) == (plain, [text])
    assert all("upper mediastinum" not in each.regions for each in assembly.sentences)


def test_no_opacity_is_denied_beside_a_nodule():
    nodule = Call("nodule or mass", "left", frozenset(LUNGS[1:]))
    assembly = assembled((LUNGS, "No focal opacity."), assessment=evidence(nodule))
    assert texts(assembly) == ["Nodule or mass in the left lung."]


@pytest.mark.parametrize(("possible", "left"), [(True, ["Heart size is normal."]), (False, [])])
def test_the_heart_is_not_called_normal_beside_a_definite_opacity(possible, left):
    assert (
        texts(assembled((HEART, "Heart size is normal."), assessment=evidence(opacity("left", possible))))[1:] == left
    )


@pytest.mark.parametrize(
    ("calls", "stated"),
    [
        ([CARDIOMEGALY], "Opacity in the left lung."),
        ([opacity(None, possible=True)], "Opacity in the left lung."),
        ([opacity("right")], "Opacities in both lungs."),
    ],
)
def test_a_white_lung_overrules_the_head(calls, stated):
    shows = Visibility(hidden=frozenset({"left lung", *HEART}), white_lung="left")
    assert texts(assembled((HEART, "Cardiomegaly."), assessment=evidence(*calls), shows=shows)) == [stated]


@pytest.mark.parametrize("text", ["The lungs are clear.", "No consolidation.", "No acute findings."])
def test_reassurance_over_review_regions_gives_way_to_a_review_sentence(text):
    assembly = assembled((LUNGS, text), (HEART, "Heart size is normal."), assessment=evidence(review=LUNGS))
    assert texts(assembly) == ["The lungs need review.", "Heart size is normal."]
    assert (assembly.sentences[0].rule, assembly.sentences[0].units) == ("needs-review", (1,))
    assert (rules(assembly), flagged(assembly)) == (["reassurance"], {1})


def test_two_zones_to_review_are_named_together():
    assembly = assembled(assessment=evidence(review=("left mid lung zone", *LEFT_BASE)))
    assert texts(assembly) == ["The left mid and lower lung zones need review."]


def test_only_the_contested_part_of_a_denial_goes():
    assembly = assembled((LUNGS, "No consolidation or pleural effusion."), assessment=evidence(opacity("right")))
    assert texts(assembly) == ["Opacity in the right lung.", "No pleural effusion."]


def test_what_is_not_ruled_out_is_not_denied():
    text = "No effusion or pneumothorax. The bones are intact. Soft tissues are normal. No consolidation."
    assembly = assembled((LUNGS, text), assessment=evidence(ruled_out={"pleural effusion"}))
    assert (texts(assembly), rules(assembly), flagged(assembly)) == (
        ["No pleural effusion."],
        ["region-mismatch"] * 2 + ["not-assessed"] * 2,
        set(),
    )


def test_a_call_that_no_unit_covers_gets_a_plain_sentence_and_a_unit():
    assembly = assembled((HEART, "The heart is normal."), assessment=evidence(effusion("left")))
    sentence, added = assembly.sentences[0], assembly.units[1]
    assert (sentence.text, sentence.rule, sentence.units) == ("Left pleural effusion.", "finding", (2,))
    assert (added.id, added.regions, added.text, sentence.regions) == (2, ANGLES[1:], "", ANGLES[1:])


def test_a_call_without_a_side_is_shown_with_both():
    assembly = assembled((LUNGS[:1], "Opacity."), assessment=evidence(opacity(None)))
    assert [(each.text, each.regions, each.rule) for each in assembly.sentences] == [
        ("Opacity, side undetermined.", LUNGS, "finding")
    ]


def test_a_finding_is_stated_once_with_the_unit_that_is_closest_to_it():
    first, second = "Opacity in the left lower lung zone.", "There is a left basilar opacity."
    assembly = assembled((LUNGS, first), (LEFT_BASE, second), assessment=evidence(opacity("left")))
    (sentence,) = assembly.sentences
    assert (sentence.text, sentence.units, sentence.regions, sentence.rule) == (second, (2,), LEFT_BASE, None)
    assert (rules(assembly), flagged(assembly)) == (["duplicate"], set())
    assert assembled((LUNGS, first), assessment=evidence(opacity("left"))).sentences[0].regions == ("left lung",)


@pytest.mark.parametrize(
    "text",
    [
        "Right basilar opacity.",
        "Bibasilar opacities.",
        "Basilar opacity.",
        "Opacity in the left upper lung zone.",
        "Left retrocardiac opacity.",
        "Patchy left basilar opacity.",
        "Small left basilar opacity.",
        "Left basilar pneumonia.",
        "Left basilar opacity, likely atelectasis.",
        "Possible opacity in the left lower lung zone.",
    ],
)
def test_a_sentence_that_says_more_or_less_than_the_call_gives_way_to_the_plain_one(text):
    assembly = assembled((LUNGS, text), assessment=evidence(opacity("left")))
    assert [(each.text, each.rule) for each in assembly.sentences] == [
        ("Opacity in the left lower lung zone.", "finding")
    ]
    assert (rules(assembly), flagged(assembly)) == (["inexact-finding"], {1})


def test_doubt_is_never_left_out():
    assembly = assembled((LUNGS, "Opacity in the right lung."), assessment=evidence(opacity("right", possible=True)))
    assert texts(assembly) == ["Possible opacity in the right lung."]


def test_a_finding_without_a_call_is_withheld_and_flagged():
    written = (HEART, "The heart is enlarged. Hiatal hernia."), (LUNGS, "Hampton blump.")
    assembly = assembled(*written, assessment=evidence(CARDIOMEGALY))
    assert (texts(assembly), flagged(assembly)) == (["The heart is enlarged."], {1, 2})
    assert rules(assembly) == ["uncalled-finding", "unverified"]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("No pleural effusion.", []),
        ("Low lung volumes.", []),
        ("The lungs are clear.", []),
        ("Left pleural effusion.", []),
        ("Right upper lobe mass.", ["Right upper lobe mass."]),
        ("Right pneumothorax.", ["Right pneumothorax."]),
    ],
)
def test_even_without_a_head_nothing_is_said_of_what_is_cut_off(text, left):
    assembly = assembled((LUNGS, text), shows=Visibility(outside=BASES))
    assert (texts(assembly), rules(assembly)) == (left, [] if left else ["outside-image"])


SIDES = st.sampled_from(["right", "left", "both", None])
CLAUSES = """the lungs are clear|the right lung is clear|left pleural effusion|bilateral pleural effusions
|no effusion or pneumothorax|no left effusion|the heart is normal|opacity in the right lung|left basilar opacity
|cardiomegaly|no acute cardiopulmonary disease|small left effusion|right basilar opacity|bibasilar atelectasis
|lingular scar|no consolidation|stable edema|the heart and mediastinum are normal|likely pneumonia"""
SENTENCES = st.builds(
    str.join,
    st.sampled_from([", ", " and ", " but ", ". "]),
    st.lists(st.sampled_from(CLAUSES.replace("\n", "").split("|")), min_size=1, max_size=3),
)
SETS = st.sampled_from([LUNGS, ANGLES, HEART, LUNGS[:1], LEFT_BASE])
CALLS = st.lists(SIDES.map(effusion) | SIDES.map(opacity) | st.just(CARDIOMEGALY), unique_by=lambda call: call.finding)


@settings(deadline=None, max_examples=400, derandomize=True)
@given(st.lists(st.tuples(SETS, SENTENCES), max_size=3), CALLS, st.just(()) | SETS)
def test_the_report_says_each_call_once_and_never_goes_against_the_evidence(written, calls, review):
    assessment = evidence(*calls, review=review)
    assembly, stated = assembled(*written, assessment=assessment), []
    units = {unit.id: frozenset(unit.regions) for unit in assembly.units}
    for sentence in assembly.sentences:
        assert sentence.regions and units[sentence.units[0]].issuperset(sentence.regions)
        if sentence.rule == "needs-review":
            assert covers(frozenset(sentence.regions), frozenset(review))
            continue
        reading = read(sentence.text, VOCABULARY)
        assert not any(claim.normal.intersection(LUNGS) for claim in reading.claims)
        for mention in reading.denials:
            assert VOCABULARY.family_of(mention.finding) in assessment.ruled_out
            assert not overlap(mention.regions, frozenset(review))
        for mention in reading.positives:
            stated.append(Call(mention.finding, mention.side, mention.regions))
            assert covers(frozenset(sentence.regions), mention.regions)
            if mention.side in ("right", "left"):
                assert {side_of(region) for region in sentence.regions} == {mention.side}
    assert stated == calls
