"""What an evaluation found, as `evaluation.json` stores it."""

from typing import Literal

from radcarve.report.record import ModelInfo
from radcarve.util.record import Record
from radcarve_training.evaluation.settings import Scope

Column = Literal["system", "fixed", "other"]
COLUMNS: dict[Column, str] = {"system": "System", "fixed": "Ignoring the image", "other": "Other patient's image"}
FEWEST = 10
"""A figure against labels or lesion boxes needs this many cases, and an AUC this many of each kind."""


class Estimate(Record):
    value: float | None
    """None when there is nothing to count."""
    low: float | None = None
    high: float | None = None
    hits: int | None = None
    total: int | None = None
    """Where the value is a share, it is `hits` of `total`."""
    p: float | None = None
    """Where the value is a difference, the p-value against zero."""


class Row(Record):
    name: str
    count: int = 0
    counted: str = "images"
    scores: dict[Column, Estimate] = {}
    differences: dict[Column, Estimate] = {}
    """The system minus each control, paired."""
    better: Literal["higher", "lower"] | None = "higher"
    unavailable: str | None = None
    """Why the row has no figure."""
    headline: str | None = None
    """Its name in the headline table, if it belongs there."""
    cell: tuple[str, str] | None = None
    """In a breakdown, the subset of the images and the measure. The page lays such rows out as a grid."""


class Bin(Record):
    count: int
    probability: float
    observed: Estimate


class Table(Record):
    id: str
    title: str
    corpus: str | None = None
    notes: tuple[str, ...] = ()
    rows: tuple[Row, ...] = ()
    reliability: tuple[Bin, ...] = ()
    unavailable: str | None = None

    def columns(self) -> dict[Column, str]:
        """The titles of the system, and of each control that some row has."""
        used = {"system", *(column for row in self.rows for column in row.scores)}
        return {column: title for column, title in COLUMNS.items() if column in used}

    def grid(self) -> dict[str, dict[str, Row]]:
        """A breakdown's rows, by subset and measure. Empty for any other table."""
        grid: dict[str, dict[str, Row]] = {}
        for row in self.rows:
            if row.cell:
                grid.setdefault(row.cell[0], {})[row.cell[1]] = row
        return grid


class Case(Record):
    """One of the worst reports."""

    corpus: str
    image: str
    fault: str
    detail: str
    text: str
    reference: str
    codes: tuple[str, ...] | None


class Evaluation(Record):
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
    """For each corpus."""
    notes: tuple[str, ...]
    tables: tuple[Table, ...]
    cases: tuple[Case, ...]

    def headline(self) -> Table:
        rows = (
            row.model_copy(update={"name": f"{row.headline} ({table.corpus})" if table.corpus else row.headline})
            for table in self.tables
            for row in table.rows
            if row.headline
        )
        return Table(id="headline", title="Headline figures", rows=tuple(rows))
