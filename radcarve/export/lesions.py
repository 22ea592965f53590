"""The findings that a report states and has boxes for, as every format names them."""

from dataclasses import dataclass

from radcarve.anatomy.regions import Box
from radcarve.report.record import Finding, ReportRecord

LESION_COLOUR = "#ff5a4f"
"""Nothing else is drawn in red."""

# Sentences have numbers and lesions have letters, but not those that pass for a side marker or a digit.
_LETTERS = "ABCDEFGHJKMNPQSTUVWXYZ"


@dataclass(frozen=True)
class Lesion:
    """One finding, with all its boxes."""

    label: str
    finding: Finding
    text: str
    """Its name, certainty and side, such as "Possible nodule or mass, left"."""
    boxes: tuple[Box, ...]
    """The largest first."""
    sites: tuple[str | None, ...]
    """For each box, the one of the finding's regions that it fits best, if it touches any."""

    @property
    def possible(self) -> bool:
        return self.finding.possible

    @property
    def title(self) -> str:
        return f"{self.label}. {self.text}"

    @property
    def extent(self) -> str:
        return "1 box" if len(self.boxes) == 1 else f"{len(self.boxes)} boxes"


def lesions_of(report: ReportRecord, sides_in_doubt: bool) -> tuple[Lesion, ...]:
    """Those that are present, then those that are possible."""
    stated = [f for status in ("present", "possible") for f in report.findings if f.status == status and f.boxes]
    lesions = []
    for index, finding in enumerate(stated):
        rounds, letter = divmod(index, len(_LETTERS))
        boxes = tuple(sorted(finding.boxes, key=_area, reverse=True))
        lesions.append(
            Lesion(
                _LETTERS[letter] * (rounds + 1),
                finding,
                capitalised(finding.words(sides_in_doubt)),
                boxes,
                tuple(_site(box, finding, report) for box in boxes),
            )
        )
    return tuple(lesions)


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def _site(box: Box, finding: Finding, report: ReportRecord) -> str | None:
    fits = {region: _iou(box, report.regions[region].box) for region in finding.regions if region in report.regions}
    return max((region for region, fit in fits.items() if fit), key=fits.__getitem__, default=None)


def _iou(first: Box, second: Box) -> float:
    common = overlap(first, second)
    return common and common / (_area(first) + _area(second) - common)


def overlap(first: Box, second: Box) -> float:
    """The area that two boxes share."""
    return _area(
        (max(first[0], second[0]), max(first[1], second[1]), min(first[2], second[2]), min(first[3], second[3]))
    )


def _area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)
