import pytest

from radcarve.language.editing import clean
from tests.language.helper import VOCABULARY

CASES = [
    ("Stable cardiomegaly.", "Cardiomegaly."),
    ("Mediastinum is stable.", ""),
    ("The hila, heart and mediastinum are unchanged since the last study.", ""),
    ("Stable hilar contours, small left effusion.", "Small left effusion."),
    ("The hila are stable and normal.", "The hila are normal."),
    ("The heart is large but unchanged.", "The heart is large."),
    ("The lungs are stable without edema.", "No edema."),
    ("No change in the left effusion.", "Left effusion."),
    ("No significant change.", ""),
    ("The left effusion is unchanged.", "The left effusion is present."),
    ("The left effusion is larger than on the prior study.", "The left effusion is present."),
    ("Bilateral effusions have increased.", "Bilateral effusions are present."),
    ("Left effusion, decreased since yesterday.", "Left effusion."),
    ("Compared with the prior film, there is a new right pneumothorax.", "There is a right pneumothorax."),
    ("Interval development of an apical mass.", "An apical mass."),
    ("Heart enlarged, mediastinum unchanged.", "Heart enlarged."),
    ("Scar, left apex, unchanged.", "Scar, left apex."),
    ("Left PICC remains in place.", "Left PICC is in place."),
    ("Nodule, better seen with chest CT.", "Nodule."),
    ("No pneumothorax after removal of the left drain.", "No pneumothorax."),
    ("The left effusion is smaller and the right is larger.", "The left effusion is present and the right is present."),
    ("Worsening edema.", "Edema."),
    ("The right base remains clear.", "The right base is clear."),
    ("The right effusion has resolved.", ""),
    ("The right effusion has nearly resolved.", "The right effusion is present."),
    ("Interval removal of the drain and catheter, no pneumothorax.", "No pneumothorax."),
    ("No new opacity or effusion.", ""),
    ("Left effusion without new consolidation.", "Left effusion."),
    ("No worsening of the edema.", "Edema."),
    ("Small effusion, seen only on the lateral view.", "Small effusion."),
    ("Old left lateral rib fracture.", "Old left lateral rib fracture."),
    ("Right apical nodule, recommend CT.", "Right apical nodule."),
    ("Recommend CT to exclude a mass or nodule.", ""),
    ("Prior median sternotomy.", "Prior median sternotomy."),
    ("Increased interstitial markings.", "Increased interstitial markings."),
    ("2. mild edema 3.", "Mild edema."),
    ("Fracture of left rib 7.", "Fracture of left rib 7."),
    ("SEVERE COPD", "Severe COPD."),
    ("A mass in the left XXXX XXXX, XXXX.", "A mass in the left XXXX."),
    ("A mass near the ___.", "A mass near the XXXX."),
    ("Edema is unchanged since ___.", "Edema is present."),
]


@pytest.mark.parametrize(("sentence", "cleaned"), CASES)
def test_clean(sentence, cleaned):
    assert clean(sentence, VOCABULARY) == cleaned
    assert clean(cleaned, VOCABULARY) == cleaned
