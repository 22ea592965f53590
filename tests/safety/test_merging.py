from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.safety import helper
from tests.safety.helper import LUNGS, flagged, rules, texts

assembled = partial(helper.assembled, check_sides=False)
HEART = helper.HEART


def all_alike(sentences):
    return np.ones((len(sentences), len(sentences)))


# Written as clinical near-misses, many in words that the vocabulary lacks.
DIFFERENT = [
    ("Small left pleural effusion.", "Small right pleural effusion."),
    ("Large right pneumothorax.", "No evidence of left pneumothorax."),
    ("Mild cardiomegaly.", "Severe cardiomegaly."),
    ("A 4 mm nodule.", "A 14 mm nodule."),
    ("A 4 mm nodule.", "A 4 cm nodule."),
    ("A nodule measures 1.5 cm.", "A nodule measures 5.1 cm."),
    ("Large right and small left effusions.", "Small right and large left effusions."),
    ("Effusions, right greater than left.", "Effusions, left greater than right."),
    ("Pneumonia.", "Possible pneumonia."),
    ("Tension pneumothorax.", "Pneumothorax."),
    ("Loculated effusion.", "Layering effusion."),
    ("Hemothorax.", "Pleural effusion."),
    ("No large effusion.", "No effusion."),
    ("Acute rib fracture.", "Healed rib fracture."),
    ("Acute rib fracture.", "Rib fracture."),
    ("Clavicle fracture.", "Humerus fracture."),
    ("Dextroscoliosis.", "Levoscoliosis."),
    ("Scoliosis convex to the right.", "Scoliosis convex to the left."),
    ("A pacemaker is present.", "A chest tube is present."),
    ("The tube ends above the carina.", "The tube ends below the carina."),
    ("The tube ends near the carina.", "The tube does not end near the carina."),
    ("Sternal wires are intact.", "Sternal wires are present."),
    ("Upper lobe scarring.", "Lower lobe scarring."),
    ("Spiculated mass.", "Smooth mass."),
    ("Westermark sign.", "No Westermark sign."),
    ("Hampton hump on the left.", "Hampton hump on the right."),
    ("Situs inversus.", "Situs solitus."),
    ("The gastric bubble is displaced.", "The gastric bubble is not displaced."),
    ("Left atrial enlargement.", "Right ventricular enlargement."),
    ("The heart is normal.", "The heart is at the upper limit of normal."),
    ("The right lung is clear.", "The left lung is clear."),
    ("Silicosis with a normal heart.", "Asbestosis with a normal heart."),
    ("No pneumothorax, silicosis.", "No pneumothorax."),
]

SAME = [
    ("The heart is normal in size.", "Heart size is within normal limits."),
    ("Mild cardiomegaly.", "The heart is mildly enlarged."),
    ("The lungs are clear.", "Lungs are clear bilaterally."),
    ("No pleural effusion or pneumothorax.", "There is no pneumothorax or effusion."),
    ("Left basilar atelectasis.", "There is atelectasis at the left lung base."),
    ("Small left effusion.", "There is a small left-sided pleural effusion."),
]


@pytest.mark.parametrize(("first", "second"), DIFFERENT)
def test_sentences_that_differ_are_both_kept(first, second):
    kept = texts(assembled((LUNGS, first), (LUNGS, second)))
    # A sentence may go only when the other repeats it word for word, and says more.
    assert kept == ([first] if first.startswith(second[:-1] + ",") and len(kept) == 1 else [first, second])


@pytest.mark.parametrize(("first", "second"), SAME)
def test_paraphrases_merge_into_the_longer(first, second):
    assembly = assembled((LUNGS, first), (LUNGS, second))
    assert texts(assembly) == [max(first, second, key=len)]
    assert set(assembly.sentences[0].units) == {1, 2}
    assert rules(assembly) == ["duplicate"]


def test_a_sentence_that_others_cover_between_them_goes():
    written = "The heart and lungs are normal. The heart and hila are normal. Lungs clear, no effusion or edema."
    assert texts(assembled((LUNGS, written))) == [
        "The heart and hila are normal.",
        "Lungs clear, no effusion or edema.",
    ]


def test_exact_duplicates_list_every_unit():
    assembly = assembled((LUNGS, "No edema."), (HEART, "no  EDEMA"))
    assert [(each.text, each.units) for each in assembly.sentences] == [("No edema.", (1, 2))]
    assert not assembly.withheld


def test_the_papers_rule_loses_a_side_and_says_so():
    assembly = assembled((LUNGS, "Left effusion."), (LUNGS, "Right effusion."), merge="paper", similarity=all_alike)
    assert (texts(assembly), rules(assembly), flagged(assembly)) == (["Right effusion."], ["similar"], {1})


@pytest.mark.parametrize(
    ("from_lungs", "stays"),
    [
        ("Large mass in the left upper lung zone.", False),
        ("Large mass in the right upper lung zone.", True),
        ("Large mass in the left lower lung zone.", True),
        ("Masses in both upper lung zones.", True),
        ("Consolidation in the left upper lung zone.", True),
        ("Large mass in the left upper lung zone, and a left pneumothorax.", True),
    ],
)
def test_the_closest_unit_describes_a_lesion_and_no_other_is_lost(from_lungs, stays):
    written = (LUNGS, from_lungs), (("left upper lung zone",), closest := "Small mass in the left upper lung zone.")
    assembly = assembled(*written, merge="closest")
    assert texts(assembly) == [from_lungs] * stays + [closest]
    assert (rules(assembly), flagged(assembly)) == (([], set()) if stays else (["closer-unit"], {1}))
    assert texts(assembled(*written)) == [from_lungs, closest]


@pytest.mark.parametrize(("device", "count"), [("Long catheter", 1), ("Pacemaker lead", 2)])
def test_the_closest_unit_describes_only_its_own_kind_of_device(device, count):
    written = [(("upper mediastinum",), f"{device} in the superior vena cava."), (("svc",), "Catheter in the svc.")]
    assert len(texts(assembled(*written, merge="closest"))) == count


# Each sentence is built from its meaning, so the check does not rest on our reading of it.
MEANINGS = st.tuples(
    st.booleans(),
    st.sampled_from(["", "small", "large", "3 cm"]),
    st.sampled_from(["", "left", "right"]),
    st.sampled_from(["effusion", "pneumothorax", "atelectasis", "nodule", "hamartoma", "sequestration"]),
)
FRAMES = {True: ["{}", "there is {}", "{} is seen"], False: ["no {}", "there is no {}", "no evidence of {}"]}


@settings(deadline=None, max_examples=300)
@given(st.lists(st.tuples(MEANINGS, st.integers(0, 2)), max_size=8))
def test_no_meaning_is_ever_lost(choices):
    meaning_of = {}
    for meaning, frame in choices:
        present, *words = meaning
        meaning_of[FRAMES[present][frame].format(" ".join(filter(None, words))).capitalize() + "."] = meaning
    assembly = assembled(*((LUNGS, text) for text in meaning_of))
    contradicted = {meaning_of[each.text] for each in assembly.withheld if each.rule == "reassurance"}
    assert {meaning_of[text] for text in texts(assembly)} | contradicted == set(meaning_of.values())
    assert not any(present for present, *_ in contradicted)
    assert {*texts(assembly), *(each.text for each in assembly.withheld)} == meaning_of.keys()
