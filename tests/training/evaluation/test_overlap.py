import math

import pytest
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.meteor.meteor import Meteor

from radcarve.scoring.statistics import Tally
from radcarve_training.evaluation import overlap
from radcarve_training.evaluation.overlap import bleu_metric, meteor_metric, rouge_metric, tokens
from radcarve_training.evaluation.scorers import Scorers

PAIRS = [
    ("The lungs are clear.", "The lungs are clear."),
    ("Effusions are small ||| and the heart is large.", "The heart is big.\nThere is a small effusion."),
    ("", "No pneumothorax."),
    ("It seems to be due to a bent spine.", "It appears to be because of a curved spine, as before."),
]


def score(metric, pairs=PAIRS):
    return Tally(metric.statistics(pairs), metric.formula).value


def as_the_package_takes_them():
    return [{at: [" ".join(tokens(pair[side]))] for at, pair in enumerate(PAIRS)} for side in (1, 0)]


def test_by_hand():
    pair = [("The heart is big", "the heart is not enlarged")]
    assert score(bleu_metric(1), pair) == pytest.approx(3 / 4 * math.exp(1 - 5 / 4))
    assert score(rouge_metric(), pair) == pytest.approx(2.44 * 0.75 * 0.6 / (0.6 + 1.44 * 0.75))


def test_corpus_bleu_is_the_packages():
    expected, _ = Bleu(4).compute_score(*as_the_package_takes_them(), verbose=0)
    assert [score(bleu_metric(1)), score(bleu_metric(4))] == pytest.approx([expected[0], expected[3]])


def test_corpus_meteor_is_the_packages(program, monkeypatch):
    program("java")
    jar = Meteor()
    monkeypatch.setattr(overlap, "Meteor", lambda: jar)  # It takes ten seconds to start one.
    whole, each = jar.compute_score(*as_the_package_takes_them())
    metric = meteor_metric()
    assert score(metric) == pytest.approx(whole)
    assert [score(metric, [pair]) for pair in PAIRS] == pytest.approx(each)


def test_without_java_meteor_is_not_available(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert Scorers().text_metrics["METEOR"] == "it needs Java on the PATH"
