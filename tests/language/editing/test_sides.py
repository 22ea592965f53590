import pytest

from radcarve.language.editing import drop_sides, mirror
from tests.language.helper import VOCABULARY


@pytest.mark.parametrize(
    ("sentence", "unsided"),
    [
        ("Left basilar opacity.", "Basilar opacity."),
        ("A scar in the right lung base.", "A scar in the lung base."),
        ("There is a right-sided effusion.", "There is an effusion."),
        ("Small effusion on the left.", "Small effusion."),
        ("Bilateral effusions, right greater than left.", "Effusions."),
        ("Scar at the right base.", "Scar at the lung base."),
        ("Left base opacity.", "Basilar opacity."),
        ("Bibasilar atelectasis.", "Basilar atelectasis."),
        ("Nodules in both lungs.", "Nodules in the lungs."),
        ("Scar in the lingula.", "Scar in the mid lung."),
        ("Right middle lobe pneumonia.", "Mid lung pneumonia."),
        ("Right and left effusions.", "Effusions."),
        ("Mild dextroscoliosis.", "Mild scoliosis."),
        ("Left PICC ends in the right atrium.", "PICC ends in the right atrium."),
    ],
)
def test_drop_sides(sentence, unsided):
    assert drop_sides(sentence, VOCABULARY) == unsided


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Left effusion, right lung clear.", "Right effusion, left lung clear."),
        ("Left PICC ends in the right atrium.", "Right PICC ends in the right atrium."),
        ("Scar in the lingula.", "Scar in the right middle lobe."),
        ("RLL opacity and levoscoliosis.", "LLL opacity and dextroscoliosis."),
        ("Upright film, bright cleft.", "Upright film, bright cleft."),
    ],
)
def test_mirror(first, second):
    assert (mirror(first), mirror(second)) == (second, first)


def test_mirror_moves_a_side_that_is_only_implied():
    assert mirror("Retrocardiac opacity.") == "Right basilar opacity."
