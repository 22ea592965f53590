import numpy as np
import pytest

from radcarve_training.evaluation import wording
from radcarve_training.evaluation.bootstrap import Bootstrap, f1, ratio, share


def test_each_resample_draws_as_many_images_as_there_are():
    weights = Bootstrap(7, seed=0).weights
    assert weights.shape == (10_000, 7)
    assert (weights.sum(axis=1) == 7).all()
    assert weights.mean(axis=0) == pytest.approx(np.ones(7), abs=0.04)


def test_the_interval_and_p_value_are_those_of_recomputing_the_metric_on_each_resample():
    rng = np.random.default_rng(1)
    truth, ours, theirs = rng.random((3, 30, 4)) < 0.4
    ours = np.where(rng.random((30, 4)) < 0.25, truth, ours)
    bootstrap = Bootstrap(30, seed=0, resamples=500)

    def plain(said, images):
        return 2 * (said & truth)[images].sum() / (said[images].sum() + truth[images].sum())

    def tally(said):
        return f1((said & truth).sum(axis=1), said.sum(axis=1), truth.sum(axis=1))

    row = bootstrap.row("F1", {"system": tally(ours), "other": tally(theirs)}, 30)
    resamples = [np.repeat(np.arange(30), weights) for weights in bootstrap.weights]
    draws = np.array([[plain(ours, images), plain(theirs, images)] for images in resamples])
    gains, gain = draws[:, 0] - draws[:, 1], plain(ours, slice(None)) - plain(theirs, slice(None))
    score, difference = row.scores["system"], row.differences["other"]
    assert [score.low, score.high] == pytest.approx(np.percentile(draws[:, 0], [2.5, 97.5]))
    assert [difference.low, difference.high] == pytest.approx(np.percentile(gains, [2.5, 97.5]))
    assert difference.value == pytest.approx(gain)
    assert difference.p == pytest.approx((1 + np.sum(np.abs(gains - gain) >= abs(gain))) / 501)


def test_pairing_finds_a_small_gain_on_images_that_vary_widely():
    base = np.arange(20.0)
    tallies = {"system": ratio(base + 0.1), "fixed": ratio(base), "other": ratio(base + 0.1)}
    row = Bootstrap(20, seed=0).row("mean", tallies, 20)
    assert row.differences["fixed"].low == pytest.approx(0.1)
    assert (row.differences["fixed"].p, row.differences["other"].p) == (1 / 10_001, 1)
    assert (wording.verdict(row, "fixed"), wording.verdict(row, "other")) == ("better", "unclear")
    assert wording.verdict(row.model_copy(update={"better": "lower"}), "fixed") == "worse"


def test_five_of_five_does_not_claim_certainty():
    estimate = Bootstrap(5, seed=0).estimate(share([1] * 5))
    assert (estimate.hits, estimate.total, estimate.high) == (5, 5, 1)
    assert estimate.low == pytest.approx(0.025 ** (1 / 5))


def test_a_share_of_nothing_has_no_value():
    row = Bootstrap(2, seed=0).row("side", {"system": share([0, 0], [0, 0]), "other": share([1, 0])}, 0)
    assert (row.scores["system"].value, row.scores["system"].total, row.differences["other"].value) == (None, 0, None)
