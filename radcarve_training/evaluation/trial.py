"""A cohort with one system's predictions for it: what every protocol scores, and how it makes a row of a table.

A protocol gives an output for each image in each column (the system and its controls), and a *judge* that scores one
output against what is expected of that image. `Trial.share`, `mean` and `f1` do the rest.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from radcarve.anatomy.pruning import DIFFICULT, bank_of
from radcarve.anatomy.regions import REGIONS, RegionSet
from radcarve.language.vocabulary import Vocabulary
from radcarve.scoring.comparison import Findings
from radcarve.scoring.statistics import Bootstrap, Metric, Tally, f1, ratio, share
from radcarve.util.progress import track
from radcarve_training.data.supervision import Target
from radcarve_training.evaluation.cohort import Boxes, Cohort, as_fractions, size_of, well_localised
from radcarve_training.evaluation.controls import fixed_boxes, fixed_sets
from radcarve_training.evaluation.observer import ImageRequest, Observation, Observer
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.reference import Reference, findings_of
from radcarve_training.evaluation.results import Column, ScoreRow, ScoreTable
from radcarve_training.evaluation.scorers import Scorers

T = TypeVar("T")
Outputs = Mapping[Column, Sequence[T]]
"""Something for each frontal image, in each column."""
Counts = tuple[int, int, int]
"""How many things are right, stated and expected."""
NEEDS_MODEL = "it needs a model"


def judged(judge: Callable[..., T], outputs: Outputs[Any], *expected: Iterable[Any]) -> dict[Column, Sequence[T]]:
    """The judge's answer for each output, given also that image's item of each of `expected`."""
    return {column: list(map(judge, each, *expected)) for column, each in outputs.items()}


@dataclass(frozen=True, eq=False)
class Trial:
    """A cohort with one system's predictions, and what the protocols derive from the two."""

    cohort: Cohort
    predictions: Sequence[Prediction]
    """For the frontal images, in order."""
    lateral_predictions: Sequence[Prediction] = ()
    scorers: Scorers = field(default_factory=Scorers)
    seed: int = 0
    observer: Observer | None = None
    observations: Sequence[Observation] = ()
    """For the frontal images. Only a model has these and an observer."""

    @classmethod
    def of_model(cls, cohort: Cohort, observer: Observer, protocols: Collection[str], scorers: Scorers) -> Self:
        """Run the model on the cohort, asking it what these protocols need."""
        seen = observer.frontals(cohort, protocols)
        laterals = [observer.sample(each, ImageRequest()).prediction for each in track(cohort.laterals, "Laterals")]
        return cls(cohort, [each.prediction for each in seen], laterals, scorers, observer.seed, observer, seen)

    @classmethod
    def pooled(cls, trials: Sequence["Trial"]) -> Self:
        """Several corpora's frontal images as one."""
        cohort = replace(
            trials[0].cohort,
            name=" + ".join(trial.cohort.name for trial in trials),
            frontals=[sample for trial in trials for sample in trial.cohort.frontals],
            laterals=(),
            train=[sample for trial in trials for sample in trial.cohort.train],
        )
        return cls(cohort, [each for trial in trials for each in trial.predictions], seed=trials[0].seed)

    def with_controls(self, own: Sequence[T], fixed: T | None = None) -> dict[Column, Sequence[T]]:
        """The system's own outputs, each image's other patient's, and the one that ignores the image if it is given."""
        same: dict[Column, Sequence[T]] = {} if fixed is None else {"fixed": [fixed] * len(own)}
        return {"system": own, **same, "other": [own[donor] for donor in self.cohort.donors]}

    @property
    def vocabulary(self) -> Vocabulary:
        return self.cohort.vocabulary

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.cohort, coded=any(sample.codes is not None for sample in self.cohort.frontals))

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(len(self.predictions), self.seed)

    @cached_property
    def stated(self) -> list[Findings]:
        """The findings that each final text states."""
        return [findings_of(prediction, self.vocabulary) for prediction in self.predictions]

    @cached_property
    def assessed(self) -> frozenset[str] | None:
        """The findings that the system may state. None where it gives no list, and so may state any."""
        listed = {name for prediction in self.predictions for name in prediction.detectable}
        statuses = (item for prediction in self.predictions for item in prediction.statuses.items())
        decided = {name for name, status in statuses if status != "undecided"}
        has_list = listed or any(prediction.findings and prediction.statuses for prediction in self.predictions)
        return frozenset(map(self.vocabulary.family_of, listed | decided)) if has_list else None

    @cached_property
    def true_boxes(self) -> list[Boxes]:
        """As fractions, like `boxes`."""
        return [as_fractions(sample.boxes, size_of(sample)) if sample.boxes else {} for sample in self.cohort.frontals]

    @cached_property
    def boxes(self) -> Outputs[Boxes]:
        own = [
            as_fractions(prediction.boxes, prediction.size or size_of(sample)) if prediction.boxes else {}
            for sample, prediction in zip(self.cohort.frontals, self.predictions, strict=True)
        ]
        return self.with_controls(own, fixed_boxes(self.cohort.train))

    @cached_property
    def localised(self) -> Outputs[RegionSet]:
        """The regions that each output has in the right place, as far as the corpus can tell."""
        if "boxes" in self.cohort.contents:
            return judged(well_localised, self.boxes, self.true_boxes)
        own, everything = [frozenset(prediction.boxes) for prediction in self.predictions], frozenset(REGIONS)
        # A system that gives no boxes at all is not held to them.
        return self.with_controls(own if any(own) else [everything] * len(own), everything)

    @cached_property
    def set_targets(self) -> list[list[Target]]:
        """The targets of the set protocols. Where some images have all their boxes, the others get none."""
        complete = [len(sample.boxes) == len(REGIONS) for sample in self.cohort.frontals]
        everyone = not any(complete)
        return [each if kept or everyone else [] for each, kept in zip(self.cohort.targets, complete, strict=True)]

    @cached_property
    def fixed_sets(self) -> list[RegionSet]:
        return fixed_sets(self.cohort.training_targets)

    def type_of(self, regions: RegionSet) -> str:
        return bank_of(regions, self.observer.model.network.config.planner.difficult if self.observer else DIFFICULT)

    def mean(
        self,
        name: str,
        judge: Callable[..., Iterable[float]],
        outputs: Outputs[Any],
        *expected: Iterable[Any],
        tally: Callable[[ArrayLike, ArrayLike], Tally] = ratio,
        **fields: Any,
    ) -> ScoreRow:
        """The mean of all the values that the judge gives. It may give any number of them for an image."""
        values = judged(lambda *image: list(judge(*image)), outputs, *expected)
        tallies = {column: tally(list(map(sum, each)), list(map(len, each))) for column, each in values.items()}
        return self.row(name, tallies, sum(map(len, values["system"])), **fields)

    def share(self, name: str, judge: Callable[..., Iterable[bool]], *outputs: Any, **fields: Any) -> ScoreRow:
        """As `mean`, of answers that are yes or no."""
        return self.mean(name, judge, *outputs, tally=share, **fields)

    def f1(self, name: str, counts: Outputs[Counts], count: ArrayLike | None = None, **fields: Any) -> ScoreRow:
        """Pooled over the images. Without a `count`, it rests on the things that are expected."""
        tallies = {column: f1(*np.transpose(each)) for column, each in counts.items()}
        return self.row(name, tallies, [each[2] for each in counts["system"]] if count is None else count, **fields)

    def precision_recall(self, suffix: str, counts: Outputs[Counts], count: ArrayLike, **fields: Any) -> list[ScoreRow]:
        parts = {column: np.transpose(each) for column, each in counts.items()}
        return [
            self.row(
                name + suffix, {column: share(each[0], each[at]) for column, each in parts.items()}, count, **fields
            )
            for name, at in (("Precision", 1), ("Recall", 2))
        ]

    def row(self, name: str, metrics: Mapping[Column, Metric], count: ArrayLike, **fields: Any) -> ScoreRow:
        """With no training split, nothing was chosen for the fixed control, so it is not shown."""
        shown = {column: metric for column, metric in metrics.items() if column != "fixed" or self.cohort.train}
        return ScoreRow.of(self.bootstrap, name, shown, count, **fields)

    def table(self, id: str, title: str, rows: Iterable[ScoreRow] = (), *notes: str, **fields: Any) -> ScoreTable:
        notes = tuple(filter(None, notes))
        return ScoreTable(id=id, title=title, corpus=self.cohort.name, rows=tuple(rows), notes=notes, **fields)
