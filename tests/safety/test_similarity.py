import numpy as np
import pytest

from radcarve.errors import ModelError
from radcarve.safety.similarity import BertScore
from tests.safety.helper import LUNGS, assembled, texts

LEFT, RIGHT = (f"There is a small {side} pleural effusion." for side in ("left", "right"))
STATED, DENIED = "There is a large right pneumothorax.", "There is no evidence of left pneumothorax."


@pytest.fixture(scope="module")
def score():
    return BertScore()


def test_opposite_sentences_score_above_the_papers_threshold(score):
    assert score([LEFT, RIGHT, STATED, DENIED])[[0, 2], [1, 3]] == pytest.approx([0.995, 0.914], abs=0.001)


def test_a_score_does_not_depend_on_the_batch(score):
    matrix = score([LEFT, RIGHT, "Edema.", ""])
    assert np.diag(matrix) == pytest.approx([1, 1, 1, 0], abs=1e-5)
    assert matrix == pytest.approx(matrix.T, abs=1e-5)
    assert score(["Edema.", LEFT])[0, 1] == pytest.approx(matrix[2, 0], abs=1e-5)


def test_the_papers_rule_loses_what_the_safe_one_keeps(score):
    written = (LUNGS, f"{LEFT} {RIGHT} {STATED} {DENIED}")
    assert texts(assembled(written, merge="paper", similarity=score)) == [RIGHT]
    assert texts(assembled(written)) == [LEFT, RIGHT, STATED, DENIED]


def test_a_missing_encoder_fails_only_when_used(tmp_path):
    lazy = BertScore(str(tmp_path))
    with pytest.raises(ModelError, match="for BERTScore"):
        lazy(["Edema."])
