"""The evaluation as it is shown: a self-contained page with its plots, and the headline table in the terminal."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.table import Table

from radcarve.export.pictures.overlay import preview
from radcarve.scoring import wording
from radcarve.scoring.page import render
from radcarve.scoring.statistics import Estimate
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import open_image
from radcarve_training.evaluation.results import COLUMNS, Column, Evaluation, ScoreRow, ScoreTable, WorstCase

_THUMBNAIL = 320


def render_page(evaluation: Evaluation, samples: Mapping[tuple[str, str], Sample]) -> str:
    """`samples` holds the worst cases' images, by corpus and id."""

    def thumbnail(case: WorstCase) -> str:
        jpeg = io.BytesIO()
        preview(open_image(samples[case.corpus, case.image]), _THUMBNAIL).save(jpeg, "JPEG", quality=80)
        return _data_url("image/jpeg", jpeg.getvalue())

    def figure(table: ScoreTable) -> str | None:
        svg = plot(table)
        return _data_url("image/svg+xml", svg) if svg else None

    return render(__package__, "evaluation.html", evaluation=evaluation, thumbnail=thumbnail, figure=figure)


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


_STYLES: dict[Column, tuple[str, str]] = {
    "system": ("#0b62b8", "o"),
    "fixed": ("#6b7480", "s"),
    "other": ("#d9730d", "^"),
}
_GRID = "#e3e7ec"


def plot(table: ScoreTable) -> bytes | None:
    if table.reliability:
        figure = _reliability(table)
    elif table.id == "each-finding" and (rows := [row for row in table.rows if not row.unavailable]):
        figure = _scores(rows)
    else:
        return None
    svg = io.BytesIO()
    # With a fixed salt and no date, the same figures give the same page.
    with matplotlib.rc_context({"svg.hashsalt": "radcarve"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def _reliability(table: ScoreTable) -> Figure:
    figure = Figure(figsize=(7.5, 3.4), layout="constrained")
    curve, sizes = figure.subplots(1, 2)
    colour, stated = _STYLES["system"][0], [each.probability for each in table.reliability]
    observed, lows, highs = _arrays(each.observed for each in table.reliability)
    curve.plot([0, 1], [0, 1], "--", color=_STYLES["fixed"][0], linewidth=1, label="Perfectly calibrated")
    curve.vlines(stated, lows, highs, color=colour, alpha=0.45)
    curve.plot(stated, observed, "o", color=colour, markersize=5, label="System")
    curve.set(xlim=(0, 1), ylim=(-0.02, 1.02), xlabel="Stated probability", ylabel="Observed rate")
    counts = [each.count for each in table.reliability]
    bars = sizes.bar([(min(int(each * 10), 9) + 0.5) / 10 for each in stated], counts, width=0.085, color=colour)
    sizes.bar_label(bars, fontsize=8)
    sizes.set(xlim=(0, 1), xlabel="Stated probability", ylabel="Count")
    figure.legend(loc="outside upper left", ncols=2, frameon=False)
    _tidy(curve, sizes)
    return figure


def _scores(rows: Sequence[ScoreRow]) -> Figure:
    figure = Figure(figsize=(7.5, 1.1 + 0.42 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for offset, (column, label) in zip((-0.22, 0, 0.22), COLUMNS.items(), strict=True):
        colour, marker = _STYLES[column]
        scores = {at + offset: row.scores[column] for at, row in enumerate(rows) if column in row.scores}
        values, lows, highs = _arrays(scores.values())
        axes.hlines(list(scores), lows, highs, color=colour, alpha=0.45)
        axes.plot(values, list(scores), marker, color=colour, markersize=4.5, label=label)
    names = [f"{row.name} ({row.count})" for row in rows]
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(
        xlim=(-0.02, 1.02),
        ylim=(len(names) - 0.5, -0.5),
        xlabel="F1, with its 95% interval; positive images in brackets",
    )
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    _tidy(axes)
    return figure


def _arrays(estimates: Iterable[Estimate]) -> np.ndarray:
    """The values, lows and highs. A missing one is NaN, which is not drawn."""
    return np.array([(each.value, each.low, each.high) for each in estimates], dtype=float).reshape(-1, 3).T


def _tidy(*all_axes: Axes) -> None:
    for axes in all_axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color=_GRID, linewidth=0.6)
        axes.set_axisbelow(True)


_MARKS = {"better": " +", "worse": " !", "undecided": " ?", None: ""}
_LOG_WIDTH = 200
_ASCII = str.maketrans("−–", "--")  # Not every terminal or log can encode the page's dashes.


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
