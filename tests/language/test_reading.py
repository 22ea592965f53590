import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radcarve.language.editing import clean, drop_denials, drop_sides
from radcarve.language.reading import read
from tests.language.helper import VOCABULARY, said

LUNGS = {"right lung", "left lung"}

READINGS = [
    ("Left effusion, right lung clear.", "+left pleural effusion; -right opacity"),
    ("No change in the left effusion.", "+left pleural effusion"),
    ("The left effusion has not changed.", "+left pleural effusion"),
    ("Effusions, right greater than left.", "+both pleural effusion"),
    ("Right greater than left basal atelectasis.", "+both atelectasis"),
    ("Large right and small left effusions.", "+both pleural effusion"),
    ("Clips lie in the right upper quadrant.", "+surgical change"),
    ("A catheter ends in the right atrium.", "+support device"),
    ("The heart is not enlarged.", "-cardiomegaly"),
    ("Heart size is borderline.", "+cardiomegaly"),
    ("The heart is at the upper limit of normal.", "-cardiomegaly"),
    ("The heart is large and the lungs are clear.", "+cardiomegaly; -opacity"),
    (
        "The heart is normal but the aorta is tortuous and calcified.",
        "-cardiomegaly; +aortic tortuosity; +aortic calcification",
    ),
    ("Enlarged lymph nodes lie near the heart.", "+adenopathy"),
    ("Large left hilar mass.", "+left mass"),
    ("Moderate pericardial effusion.", "+pericardial effusion"),
    ("The right effusion has resolved.", "-right pleural effusion"),
    ("The right effusion has partially resolved.", "+right pleural effusion"),
    ("The chest tube was removed.", "-support device"),
    ("Bony structures look intact.", "-fracture"),
    ("No acute bony abnormality of note.", "-fracture"),
    ("No acute, displaced fracture.", "-fracture"),
    ("No edema, effusion, or pneumothorax.", "-edema; -pleural effusion; -pneumothorax"),
    ("No edema, large effusion or pneumothorax.", "-edema; -pleural effusion; -pneumothorax"),
    ("No pneumothorax, small left effusion.", "-pneumothorax; +left pleural effusion"),
    ("No pneumothorax, large effusion.", "-pneumothorax; +pleural effusion"),
    ("No pneumothorax, edema is present.", "-pneumothorax; +edema"),
    ("Heart normal allowing for low volumes.", "-cardiomegaly; +low lung volumes"),
    ("Opacity with sharp margins in the left lung.", "+left opacity"),
    ("No pneumothorax, cardiomegaly.", "-pneumothorax; +cardiomegaly"),
    ("No pneumothorax and there is edema.", "-pneumothorax; +edema"),
    ("No effusion, mild left basal atelectasis or scar.", "-pleural effusion; +left atelectasis; +left scarring"),
    ("No effusion but a right apical pneumothorax.", "-pleural effusion; +right pneumothorax"),
    ("No right effusion. ", "-right pleural effusion"),
    ("Left pneumothorax without effusion.", "+left pneumothorax; -pleural effusion"),
    ("Effusion or pneumothorax is not seen.", "-pleural effusion; -pneumothorax"),
    ("Cardiomegaly is present and effusion is absent.", "+cardiomegaly; -pleural effusion"),
    ("The lungs do not show consolidation or effusion.", "-consolidation; -pleural effusion"),
    ("The effusion is not large.", "+pleural effusion"),
    ("The lungs are not clear.", "+other abnormality"),
    ("Pneumonia cannot be excluded.", "?consolidation"),
    ("A small pneumothorax is not ruled out.", "?pneumothorax"),
    ("No opacity to suggest pneumonia.", "-opacity; -consolidation"),
    ("Left basal opacity, likely atelectasis.", "+left opacity; ?left atelectasis"),
    ("Scar or atelectasis at the right base.", "+right scarring; +right atelectasis"),
    ("Right effusion with adjacent atelectasis.", "+right pleural effusion; +right atelectasis"),
    ("Right effusion and left atelectasis.", "+right pleural effusion; +left atelectasis"),
    ("Effusion on the right and atelectasis on the left.", "+right pleural effusion; +left atelectasis"),
    ("Elevated right hemidiaphragm and effusions.", "+right elevated hemidiaphragm; +pleural effusion"),
    ("Cardiomegaly and left effusion.", "+cardiomegaly; +left pleural effusion"),
    ("Left effusion and pulmonary edema.", "+left pleural effusion; +edema"),
    ("Lingular scar, otherwise clear lungs.", "+left scarring; -opacity"),
    ("Retrocardiac atelectasis, otherwise clear lungs.", "+left atelectasis"),
    ("Scoliosis convex to the right.", "+scoliosis"),
    ("Subcutaneous emphysema.", "+subcutaneous emphysema"),
    ("Arthritis of the left knee.", ""),
    ("AIR-SPACE DISEASE IN THE RLL", "+right consolidation"),
]


@pytest.mark.parametrize(("sentence", "expected"), READINGS)
def test_findings_statuses_and_sides(sentence, expected):
    assert said(sentence) == set(filter(None, expected.split("; ")))


@pytest.mark.parametrize(
    ("sentence", "regions"),
    [
        ("no effusion", LUNGS | {"right costophrenic angle", "left costophrenic angle"}),
        ("no pneumothorax", LUNGS),
        ("left basilar atelectasis", {"left lung", "left lower lung zone"}),
        ("opacity in the right mid and lower lung", {"right lung", "right mid lung zone", "right lower lung zone"}),
        ("right upper and left lower lobe pneumonia", LUNGS | {"right upper lung zone", "left lower lung zone"}),
        ("spurs in the lower thoracic spine", {"spine"}),
        ("clips in the right upper quadrant", {"abdomen"}),
        ("left PICC ends in the mid SVC", {"left lung", "svc", "upper mediastinum", "mediastinum"}),
        ("raised right hemidiaphragm", {"right hemidiaphragm", "abdomen"}),
        ("nothing acute: no cardiopulmonary disease", LUNGS | {"cardiac silhouette"}),
        ("the patient is rotated to the left", set()),
    ],
)
def test_regions_come_with_their_parents(sentence, regions):
    assert read(sentence, VOCABULARY).regions == regions


def test_each_mention_has_its_own_pruned_regions():
    mentions = read("Right apical scar and a left effusion.", VOCABULARY).mentions
    assert [each.regions for each in mentions] == [{"right apical zone"}, {"left costophrenic angle"}]


WORDS = """no not left right and or , with but is are the effusion heart enlarged normal lungs clear stable XXXX likely
    pneumothorax mediastinum lower lobe since prior ( ) / 3 cm without seen of which otherwise § ~ . calcified"""


@settings(deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join) | st.text(max_size=30))
def test_any_text_can_be_read_and_edited(text):
    assert "§" not in clean(text, VOCABULARY)
    drop_sides(text, VOCABULARY)
    kept = drop_denials(text, {"pneumothorax", "mediastinal widening", "opacity"}, VOCABULARY)
    assert {each for each in said(text) if each[0] != "-"} == {each for each in said(kept) if each[0] != "-"}
