"""What an evaluation found, as `evaluation.json` stores it, and as the page and the terminal show it."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from rich import box
from rich.console import Console
from rich.table import Table

from radcarve.export.pictures.overlay import preview
from radcarve.report.record import ModelInfo
from radcarve.scoring import wording
from radcarve.scoring.page import render
from radcarve.scoring.statistics import Bootstrap, Direction, Estimate, Metric, Standing, is_enough, standing
from radcarve.util.record import Record
from radcarve_training.data.sample import Sample, open_image
from radcarve_training.evaluation.settings import Scope

Column = Literal["system", "fixed", "other"]
COLUMNS: dict[Column, str] = {"system": "System", "fixed": "Ignoring the image", "other": "Other patient's image"}
_SINGULAR = {"boxes": "box", "probabilities": "probability"}
_THUMBNAIL = 320
_BLUE, _GREY, _GRID = "#0b62b8", "#6b7480", "#e3e7ec"
_MARKS = {"better": " +", "worse": " !", "undecided": " ?", None: ""}
_LOG_WIDTH = 200
_ASCII = str.maketrans("−–", "--")  # Not every terminal or log can encode the page's dashes.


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
        """`count` is summed, and says how much the row rests on. A `headline` of True is the row's own name."""
        headline = fields.pop("headline", None)
        own = metrics["system"]
        row = cls(
            name=name,
            count=int(np.sum(count)),
            scores={column: bootstrap.estimate(metric) for column, metric in metrics.items()},
            differences={key: bootstrap.difference(own, each) for key, each in metrics.items() if key != "system"},
            headline=name if headline is True else headline or None,
            **fields,
        )
        if is_enough(own.cases):
            return row
        counts = wording.counts(row.scores["system"]).replace("/", " of ")
        return row.model_copy(update={"unavailable": f"too few ({counts or row.size})"})

    @classmethod
    def alone(cls, name: str, figure: Estimate, count: int, **fields: Any) -> "ScoreRow":
        """A figure of the system that is already worked out, and has no control."""
        return cls(name=name, count=count, scores={"system": figure}, **fields)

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


def render_page(evaluation: Evaluation, samples: Mapping[tuple[str, str], Sample]) -> str:
    """A self-contained page. `samples` holds the worst cases' images, by corpus and id."""

    def thumbnail(case: WorstCase) -> str:
        jpeg = io.BytesIO()
        preview(open_image(samples[case.corpus, case.image]), _THUMBNAIL).save(jpeg, "JPEG", quality=80)
        return _data_url("image/jpeg", jpeg)

    return render(__package__, "evaluation.html", evaluation=evaluation, thumbnail=thumbnail, plot=_reliability_plot)


def _reliability_plot(bins: Sequence[Bin]) -> str:
    import matplotlib.figure  # Of the extra `evaluate`, which the other users of these records do not need.

    figure = matplotlib.figure.Figure(figsize=(7.5, 3.4), layout="constrained")
    curve, sizes = figure.subplots(1, 2)
    stated, counts = [each.probability for each in bins], [each.count for each in bins]
    # A missing interval is NaN, which is not drawn.
    observed, lows, highs = np.array([(b.observed.value, b.observed.low, b.observed.high) for b in bins], float).T
    curve.plot([0, 1], [0, 1], "--", color=_GREY, linewidth=1, label="Perfectly calibrated")
    curve.vlines(stated, lows, highs, color=_BLUE, alpha=0.45)
    curve.plot(stated, observed, "o", color=_BLUE, markersize=5, label="System")
    curve.set(ylim=(-0.02, 1.02), ylabel="Observed rate")
    bars = sizes.bar([(min(int(each * 10), 9) + 0.5) / 10 for each in stated], counts, width=0.085, color=_BLUE)
    sizes.bar_label(bars, fontsize=8)
    sizes.set(ylabel="Count")
    for axes in (curve, sizes):
        axes.set(xlim=(0, 1), xlabel="Stated probability", axisbelow=True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color=_GRID, linewidth=0.6)
    figure.legend(loc="outside upper left", ncols=2, frameon=False)
    svg = io.BytesIO()
    # With a fixed salt and no date, the same figures give the same page.
    with matplotlib.rc_context({"svg.hashsalt": "radcarve"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return _data_url("image/svg+xml", svg)


def _data_url(kind: str, content: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def print_headline(evaluation: Evaluation) -> None:
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = _LOG_WIDTH
    if rows := evaluation.headline().rows:
        table = Table(evaluation.scope, "Count", *COLUMNS.values(), box=box.SIMPLE_HEAD, pad_edge=False)
        for row in rows:
            cells = (_cell(row, column).translate(_ASCII) for column in COLUMNS)
            table.add_row(row.name + (", lower is better" if row.better == "lower" else ""), row.size, *cells)
        console.print(table)
        console.print(
            "Brackets are 95% intervals. Beside a control they are of the system minus that control, and the system is "
            "better (+), worse (!) or not told apart (?)."
        )
    for note in evaluation.notes:
        console.print(note, soft_wrap=True)


def _cell(row: ScoreRow, column: Column) -> str:
    if row.unavailable or (score := row.scores.get(column)) is None:
        return (row.unavailable or "") if column == "system" else ""
    if column != "system":
        gain = wording.interval(row.differences[column])
        return f"{wording.value(score)}{_MARKS[row.standing(column)]} {gain}"
    return " ".join(filter(None, (wording.value(score), wording.interval(score), wording.counts(score))))
