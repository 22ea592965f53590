import pytest

from radcarve.language.editing import drop_sides
from tests.language.helper import VOCABULARY


@pytest.mark.parametrize(
    ("sentence", "unsided"),
    [
        ("Left basilar opacity.", "Basilar opacity."),
        ("A scar in the right lung base.", "A scar in the lung base."),
        ("There is a right-sided effusion.", "There is an effusion."),
        ("Small effusion on the left.", "Small effusion."),
        ("Bilateral effusions, right greater than left.", "Effusions."),
        ("Scar at the right base.", "Scar at the base."),
        ("Left base opacity.", "Base opacity."),
        ("Bibasilar atelectasis.", "Basilar atelectasis."),
        ("Nodules in both lungs.", "Nodules in the lungs."),
        ("Scar in the lingula.", "Scar in the mid lung zone."),
        ("Right middle lobe pneumonia.", "Mid lung zone pneumonia."),
        ("Right and left effusions.", "Effusions."),
        ("Left PICC ends in the right atrium.", "PICC ends in the right atrium."),
    ],
)
def test_drop_sides(sentence, unsided):
    assert drop_sides(sentence, VOCABULARY) == unsided
