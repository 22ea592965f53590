"""A cohort with a system's predictions for it: what every protocol scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from numpy.typing import ArrayLike

from radcarve.anatomy.pruning import DIFFICULT, bank_of
from radcarve.anatomy.regions import REGIONS, RegionSet
from radcarve.scoring.comparison import Findings
from radcarve.scoring.statistics import Bootstrap, Metric
from radcarve_training.data.supervision import Target
from radcarve_training.evaluation.cohort import Boxes, Cohort, as_fractions, size_of, well_localised
from radcarve_training.evaluation.controls import fixed_boxes, fixed_sets
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.reference import findings_of
from radcarve_training.evaluation.results import Column, ScoreRow, ScoreTable


@dataclass(frozen=True, eq=False)
class Trial:
    """A cohort with one system's predictions, and what the protocols derive from the two."""

    cohort: Cohort
    predictions: Sequence[Prediction]
    """For the frontal images, in order."""
    lateral_predictions: Sequence[Prediction] = ()
    difficult: tuple[str, ...] = DIFFICULT
    seed: int = 0

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(len(self.predictions), self.seed)

    @cached_property
    def outputs(self) -> dict[Column, Sequence[Prediction]]:
        return {"system": self.predictions, "other": [self.predictions[donor] for donor in self.cohort.donors]}

    @cached_property
    def statements(self) -> dict[Column, Sequence[Findings]]:
        """The findings that each output's final text states."""
        own = [findings_of(prediction, self.cohort.vocabulary) for prediction in self.predictions]
        return {"system": own, "other": [own[donor] for donor in self.cohort.donors]}

    @cached_property
    def assessed(self) -> frozenset[str] | None:
        """The findings that the system may state. None where it gives no list, and so may state any."""
        listed = {name for prediction in self.predictions for name in prediction.detectable}
        statuses = (item for prediction in self.predictions for item in prediction.statuses.items())
        decided = {name for name, status in statuses if status != "undecided"}
        has_list = listed or any(prediction.findings and prediction.statuses for prediction in self.predictions)
        return frozenset(map(self.cohort.vocabulary.family_of, listed | decided)) if has_list else None

    @cached_property
    def true_boxes(self) -> list[Boxes]:
        """As fractions, like `boxes`."""
        return [as_fractions(sample.boxes, size_of(sample)) if sample.boxes else {} for sample in self.cohort.frontals]

    @cached_property
    def boxes(self) -> dict[Column, list[Boxes]]:
        own = [
            as_fractions(prediction.boxes, prediction.size or size_of(sample)) if prediction.boxes else {}
            for sample, prediction in zip(self.cohort.frontals, self.predictions, strict=True)
        ]
        fixed = fixed_boxes(self.cohort.train)
        return {"system": own, "fixed": [fixed] * len(own), "other": [own[donor] for donor in self.cohort.donors]}

    @cached_property
    def localised(self) -> dict[Column, list[RegionSet]]:
        """The regions that each output has in the right place, as far as the corpus can tell."""
        if self.cohort.has_boxes:
            return {column: list(map(well_localised, boxes, self.true_boxes)) for column, boxes in self.boxes.items()}
        everything = frozenset(REGIONS)
        # A system that gives no boxes at all is not held to them.
        boxless = not any(prediction.boxes for prediction in self.predictions)
        fixed: dict[Column, list[RegionSet]] = {"fixed": [everything] * len(self.predictions)}
        return fixed | {
            column: [everything if boxless else frozenset(prediction.boxes) for prediction in predictions]
            for column, predictions in self.outputs.items()
        }

    @cached_property
    def set_targets(self) -> list[list[Target]]:
        """The targets of the set protocols. Where some images have all their boxes, the others get none."""
        complete = [len(sample.boxes) == len(REGIONS) for sample in self.cohort.frontals]
        everyone = not any(complete)
        return [
            targets if kept or everyone else [] for targets, kept in zip(self.cohort.targets, complete, strict=True)
        ]

    @cached_property
    def fixed_sets(self) -> list[RegionSet]:
        return fixed_sets(self.cohort.training_targets)

    @classmethod
    def pooled(cls, trials: Sequence["Trial"]) -> "Trial":
        """Several corpora's frontal images as one."""
        cohort = replace(
            trials[0].cohort,
            name=" + ".join(trial.cohort.name for trial in trials),
            frontals=[sample for trial in trials for sample in trial.cohort.frontals],
            laterals=(),
            train=[sample for trial in trials for sample in trial.cohort.train],
        )
        return cls(cohort, [each for trial in trials for each in trial.predictions], seed=trials[0].seed)

    def type_of(self, regions: RegionSet) -> str:
        return bank_of(regions, self.difficult)

    def row(self, name: str, tallies: Mapping[Column, Metric], count: ArrayLike, **fields: Any) -> ScoreRow:
        """With no training split, nothing was chosen for the fixed control, so it is not shown."""
        shown = {column: tally for column, tally in tallies.items() if column != "fixed" or self.cohort.train}
        return ScoreRow.of(self.bootstrap, name, shown, count, **fields)

    def table(self, id: str, title: str, rows: Sequence[ScoreRow] = (), *notes: str, **fields: Any) -> ScoreTable:
        return ScoreTable(
            id=id, title=title, corpus=self.cohort.name, rows=tuple(rows), notes=tuple(filter(None, notes)), **fields
        )
