"""The cardiothoracic ratio, estimated from the detector's boxes."""

from collections.abc import Mapping
from dataclasses import dataclass

from radcarve.anatomy.regions import HEART, Box
from radcarve.imaging.visibility import cardiothoracic_ratio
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
        """None unless both bases are there too."""
        value = cardiothoracic_ratio({name: region.box for name, region in regions.items()})
        return cls(value, regions[HEART].box) if value and regions.keys() >= {*_BASES} else None
