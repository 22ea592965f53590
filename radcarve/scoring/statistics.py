"""Figures with their intervals: the one rule for "too few", the bootstrap, and the one paired test.

A case is an image or a study, and a resample is a row of weights, one for each case. Most metrics are functions of sums
over cases, so all their resamples are one matrix product, and the metric is still recomputed from its parts each time.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import betaincinv

from radcarve.util.record import Record

FEWEST = 10
"""A figure that rests on fewer cases gets no interval and no test, and is shown as "too few". An AUC needs this many
of each kind."""
RESAMPLES = 10_000
LEVEL = 0.05
_CELLS = 1_000_000  # Weights that are held as floats at a time.
_ROUNDING = 1e-12

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Formula = Callable[[Array], Array]
"""(..., K) sums to (...) values, NaN where the metric is undefined."""
Weights = NDArray[np.uint8]
"""(resamples, cases): how often each case was drawn."""
Direction = Literal["higher", "lower"]
Standing = Literal["better", "worse", "undecided"]


class Estimate(Record):
    """A figure, or the difference between two, with its 95% interval."""

    value: float | None
    """None when there is nothing to count."""
    low: float | None = None
    high: float | None = None
    hits: int | None = None
    total: int | None = None
    """Where the value is a share, it is `hits` of `total`."""
    p: float | None = None
    """Where the value is a difference, the p-value against zero."""


def is_enough(*cases: int) -> bool:
    """Whether a figure may be shown that rests on this many cases of each kind."""
    return min(cases) >= FEWEST


def standing(difference: Estimate, better: Direction = "higher", comparisons: int = 1) -> Standing:
    """How the first of a paired difference's two systems stands, with Bonferroni's correction for `comparisons`."""
    low, high, p = difference.low, difference.high, difference.p
    if low is None or high is None or p is None or low <= 0 <= high or p * comparisons >= LEVEL:
        return "undecided"
    return "better" if (low > 0) == (better == "higher") else "worse"


@dataclass(frozen=True, eq=False)
class Tally:
    """A metric, as each case's statistics and the formula over their sums."""

    statistics: Array
    """(cases, K)"""
    formula: Formula
    is_share: bool = False

    @property
    def value(self) -> float:
        return float(self.formula(self.statistics.sum(axis=0)))

    @property
    def cases(self) -> int:
        """How many add anything to the sums."""
        return int(self.statistics.any(axis=1).sum())

    def over(self, weights: Weights) -> Array:
        """The metric for each row of weights."""
        return self.formula(weights.astype(np.float64) @ self.statistics)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The area under the ROC curve or, with `false_rate`, the curve's sensitivity at that rate."""

    scores: Array
    """(cases,), like the masks. A case in neither mask is left out."""
    positive: Mask
    negative: Mask
    groups: tuple[Mask, ...] = ()
    """If given, a case is compared only with those of its own group."""
    false_rate: float | None = None

    @property
    def value(self) -> float:
        return float(self.over(np.ones((1, len(self.scores)), np.uint8))[0])

    @property
    def cases(self) -> int:
        """How many there are of the rarer kind."""
        return int(min(self.positive.sum(), self.negative.sum()))

    def over(self, weights: Weights) -> Array:
        """The metric for each row of weights."""
        hits, totals = np.zeros((2, len(weights)))
        by_case = weights.T.astype(np.float32, order="C")
        for sums in self._levels:
            # (levels, resamples) each, by rising score.
            positives, tied, between = np.split(sums @ by_case, 3)
            not_above = np.cumsum(between + tied, axis=0)
            everyone = not_above[-1].astype(np.float64)
            if self.false_rate is None:
                # A tie counts as a half.
                hits += (positives * (not_above - tied / 2)).sum(axis=0, dtype=np.float64)
                totals += positives.sum(axis=0) * everyone
            else:
                hits += (positives * (everyone - (not_above - tied) <= self.false_rate * everyone + 1e-9)).sum(axis=0)
                totals += positives.sum(axis=0) * (everyone > 0)
        return divide(hits, totals)

    @cached_property
    def _levels(self) -> list[csr_array]:
        """For each group, what sums its cases by level: a level is a positive's score, and the last is above them all.

        The rows are each level's positives, then the negatives that tie with each, then those just below each.
        """
        matrices = []
        for group in self.groups or (np.full(len(self.scores), True),):
            cases = np.flatnonzero((self.positive | self.negative) & group)
            scores, positive = self.scores[cases], self.positive[cases]
            levels = np.append(np.unique(scores[positive]), np.inf)
            level = levels.searchsorted(scores)
            rows = level + len(levels) * np.where(positive, 0, np.where(levels[level] == scores, 1, 2))
            shape = (3 * len(levels), len(self.scores))
            matrices.append(csr_array((np.ones(len(cases), np.float32), (rows, cases)), shape=shape))
        return matrices


