import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radcarve.anatomy.regions import side_of
from radcarve.imaging.visibility import Visibility
from radcarve.language.reading import conflict, read
from radcarve.language.sentences import split_sentences
from radcarve.safety.agreement import sides_named
from tests.language.helper import VOCABULARY
from tests.safety.helper import ANGLES, HEART, LUNGS, assembled, flagged, rules, texts


def test_a_comparison_is_stripped_and_the_original_kept():
    assembly = assembled((HEART, "Stable cardiomegaly. The mediastinum is unchanged."))
    assert texts(assembly) == ["Cardiomegaly."]
    assert [(each.text, each.unit, each.rule) for each in assembly.withheld] == [
        ("Stable cardiomegaly.", 1, "single-image"),
        ("The mediastinum is unchanged.", 1, "single-image"),
    ]
    assert not flagged(assembly)


def test_a_redacted_sentence_goes_and_its_finding_stays():
    assembly = assembled((LUNGS, "A mass near the ___."), (HEART, "The heart is ___."))
    assert (texts(assembly), rules(assembly), flagged(assembly)) == (["Mass."], ["redaction"] * 2, {1})
    assert [each.code for each in assembled((HEART, "The heart is ___.")).warnings] == ["empty-report"]


@pytest.mark.parametrize(
    ("written", "stated"),
    [
        ("Bilateral pleural effusions.", "Pleural effusions."),
        ("Small right pleural effusion.", "Small pleural effusion."),
        ("Right pleural effusion, with no pneumothorax.", "Pleural effusion."),
        ("Possible right pleural effusion.", "Possible pleural effusion."),
    ],
)
def test_a_finding_whose_side_is_in_doubt_is_stated_without_it_and_not_denied(written, stated):
    assembly = assembled((ANGLES[1:], written), (LUNGS, "No pleural effusion."), (HEART, "Heart size is normal."))
    assert texts(assembly) == [stated, "Heart size is normal."]
    assert {side_of(region) for region in assembly.sentences[0].regions} == {"right", "left"}
    assert (rules(assembly), flagged(assembly)) == (["side-mismatch", "reassurance"], {1, 2})


def test_a_denial_needs_a_region_on_its_side():
    assembly = assembled((ANGLES[:1], "No left effusion. No right effusion."))
    assert (texts(assembly), rules(assembly), flagged(assembly)) == (["No right effusion."], ["side-mismatch"], set())


def test_a_one_sided_sentence_is_shown_without_the_other_side():
    assembly = assembled((ANGLES + HEART, "Left effusion. No pneumothorax."))
    assert [each.regions for each in assembly.sentences] == [ANGLES[1:] + HEART, ANGLES + HEART]


def test_a_finding_outside_its_set_is_shown_where_it_says_and_a_denial_goes():
    assembly = assembled((ANGLES, "Opacity at the right apex. The heart is normal."))
    assert [(each.text, each.regions, each.units) for each in assembly.sentences] == [
        ("Opacity at the right apex.", ("right apical zone",), (2, 1))
    ]
    assert (rules(assembly), flagged(assembly)) == (["region-mismatch"] * 2, {1})


def test_a_sentence_is_shown_with_the_set_that_fits_it_best():
    text = "Left basilar atelectasis."
    assembly = assembled((HEART, text), (LUNGS, text), (("left lung",), text), (("left lower lung zone",), text))
    assert assembly.sentences[0].units == (4, 3, 2, 1)
    assert assembled((LUNGS + HEART, "Rotated film."), (HEART, "Rotated film.")).sentences[0].units == (2, 1)


@pytest.mark.parametrize(
    ("regions", "stated", "denial"),
    [
        (HEART, "Cardiomegaly.", "The heart is normal."),
        (HEART, "Cardiomegaly.", "No acute cardiopulmonary abnormality."),
        (HEART, "Pericardial effusion.", "The cardiac silhouette is normal in size and contour."),
        (LUNGS, "Left basilar atelectasis.", "The lungs are clear."),
        (LUNGS, "Right upper lobe nodule.", "No focal opacity."),
        (("upper mediastinum",), "Mediastinal mass.", "The mediastinum is normal in size and contour."),
    ],
)
def test_nothing_that_is_stated_is_denied_too(regions, stated, denial):
    assembly = assembled((regions, denial), (regions, stated), (LUNGS, "No edema."))
    assert (texts(assembly), flagged(assembly)) == ([stated, "No edema."], {1})


def test_nothing_is_denied_beside_a_withheld_finding():
    written = (ANGLES, "Left pleural effusion."), (HEART, "Heart size is normal.")
    assert texts(assembled(*written, shows=Visibility(outside=frozenset(ANGLES[1:])))) == []


