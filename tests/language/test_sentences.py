import pytest

from radcarve.language.sentences import split_sentences


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("A 1.5 cm nodule. No effusion", ["A 1.5 cm nodule.", "No effusion"]),
        ("1. Edema. 2) Left effusion.", ["Edema.", "Left effusion."]),
        ("Heart normal.Lungs clear. .", ["Heart normal.", "Lungs clear."]),
        ("Scar vs. atelectasis. Done.", ["Scar vs. atelectasis.", "Done."]),
        ("There is no\r\nleft effusion.", ["There is no left effusion."]),
        ("- No edema\n- Left effusion\n\nHeart: large", ["No edema", "Left effusion", "Heart: large"]),
        ("No edema\nLeft effusion\nCardiomegaly", ["No edema", "Left effusion", "Cardiomegaly"]),
        ("THERE IS NO\nLEFT EFFUSION.", ["THERE IS NO LEFT EFFUSION."]),
        ("NO EDEMA\nLEFT EFFUSION\nCARDIOMEGALY", ["NO EDEMA", "LEFT EFFUSION", "CARDIOMEGALY"]),
        ("Opacity in the right\nLower lobe.", ["Opacity in the right Lower lobe."]),
        ("clear lungs.no effusion.", ["clear lungs.", "no effusion."]),
        ("Rt. effusion. Scar on the lt. No edema.", ["Rt. effusion.", "Scar on the lt.", "No edema."]),
        ("Edema? No. Effusion? Left opacity ?pneumonia", ["Edema? No.", "Effusion?", "Left opacity ?pneumonia"]),
        ("Edema: No Effusion: Yes", ["Edema: No", "Effusion: Yes"]),
        ("No sign of:\n- edema\n- effusion\nScar.", ["No sign of: edema", "No sign of: effusion", "Scar."]),
        ("No edema\\.br\\Scar &amp; mass<br>Nodule <5 mm", ["No edema", "Scar & mass", "Nodule <5 mm"]),
        ("2.5 cm mass.", ["2.5 cm mass."]),
        (" \n", []),
    ],
)
def test_split(text, sentences):
    assert split_sentences(text) == sentences
