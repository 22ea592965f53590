"""How well a probability ranks the images with a finding above those without: metrics that are not sums."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from radcarve_training.evaluation.bootstrap import Array, Weights, divide

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Ranking:
    """The area under the ROC curve or, with `false_rate`, the curve's sensitivity at that rate."""

    scores: Array
    """(images,), like the masks. An image in neither mask is left out."""
    positive: Mask
    negative: Mask
    groups: tuple[Mask, ...] = ()
    """If given, an image is compared only with those of its own group."""
    false_rate: float | None = None

    @property
    def value(self) -> float:
        """The metric on the images as they are."""
        return float(self.over(np.ones((1, len(self.scores)), np.uint8))[0])

    def over(self, weights: Weights) -> Array:
        """The metric for each row of weights."""
        hits, totals = np.zeros((2, len(weights)))
        for positives, negatives, below, not_above in self._orders:
            own = weights[:, positives]
            passed = np.zeros((len(weights), len(negatives) + 1), np.int32)
            np.cumsum(weights[:, negatives], axis=1, out=passed[:, 1:])
            everyone = passed[:, -1:]
            if self.false_rate is None:
                # A tie counts as a half.
                hits += (own * (passed[:, below] + passed[:, not_above])).sum(axis=1) / 2
                totals += own.sum(axis=1) * everyone[:, 0]
            else:
                hits += (own * (everyone - passed[:, below] <= self.false_rate * everyone + 1e-9)).sum(axis=1)
                totals += own.sum(axis=1) * (everyone[:, 0] > 0)
        return divide(hits, totals)

    @cached_property
    def _orders(self) -> list[tuple[Indices, Indices, Indices, Indices]]:
        """For each group: its positives, its negatives by rising score, and where each positive falls among those."""
        orders = []
        for group in self.groups or (np.full(len(self.scores), True),):
            positives, negatives = np.flatnonzero(self.positive & group), np.flatnonzero(self.negative & group)
            negatives = negatives[np.argsort(self.scores[negatives])]
            theirs, ours = self.scores[negatives], self.scores[positives]
            orders.append((positives, negatives, theirs.searchsorted(ours, "left"), theirs.searchsorted(ours, "right")))
        return orders