@pytest.mark.parametrize("why", ["missing", "hidden"])
def test_nothing_is_denied_about_a_region_that_was_not_seen(why):
    written = (LUNGS, "No pleural effusion. The lungs are clear. No left pneumothorax."), (HEART, "Normal heart size.")
    assembly = assembled(*written, shows=Visibility(**{why: frozenset({ANGLES[0], "cavoatrial junction"})}))
    assert (texts(assembly), rules(assembly)) == (["No left pneumothorax.", "Normal heart size."], ["not-seen"] * 2)


@pytest.mark.parametrize("heart", ["Heart size is normal.", "Cardiomegaly."])
def test_a_white_lung_is_an_opacity_and_leaves_the_hearts_size_unknown(heart):
    shows = Visibility(hidden=frozenset({"left lung", "left lower lung zone", *HEART}), white_lung="left")
    assembly = assembled((LUNGS, "The lungs are clear."), (HEART, heart), shows=shows)
    assert [(each.text, each.regions) for each in assembly.sentences] == [("Opacity in the left lung.", LUNGS[1:])]


def test_a_heart_that_measures_large_is_not_called_normal():
    written = (HEART, "Heart size is normal."), (LUNGS, "No edema.")
    assert texts(assembled(*written, shows=Visibility(wide_heart=True))) == ["No edema."]


@pytest.mark.parametrize(
    ("written", "added"),
    [
        ("Large left pleural effusion.", "The left lung needs review."),
        ("Left lower lobe consolidation.", "The left lung needs review."),
        ("Large right pleural effusion.", "Opacity in the left lung."),
        ("Possible left pleural effusion.", "Opacity in the left lung."),
        ("Left lung nodule.", "Opacity in the left lung."),
    ],
)
def test_a_white_lung_that_the_generator_describes_is_marked_and_not_stated_twice(written, added):
    shows = Visibility(hidden=frozenset({"left lung", *HEART}), white_lung="left")
    assert texts(assembled((LUNGS, written), shows=shows)) == [added, written]


def test_a_white_base_needs_review_unless_a_finding_explains_it():
    shows = Visibility(hidden=frozenset({"right lower lung zone"}))
    assert texts(assembled((LUNGS, "No edema."), shows=shows)) == ["The right lower lung zone needs review."]
    assert texts(assembled((LUNGS, "Right effusion."), shows=shows)) == ["Right effusion."]


def test_what_a_site_never_states_is_neither_stated_nor_denied():
    written = (LUNGS, "Low lung volumes. Left basilar atelectasis. No consolidation or pneumothorax.")
    assembly = assembled(written, never_state=["low lung volumes", "opacity"])
    assert (texts(assembly), rules(assembly)) == (["No pneumothorax."], ["never-state"] * 3)


CLAUSES = """bilateral pleural effusions|small left effusion|no pleural effusion|the lungs are clear|cardiomegaly
|right upper lobe mass|no focal opacity|the heart is normal|lingular scar|left pneumothorax|no pneumothorax
|stable right basilar atelectasis|a nodule near the ___|no acute cardiopulmonary disease"""
SENTENCES = st.builds(
    str.join,
    st.sampled_from([", ", " and ", " but ", ". "]),
    st.lists(st.sampled_from(CLAUSES.replace("\n", "").split("|")), min_size=1, max_size=3),
)


@settings(deadline=None, max_examples=300, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([LUNGS, LUNGS[:1], ANGLES, ANGLES[1:], HEART]), SENTENCES), max_size=3))
def test_without_a_head_no_finding_is_lost_denied_or_shown_on_the_wrong_side(written):
    def stated(texts):
        return [each for text in texts for part in split_sentences(text) for each in read(part, VOCABULARY).positives]

    assembly = assembled(*written)
    final = stated(texts(assembly))
    assert {each.finding for each in final} >= {each.finding for each in stated(text for _, text in written)}
    for sentence in assembly.sentences:
        reading = read(sentence.text, VOCABULARY)
        assert not any(conflict(denial, each, VOCABULARY) for denial in reading.denials for each in final)
        assert sides_named(sentence.text, VOCABULARY) <= {side_of(region) for region in sentence.regions}


def test_what_is_no_contradiction():
    for first, second in [
        ("Left effusion.", "No right effusion."),
        ("Small effusion.", "No large effusion."),
        ("Atelectasis.", "No edema."),
        ("Atelectasis.", "The lungs are otherwise clear."),
    ]:
        assert texts(assembled((LUNGS, first), (LUNGS, second))) == [first, second]


def test_the_papers_assembly_can_be_reproduced():
    assembly = assembled((HEART, "Stable left effusion."), single_image=False, check_sides=False)
    assert texts(assembly) == ["Stable left effusion."]
