"""The paired bootstrap over images.

A resample is a row of weights, one for each image. Most metrics are functions of sums over images, so all their
resamples are one matrix product, and the metric is still recomputed from its parts each time.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import beta

from radcarve_training.evaluation.results import Column, Estimate, Row

RESAMPLES = 10_000
_CELLS = 250_000  # Weights that are held as floats at a time.
_ROUNDING = 1e-12

Array = NDArray[np.float64]
Formula = Callable[[Array], Array]
"""(..., K) sums to (...) values, NaN where the metric is undefined."""
Weights = NDArray[np.uint8]
"""(resamples, images): how often each image was drawn."""


class Metric(Protocol):
    """A figure that can be worked out again on any resample of the images."""

    @property
    def value(self) -> float:
        """On the images as they are."""

    def over(self, weights: Weights) -> Array:
        """For each resample, NaN where it is undefined."""


@dataclass(frozen=True, eq=False)
class Tally:
    """A metric, as each image's statistics and the formula over their sums."""

    statistics: Array
    """(images, K)"""
    formula: Formula
    is_share: bool = False

    @property
    def value(self) -> float:
        return float(self.formula(self.statistics.sum(axis=0)))

    def over(self, weights: Weights) -> Array:
        """The metric for each row of weights."""
        return self.formula(weights.astype(np.float64) @ self.statistics)


def divide(top: Array, bottom: Array, otherwise: float = np.nan) -> Array:
    return np.divide(top, bottom, out=np.full(np.shape(top), otherwise), where=bottom != 0)


def quotient(sums: Array) -> Array:
    return divide(sums[..., 0], sums[..., 1])


def ratio(tops: ArrayLike, bottoms: ArrayLike = 1.0) -> Tally:
    """One sum over another. With no bottoms, the mean over images."""
    return Tally(np.stack(np.broadcast_arrays(tops, bottoms), axis=1).astype(np.float64), quotient)


def share(hits: ArrayLike, totals: ArrayLike = 1) -> Tally:
    """A ratio of counts, which is shown with them."""
    return Tally(ratio(hits, totals).statistics, quotient, is_share=True)


def f1(hits: ArrayLike, predicted: ArrayLike, expected: ArrayLike) -> Tally:
    return ratio(2 * np.asarray(hits), np.add(predicted, expected, dtype=np.float64))


class Bootstrap:
    """One set of resamples, shared by every metric and control on the same images so that differences are paired."""

    def __init__(self, images: int, seed: int, resamples: int = RESAMPLES) -> None:
        rng = np.random.default_rng(seed)
        # An image is drawn about once, and never anything like 255 times.
        self.weights = np.empty((resamples, images), dtype=np.uint8)
        for row in self.weights:
            row[:] = np.bincount(rng.integers(max(images, 1), size=images), minlength=images)

    def row(self, name: str, tallies: Mapping[Column, Metric], count: ArrayLike, **fields: Any) -> Row:
        """`count` is summed, and says how much the row rests on."""
        draws = {column: self._resample(tally) for column, tally in tallies.items()}
        return Row(
            name=name,
            count=int(np.sum(count)),
            scores={column: _estimate(tally, draws[column]) for column, tally in tallies.items()},
            differences={
                column: _difference(tallies["system"].value - tally.value, draws["system"] - draws[column])
                for column, tally in tallies.items()
                if column != "system"
            },
            **fields,
        )

    def estimate(self, tally: Metric) -> Estimate:
        return _estimate(tally, self._resample(tally))

    def difference(self, first: Tally, second: Tally) -> Estimate:
        return _difference(first.value - second.value, self._resample(first) - self._resample(second))

    def _resample(self, metric: Metric) -> Array:
        step = max(_CELLS // max(self.weights.shape[1], 1), 1)
        return np.concatenate([metric.over(self.weights[at : at + step]) for at in range(0, len(self.weights), step)])


def exact_share(hits: int, total: int) -> Estimate:
    """A share of independent cases, with its 95% Clopper-Pearson interval."""
    low = beta.ppf(0.025, hits, total - hits + 1) if hits else 0.0
    high = beta.ppf(0.975, hits + 1, total - hits) if hits < total else 1.0
    return Estimate(value=hits / total, low=low, high=high, hits=hits, total=total)


def _estimate(tally: Metric, draws: Array) -> Estimate:
    estimate = _interval(tally.value, draws)
    if not (isinstance(tally, Tally) and tally.is_share):
        return estimate
    hits, total = (round(part) for part in tally.statistics.sum(axis=0).tolist())
    if total and hits in (0, total):
        # Every resample of 5 in 5 is 100%, which would claim a certainty that five cases cannot give.
        return exact_share(hits, total)
    return estimate.model_copy(update={"hits": hits, "total": total})


def _difference(value: float, draws: Array) -> Estimate:
    if np.isnan(value):
        return Estimate(value=None)
    draws = draws[~np.isnan(draws)]
    extreme = int(np.sum(np.abs(draws - value) >= abs(value) - _ROUNDING))
    return _interval(value, draws).model_copy(update={"p": (1 + extreme) / (len(draws) + 1)})


def _interval(value: float, draws: Array) -> Estimate:
    """The 95% percentile interval, over the resamples in which the metric is defined."""
    if np.isnan(value):
        return Estimate(value=None)
    low, high = np.nanpercentile(draws, [2.5, 97.5]).tolist()
    return Estimate(value=value, low=low, high=high)
