"""Figures as the terminal and the pages print them."""

from radcarve.scoring.statistics import Estimate

NOTHING = "–"


def value(estimate: Estimate, places: int = 3) -> str:
    if estimate.value is None:
        return NOTHING
    if estimate.low is None and estimate.value.is_integer():
        return f"{estimate.value:.0f}"
    return _number(estimate.value, estimate, places)


def interval(estimate: Estimate, places: int = 3, scale: float = 1) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"[{', '.join(_number(end * scale, estimate, places) for end in (estimate.low, estimate.high))}]"


def percent(share: float) -> str:
    return f"{_points(share)}%"


def percent_interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"[{_points(estimate.low)}, {_points(estimate.high)}]"


def points(difference: Estimate) -> str:
    """A difference between two shares, in percentage points."""
    return NOTHING if difference.value is None else _number(difference.value * 100, difference, 0)


def counts(estimate: Estimate) -> str:
    return "" if estimate.total is None else f"{estimate.hits:,}/{estimate.total:,}"


def p_value(estimate: Estimate) -> str:
    return "" if estimate.p is None else "p < 0.001" if estimate.p < 0.001 else f"p = {estimate.p:.3f}"


def plural(number: int, one: str, many: str | None = None) -> str:
    """Such as "1,200 studies"."""
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"


def _points(share: float) -> str:
    """Only none is written as 0, and only all as 100."""
    points = round(share * 100)
    return "<1" if points == 0 and share > 0 else ">99" if points == 100 and share < 1 else str(points)


def _number(number: float, estimate: Estimate, places: int) -> str:
    """A difference shows its sign."""
    return f"{round(number, places) + 0.0:{'' if estimate.p is None else '+'}.{places}f}".replace("-", "−")
