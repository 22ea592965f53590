"""The cardiothoracic ratio, estimated from the detector's boxes."""

from collections.abc import Mapping
from dataclasses import dataclass

from radcarve.anatomy.regions import HEART, LUNGS, Box
from radcarve.report.record import DetectedRegion, ReportRecord

_BASES = ("right costophrenic angle", "left costophrenic angle")
"""The chest is widest there. A region that the image cuts off is not among a report's."""


@dataclass(frozen=True)
class Ratio:
    """The heart's width over the chest's, with the heart's box."""

    value: float
    heart: Box

    @classmethod
    def of(cls, report: ReportRecord) -> "Ratio | None":
        """None where a border of the heart is hidden, or the tags do not say PA: any other view may magnify it."""
        if report.exam.view != "PA" or HEART in report.hidden_regions:
            return None
        return cls.between(report.regions)

    @classmethod
    def between(cls, regions: Mapping[str, DetectedRegion]) -> "Ratio | None":
        """The heart's width over that of both lungs. None if one is missing, or the heart is not between them."""
        if not regions.keys() >= {HEART, *LUNGS, *_BASES}:
            return None
        heart, lungs = regions[HEART].box, [regions[lung].box for lung in LUNGS]
        start, end = min(box[0] for box in lungs), max(box[2] for box in lungs)
        if not start < heart[0] < heart[2] < end:
            return None
        return cls(round((heart[2] - heart[0]) / (end - start), 2), heart)

    @property
    def text(self) -> str:
        return f"Cardiothoracic ratio {self.value:.2f}, estimated from the boxes of the heart and lungs."
