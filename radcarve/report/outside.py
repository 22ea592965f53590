"""What another model says of one image, whether it came in a table, from a finding source or from a Python caller."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from radcarve.language.vocabulary import Vocabulary
from radcarve.report.findings_table import CORNERS, ListedFinding, read_long_row
from radcarve.report.record import ModelInfo
from radcarve.util.tables import Row

FindingsLike = Mapping[str, Any] | Iterable[Mapping[str, Any]]
"""A probability for each finding's name, or a mapping of _KEYS for each finding or lesion. Either may name `model`."""
_KEYS = ("finding", "probability", "status", "side", "box", *CORNERS, "model")


@dataclass(frozen=True)
class OutsideFindings:
    """One image's findings, and the model that they are from."""

    model: ModelInfo
    listed: tuple[ListedFinding, ...]
    detectable: tuple[str, ...]
    """Every finding that the model is known to report, on any image."""
    unknown: tuple[str, ...] = ()
    """What it reports on this image under names that the vocabulary does not have."""
    of_study: bool = False
    """They are for a study with several images, and may have been seen on another of them."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:20]

    @classmethod
    def of(cls, rows: Iterable[Row], vocabulary: Vocabulary, model: ModelInfo | None = None) -> "OutsideFindings":
        """Read what `as_rows` gave. Without `model`, the rows name it. Raises ValueError."""
        names, listed, unknown = set(), list[ListedFinding](), list[str]()
        for row in rows:
            names.add(row["model"])
            listed += read_long_row(row, vocabulary, unknown)
        if len(names := names - {""}) > 1:
            raise ValueError("they name more than one model")
        model = model or ModelInfo(name=next(iter(names), "an unnamed model"), version="", sha256="")
        return cls(model, tuple(listed), tuple(sorted({each.name for each in listed})), tuple(unknown))


def as_rows(found: FindingsLike) -> list[Row]:
    """Findings in Python's types as the rows of a long table, so that one reader checks both. Raises ValueError."""
    if isinstance(found, Mapping) and "finding" not in found:
        scores = ({"finding": name, "probability": value} for name, value in found.items() if name != "model")
        found = [{"model": found.get("model")}, *(each for each in scores if each["probability"] is not None)]
    if isinstance(found, str | bytes) or not isinstance(found, Iterable):
        raise ValueError(f"they are of type {type(found).__name__}, and not a dict or a list of dicts")
    rows = []
    for number, each in enumerate([found] if isinstance(found, Mapping) else found, 1):
        if not isinstance(each, Mapping) or not each.keys() <= {*_KEYS}:
            raise ValueError(f"item {number} must be a dict with no keys but {', '.join(_KEYS)}")
        if each.keys() - {"model", "finding"} and not each.get("finding"):
            raise ValueError(f"item {number} names no finding")
        cells = {name: value for name, value in each.items() if value is not None}
        try:
            cells |= dict(zip(CORNERS, cells.pop("box"), strict=True)) if "box" in cells else {}
            rows.append(Row(number, {name: _cell(value) for name, value in cells.items()}))
        except (TypeError, ValueError, RuntimeError):
            raise ValueError(f"item {number} must hold text and single numbers, and four of them as a box") from None
    return rows


def _cell(value: Any) -> str:
    """A number may be NumPy's or PyTorch's."""
    return value.strip() if isinstance(value, str) else f"{float(value):.6f}"
