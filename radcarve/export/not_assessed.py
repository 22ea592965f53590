"""The findings that a report does not rule out, with those first that a reader can least afford to miss."""

from collections.abc import Sequence
from dataclasses import dataclass

URGENT = (
    "pneumothorax",
    "pneumoperitoneum",
    "pneumomediastinum",
    "support device",
    "nodule or mass",
    "nodule",
    "mass",
    "edema",
    "pleural effusion",
    "opacity",
    "consolidation",
    "fracture",
    "mediastinal widening",
)
"""In the order in which they are listed."""

_FEW = 3
"""So few names take less room than saying that they were folded away."""


@dataclass(frozen=True)
class NotAssessed:
    leading: tuple[str, ...]
    others: tuple[str, ...]
    """A format that is short of room may fold these away."""

    @classmethod
    def of(cls, findings: Sequence[str]) -> "NotAssessed":
        names = [name.replace("_", " ") for name in findings]
        urgent = [name for name in URGENT if name in names]
        names = urgent + [name for name in names if name not in urgent]
        count = len(urgent) or _FEW
        if len(names) - count <= _FEW:
            count = len(names)
        return cls(tuple(names[:count]), tuple(names[count:]))

    @property
    def lead(self) -> str:
        return f"This report does not rule out: {', '.join(self.leading)}."

    @property
    def fold(self) -> str:
        """What stands in for `others`."""
        return f"Nor does it rule out {len(self.others)} other findings"

    @property
    def text(self) -> str:
        """With every name."""
        return f"{self.lead} Nor does it rule out: {', '.join(self.others)}." if self.others else self.lead
