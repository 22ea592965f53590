import numpy as np
import pytest

from radcarve.scoring.statistics import Bootstrap, f1, ratio, share, standing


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

    resamples = [np.repeat(np.arange(30), weights) for weights in bootstrap.weights]
    draws = np.array([[plain(ours, images), plain(theirs, images)] for images in resamples])
    gains, gain = draws[:, 0] - draws[:, 1], plain(ours, slice(None)) - plain(theirs, slice(None))
    score, difference = bootstrap.estimate(tally(ours)), bootstrap.difference(tally(ours), tally(theirs))
    assert [score.low, score.high] == pytest.approx(np.percentile(draws[:, 0], [2.5, 97.5]))
    assert [difference.low, difference.high] == pytest.approx(np.percentile(gains, [2.5, 97.5]))
    assert difference.value == pytest.approx(gain)
    assert difference.p == pytest.approx((1 + np.sum(np.abs(gains - gain) >= abs(gain))) / 501)


def test_pairing_finds_a_small_gain_on_images_that_vary_widely():
    base, bootstrap = np.arange(20.0), Bootstrap(20)
    gain, none = (bootstrap.difference(ratio(base + 0.1), ratio(other)) for other in (base, base + 0.1))
    assert (gain.low, gain.p, none.p) == (pytest.approx(0.1), 1 / 10_001, 1)
    assert (standing(gain), standing(gain, "lower"), standing(none)) == ("better", "worse", "undecided")


@pytest.mark.parametrize(("wins", "expected"), [(4, "undecided"), (5, "undecided"), (6, "better")])
def test_a_few_wins_with_no_loss_are_judged_as_by_the_exact_sign_test(wins, expected):
    difference = Bootstrap(12).difference(share(np.arange(12) < wins), share(np.zeros(12)))
    assert (standing(difference), difference.p) == (expected, 2 / 2**wins)


def test_five_cases_get_no_interval_and_no_test():
    ours, theirs, bootstrap = ratio([0.5] * 5), ratio([0.0] * 5), Bootstrap(5)
    assert (bootstrap.estimate(ours).value, bootstrap.estimate(ours).low) == (0.5, None)
    assert standing(bootstrap.difference(ours, theirs)) == "undecided"


def test_a_perfect_score_does_not_claim_certainty():
    estimate = Bootstrap(10).estimate(share([1] * 10))
    assert (estimate.hits, estimate.total, estimate.high) == (10, 10, 1)
    assert estimate.low == pytest.approx(0.025 ** (1 / 10))
    assert Bootstrap(10).estimate(f1([1] * 10, 1, 1)).low is None


def test_a_share_of_nothing_has_no_value():
    nothing, bootstrap = share([0, 0], [0, 0]), Bootstrap(2)
    assert (bootstrap.estimate(nothing).value, bootstrap.estimate(nothing).total) == (None, 0)
    assert bootstrap.difference(nothing, share([1, 0])).value is None