Metric = Tally | Ranking
"""A figure that can be worked out again on any resample of the cases."""


def divide(top: Array, bottom: Array, otherwise: float = np.nan) -> Array:
    return np.divide(top, bottom, out=np.full(np.shape(top), otherwise), where=bottom != 0)


def quotient(sums: Array) -> Array:
    return divide(sums[..., 0], sums[..., 1])


def ratio(tops: ArrayLike, bottoms: ArrayLike = 1.0) -> Tally:
    """One sum over another. With no bottoms, the mean over cases."""
    return Tally(np.stack(np.broadcast_arrays(tops, bottoms), axis=1).astype(np.float64), quotient)


def share(hits: ArrayLike, totals: ArrayLike = 1) -> Tally:
    """A ratio of counts, which is shown with them."""
    return Tally(ratio(hits, totals).statistics, quotient, is_share=True)


def f1(hits: ArrayLike, predicted: ArrayLike, expected: ArrayLike) -> Tally:
    return ratio(2 * np.asarray(hits), np.add(predicted, expected, dtype=np.float64))


@cache
def proportion(hits: int, total: int) -> Estimate:
    """A share of independent cases with its Clopper-Pearson interval, or only its counts when they are too few."""
    if not is_enough(total):
        return Estimate(value=None, hits=hits, total=total)
    low = betaincinv(hits, total - hits + 1, LEVEL / 2) if hits else 0.0
    high = betaincinv(hits + 1, total - hits, 1 - LEVEL / 2) if hits < total else 1.0
    return Estimate(value=hits / total, low=low, high=high, hits=hits, total=total)


class Bootstrap:
    """One set of resamples, shared by every metric and system on the same cases so that differences are paired."""

    def __init__(self, cases: int, seed: int = 0, resamples: int = RESAMPLES) -> None:
        self._shape, self._seed = (resamples, cases), seed
        self._draws: WeakKeyDictionary[Metric, Array] = WeakKeyDictionary()

    @cached_property
    def weights(self) -> Weights:
        rng, cases = np.random.default_rng(self._seed), self._shape[1]
        # A case is drawn about once, and never anything like 255 times.
        weights = np.empty(self._shape, dtype=np.uint8)
        for row in weights:
            row[:] = np.bincount(rng.integers(max(cases, 1), size=cases), minlength=cases)
        return weights

    def estimate(self, metric: Metric) -> Estimate:
        """The metric's value, with an interval if it rests on enough cases."""
        value, fields = metric.value, {}
        if isinstance(metric, Tally) and metric.is_share:
            hits, total = (round(part) for part in metric.statistics.sum(axis=0).tolist())
            if is_enough(metric.cases) and hits in (0, total):
                return proportion(hits, total)
            fields = {"hits": hits, "total": total}
        if np.isnan(value):
            return Estimate(value=None, **fields)
        low, high = _interval(self._resample(metric)) if is_enough(metric.cases) else (value, value)
        # Every resample of a perfect score is perfect, and an interval of no width would claim certainty.
        return Estimate(value=value, **fields) if low == high else Estimate(value=value, low=low, high=high, **fields)

    def difference(self, first: Metric, second: Metric) -> Estimate:
        """The first minus the second, with the paired interval and test if both rest on enough cases."""
        if np.isnan(value := first.value - second.value):
            return Estimate(value=None)
        if not is_enough(first.cases, second.cases):
            return Estimate(value=value)
        draws = self._resample(first) - self._resample(second)
        draws = draws[~np.isnan(draws)]
        p = (1 + int(np.sum(np.abs(draws - value) >= abs(value) - _ROUNDING))) / (len(draws) + 1)
        if isinstance(first, Tally) and isinstance(second, Tally):
            # Resampling is too sure of itself where the two differ on a few cases. Were they alike, all of those would
            # favour the same one this often.
            differing = int((first.statistics != second.statistics).any(axis=1).sum())
            p = max(p, min(2.0 ** (1 - differing), 1.0))
        low, high = _interval(draws)
        return Estimate(value=value, low=low, high=high, p=p)

    def _resample(self, metric: Metric) -> Array:
        if metric not in self._draws:
            step = max(_CELLS // max(self._shape[1], 1), 1)
            parts = [metric.over(self.weights[at : at + step]) for at in range(0, len(self.weights), step)]
            self._draws[metric] = np.concatenate(parts)
        return self._draws[metric]


def _interval(draws: Array) -> list[float]:
    """The percentile interval, over the resamples in which the metric is defined."""
    return np.nanpercentile(draws, [50 * LEVEL, 100 - 50 * LEVEL]).tolist()
