"""Matched units, and the rows that the binding and region-set protocols share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from radcarve.anatomy.regions import RegionSet
from radcarve_training.data.set_scores import HIT, match_sets
from radcarve_training.evaluation.bootstrap import f1, ratio, share
from radcarve_training.evaluation.results import Column, Row
from radcarve_training.evaluation.trial import Trial

NO_UNITS = "the predictions have no units"


@dataclass(frozen=True)
class Matching:
    """One image's."""

    predicted: Sequence[RegionSet]
    targets: Sequence[RegionSet]
    pairs: Sequence[tuple[int, int, float]]
    """A prediction's index, a target's index, and their set IoU."""

    @classmethod
    def by_jaccard(cls, predicted: Sequence[RegionSet], targets: Sequence[RegionSet]) -> "Matching":
        return cls(predicted, targets, match_sets(predicted, targets))

    @property
    def counts(self) -> tuple[int, int, int]:
        """Hits, predictions and targets."""
        return sum(overlap >= HIT for *_, overlap in self.pairs), len(self.predicted), len(self.targets)


Matchings = Mapping[Column, Sequence[Matching]]


def match_images(trial: Trial, predicted: Sequence[Sequence[RegionSet]]) -> list[Matching]:
    """An image without targets is left out, with its predictions."""
    return [
        Matching.by_jaccard(sets if targets else [], [target.regions for target in targets])
        for sets, targets in zip(predicted, trial.set_targets, strict=True)
    ]


def f1_row(
    trial: Trial,
    name: str,
    matchings: Matchings,
    count: Callable[[Matching], tuple[int, int, int]] = lambda matching: matching.counts,
    headline: str | None = None,
) -> Row:
    counts = {column: np.array([count(one) for one in each]).T for column, each in matchings.items()}
    tallies = {column: f1(*each) for column, each in counts.items()}
    return trial.row(name, tallies, counts["system"][2], counted="targets", headline=headline)


def overall_rows(trial: Trial, matchings: Matchings, iou: str, headline: str | None) -> Iterator[Row]:
    yield f1_row(trial, "F1@0.5", matchings, headline=headline)
    counts = {column: np.array([one.counts for one in each]).T for column, each in matchings.items()}
    targets = counts["system"][2]
    for name, bottom in (("Precision@0.5", 1), ("Recall@0.5", 2)):
        shares = {column: share(each[0], each[bottom]) for column, each in counts.items()}
        yield trial.row(name, shares, targets, counted="targets")
    yield _iou_row(trial, iou, matchings, lambda _: True)
    yield _iou_row(trial, f"{iou}, single-region targets", matchings, lambda regions: len(regions) == 1)
    yield _iou_row(trial, f"{iou}, multi-region targets", matchings, lambda regions: len(regions) > 1)
    ratios = {column: ratio(each[1], each[2]) for column, each in counts.items()}
    yield trial.row("Predicted units for each target", ratios, targets, counted="targets", better=None)


def _iou_row(trial: Trial, name: str, matchings: Matchings, keep: Callable[[RegionSet], bool]) -> Row:
    counts = [sum(map(keep, one.targets)) for one in matchings["system"]]
    tallies = {
        column: ratio([sum(iou for _, at, iou in one.pairs if keep(one.targets[at])) for one in each], counts)
        for column, each in matchings.items()
    }
    return trial.row(name, tallies, counts, counted="targets")
