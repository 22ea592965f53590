"""The cardiothoracic ratio, estimated from the detector's boxes."""

from collections.abc import Mapping
from dataclasses import dataclass

from radcarve.anatomy.regions import Box
from radcarve.report.record import DetectedRegion, ReportRecord

_HEART, _LUNGS = "cardiac silhouette", ("right lung", "left lung")
_BASES = ("right costophrenic angle", "left costophrenic angle")
"""The chest is widest there. A region that the image cuts off is not among a report's."""
_HIDE_BORDERS = ("opacity", "pleural effusion", "edema")


@dataclass(frozen=True)
class Ratio:
    value: float
    heart: Box
    may_be_hidden: bool = False
    """A finding can hide the borders that were measured."""

    @classmethod
    def of(cls, report: ReportRecord) -> "Ratio | None":
        """None unless the tags say PA: any other view, or an unknown one, may magnify the heart."""
        if report.exam.view != "PA" or _HEART in report.hidden_regions:
            return None
        return cls.between(report.regions, any(each.name in _HIDE_BORDERS for each in report.stated))

    @classmethod
    def between(cls, regions: Mapping[str, DetectedRegion], may_be_hidden: bool = False) -> "Ratio | None":
        """The heart's width over that of both lungs. None if one is missing, or the heart is not between them."""
        if not regions.keys() >= {_HEART, *_LUNGS, *_BASES}:
            return None
        heart, lungs = regions[_HEART].box, [regions[lung].box for lung in _LUNGS]
        start, end = min(box[0] for box in lungs), max(box[2] for box in lungs)
        if not start < heart[0] < heart[2] < end:
            return None
        return cls(round((heart[2] - heart[0]) / (end - start), 2), heart, may_be_hidden)

    @property
    def text(self) -> str:
        caution = " A stated finding may hide their borders." if self.may_be_hidden else ""
        return f"Cardiothoracic ratio {self.value:.2f}, estimated from the boxes of the heart and lungs.{caution}"
