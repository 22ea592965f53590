"""What an evaluation found, as `evaluation.json` stores it."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from radcarve.report.record import ModelInfo
from radcarve.scoring import wording
from radcarve.scoring.statistics import Bootstrap, Direction, Estimate, Metric, Standing, is_enough, standing
from radcarve.util.record import Record
from radcarve_training.evaluation.settings import Scope

Column = Literal["system", "fixed", "other"]
COLUMNS: dict[Column, str] = {"system": "System", "fixed": "Ignoring the image", "other": "Other patient's image"}
_SINGULAR = {"boxes": "box", "probabilities": "probability"}


class ScoreRow(Record):
    """One measure, for the system and its controls."""

    name: str
    count: int = 0
    counted: str = "images"
    scores: dict[Column, Estimate] = {}
    differences: dict[Column, Estimate] = {}
    """The system minus each control, paired."""
    better: Direction | None = "higher"
    unavailable: str | None = None
    """Why the row shows no figure. With too few cases it still has `scores`, but no intervals."""
    headline: str | None = None
    """Its name in the headline table, if it belongs there."""
    cell: tuple[str, str] | None = None
    """In a breakdown, the subset of the images and the measure. The page lays such rows out as a grid."""

    @classmethod
    def of(
        cls, bootstrap: Bootstrap, name: str, metrics: Mapping[Column, Metric], count: ArrayLike, **fields: Any
    ) -> "ScoreRow":
        """`count` is summed, and says how much the row rests on."""
        own = metrics["system"]
        row = cls(
            name=name,
            count=int(np.sum(count)),
            scores={column: bootstrap.estimate(metric) for column, metric in metrics.items()},
            differences={key: bootstrap.difference(own, each) for key, each in metrics.items() if key != "system"},
            **fields,
        )
        if is_enough(own.cases):
            return row
        counts = wording.counts(row.scores["system"]).replace("/", " of ")
        return row.model_copy(update={"unavailable": f"too few ({counts or row.size})"})

    @property
    def size(self) -> str:
        return wording.plural(self.count, _SINGULAR.get(self.counted, self.counted[:-1]), self.counted)

    def standing(self, control: Column) -> Standing | None:
        """How the system stands against a control, where one way is better."""
        difference = self.differences.get(control)
        return standing(difference, self.better) if difference and self.better else None


class Bin(Record):
    """The forecasts of about one probability, and how often they came true."""

    count: int
    probability: float
    observed: Estimate


class ScoreTable(Record):
    """The rows of one protocol for one corpus."""

    id: str
    title: str
    corpus: str | None = None
    notes: tuple[str, ...] = ()
    rows: tuple[ScoreRow, ...] = ()
    reliability: tuple[Bin, ...] = ()
    unavailable: str | None = None

    def columns(self) -> dict[Column, str]:
        """The titles of the system, and of each control that some row has."""
        used = {"system", *(column for row in self.rows for column in row.scores)}
        return {column: title for column, title in COLUMNS.items() if column in used}

    def grid(self) -> dict[str, dict[str, ScoreRow]]:
        """A breakdown's rows, by subset and measure. Empty for any other table."""
        grid: dict[str, dict[str, ScoreRow]] = {}
        for row in self.rows:
            if row.cell:
                grid.setdefault(row.cell[0], {})[row.cell[1]] = row
        return grid


class WorstCase(Record):
    """One of the worst reports."""

    corpus: str
    image: str
    fault: str
    detail: str
    text: str
    reference: str
    codes: tuple[str, ...] | None


class Evaluation(Record):
    """Every table of one run, and its worst cases."""

    schema_version: Literal[1] = 1
    software_version: str
    model: ModelInfo | None
    predictions: str | None
    """The file or folder that was scored in place of a model."""
    split: Scope
    limit: int | None
    seed: int
    resamples: int
    images: dict[str, int]
    """How many were scored in each corpus."""
    image_set: str | None = None
    """A hash of the frontal images' names. Only runs that share it can be compared."""
    notes: tuple[str, ...]
    tables: tuple[ScoreTable, ...]
    cases: tuple[WorstCase, ...]

    @property
    def scope(self) -> str:
        return "all splits" if self.split == "all" else f"{self.split} split"

    def headline(self) -> ScoreTable:
        rows = (
            row.model_copy(update={"name": f"{row.headline} ({table.corpus})" if table.corpus else row.headline})
            for table in self.tables
            for row in table.rows
            if row.headline
        )
        return ScoreTable(id="headline", title="Headline figures", rows=tuple(rows))
