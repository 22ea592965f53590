"""Figures as the terminal and the page print them."""

from typing import Literal

from radcarve_training.evaluation.results import Column, Estimate, Row

Verdict = Literal["better", "worse", "unclear"]
NOTHING = "–"
_SINGULAR = {"boxes": "box", "probabilities": "probability"}


def value(estimate: Estimate) -> str:
    if estimate.value is None:
        return NOTHING
    if estimate.low is None and estimate.value.is_integer():
        return f"{estimate.value:.0f}"
    return _number(estimate.value, estimate)


def interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"[{_number(estimate.low, estimate)}, {_number(estimate.high, estimate)}]"


def percent(share: float) -> str:
    return f"{_points(share)}%"


def percent_interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"[{_points(estimate.low)}, {_points(estimate.high)}]"


def scope(split: str) -> str:
    return "all splits" if split == "all" else f"{split} split"


def counts(estimate: Estimate) -> str:
    return "" if estimate.total is None else f"{estimate.hits:,}/{estimate.total:,}"


def p_value(estimate: Estimate) -> str:
    return "" if estimate.p is None else "p < 0.001" if estimate.p < 0.001 else f"p = {estimate.p:.3f}"


def size(row: Row) -> str:
    return f"{row.count:,} {row.counted}" if row.count != 1 else f"1 {_SINGULAR.get(row.counted, row.counted[:-1])}"


def verdict(row: Row, control: Column) -> Verdict | None:
    """How the system stands against a control, by whether the paired interval excludes zero."""
    difference = row.differences.get(control)
    if not row.better or difference is None or difference.low is None or difference.high is None:
        return None
    if difference.low <= 0 <= difference.high:
        return "unclear"
    return "better" if (difference.low > 0) == (row.better == "higher") else "worse"


def _points(share: float) -> str:
    """Only none is written as 0, and only all as 100."""
    points = round(share * 100)
    return "<1" if points == 0 and share > 0 else ">99" if points == 100 and share < 1 else str(points)


def _number(number: float, estimate: Estimate) -> str:
    """A difference shows its sign."""
    return f"{round(number, 3) + 0.0:{'' if estimate.p is None else '+'}.3f}".replace("-", "−")
