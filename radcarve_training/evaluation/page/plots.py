"""The page's plots, as SVG."""

import io

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from radcarve_training.evaluation.results import COLUMNS, Column, Table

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
    observed = [each.observed for each in table.reliability]
    curve.plot([0, 1], [0, 1], "--", color=_STYLES["fixed"][0], linewidth=1, label="Perfectly calibrated")
    curve.vlines(stated, [each.low for each in observed], [each.high for each in observed], color=colour, alpha=0.45)
    curve.plot(stated, [each.value for each in observed], "o-", color=colour, markersize=4, label="System")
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
        scores = {at: score for at, score in scores.items() if score.value is not None}
        lows, highs = [score.low for score in scores.values()], [score.high for score in scores.values()]
        axes.hlines(list(scores), lows, highs, color=colour, alpha=0.45)
        axes.plot(
            [score.value for score in scores.values()], list(scores), marker, color=colour, markersize=4.5, label=label
        )
    names = [f"{row.name} ({row.count})" for row in table.rows]
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlim=(-0.02, 1.02), ylim=(len(names) - 0.5, -0.5), xlabel="F1, with its 95% interval")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    _tidy(axes)
    return figure


def _tidy(*all_axes: Axes) -> None:
    for axes in all_axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color=_GRID, linewidth=0.6)
        axes.set_axisbelow(True)
