import pytest

from radcarve.language.editing import drop_denials, drop_findings
from tests.language.helper import VOCABULARY


@pytest.mark.parametrize(
    ("sentence", "left"),
    [
        ("No pleural effusion or pneumothorax.", "No pleural effusion."),
        ("No sign of pneumothorax, edema, or effusion.", "No sign of edema or effusion."),
        ("No effusions or pneumothorax is seen.", "No effusions are seen."),
        ("No pneumothorax.", ""),
        ("Left effusion without pneumothorax.", "Left effusion."),
        ("No pneumothorax, but a small left effusion.", "A small left effusion."),
        ("Right pneumothorax, no left pneumothorax.", "Right pneumothorax."),
        ("Large pneumothorax.", "Large pneumothorax."),
        ("The mediastinum and heart are normal.", "The heart is normal."),
        ("Normal heart, mediastinum and hila.", "Normal heart and hila."),
        ("The cardiomediastinal outline is normal.", "The cardiac outline is normal."),
        ("Cardiomegaly with a normal mediastinum.", "Cardiomegaly."),
    ],
)
def test_drop_denials(sentence, left):
    assert drop_denials(sentence, {"pneumothorax", "mediastinal widening"}, VOCABULARY) == left


@pytest.mark.parametrize(
    ("sentence", "left"),
    [
        ("Left basal opacity, likely atelectasis or scar.", "Left basal opacity, likely atelectasis."),
        ("Apical scar and mild cardiomegaly.", "Mild cardiomegaly."),
        ("Apical scar, otherwise clear lungs.", ""),
        ("Left basal scar or atelectasis.", ""),
        ("No scar.", "No scar."),
    ],
)
def test_drop_findings_never_changes_the_rest(sentence, left):
    assert drop_findings(sentence, {"scarring"}, VOCABULARY) == left
