"""The page's plots, as SVG."""

import io
from collections.abc import Iterable

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from radcarve_training.evaluation.results import COLUMNS, Column, Estimate, Table

_STYLES: dict[Column, tuple[str, str]] = {
    "system": ("#0b62b8", "o"),
    "fixed": ("#6b7480", "s"),
    "other": ("#d9730d", "^"),
}
_GRID = "#e3e7ec"


def plot(table: Table) -> bytes | None:
    if table.reliability:
        figure = _reliability(table)
    elif table.id == "each-finding" and table.rows:
        figure = _scores(table)
    else:
        return None
    svg = io.BytesIO()
    # With a fixed salt and no date, the same figures give the same page.
    with matplotlib.rc_context({"svg.hashsalt": "radcarve"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def _reliability(table: Table) -> Figure:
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


def _scores(table: Table) -> Figure:
    figure = Figure(figsize=(7.5, 1.1 + 0.42 * len(table.rows)), layout="constrained")
    axes = figure.subplots()
    for offset, (column, label) in zip((-0.22, 0, 0.22), COLUMNS.items(), strict=True):
        colour, marker = _STYLES[column]
        scores = {at + offset: row.scores[column] for at, row in enumerate(table.rows) if column in row.scores}
        values, lows, highs = _arrays(scores.values())
        axes.hlines(list(scores), lows, highs, color=colour, alpha=0.45)
        axes.plot(values, list(scores), marker, color=colour, markersize=4.5, label=label)
    names = [f"{row.name} ({row.count})" for row in table.rows]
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
