"""Several frontals of one study: each is numbered as it is reported, and warns where it disagrees with another."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from pydantic import field_validator

from radcarve.imaging.radiograph import Notice
from radcarve.report.record import ReportRecord
from radcarve.report.stated import Finding
from radcarve.util.record import Record

DISAGREEMENT = "frontals-disagree"
_MOST_WARNINGS = 3


class Frontal(Record):
    """What a later report needs to know of this one. It holds no name, id, date or UID."""

    image: str
    """A hash of the image's id."""
    number: int
    place: str
    """Where a reader finds the image in its study; empty if the header does not say."""
    stated: tuple[Finding, ...]

    @field_validator("stated", mode="before")
    @classmethod
    def _migrate(cls, stated: Any) -> Any:
        """Stored notes may have `possible` in place of a status."""
        for each in stated:
            if isinstance(each, dict) and "possible" in each:
                each["status"] = "possible" if each.pop("possible") else "present"
        return stated

    @classmethod
    def of(cls, report: ReportRecord) -> "Frontal":
        """What to keep of a report that `with_earlier` has numbered."""
        image = image_hash(report.image.id)
        stated = tuple(Finding(name=each.name, status=each.status, side=each.side) for each in report.stated)
        return cls(image=image, number=report.frontal_number, place=place_of(report), stated=stated)


def with_earlier(report: ReportRecord, frontals: Iterable[Frontal]) -> ReportRecord:
    """The report with its number, and a warning for each earlier frontal that it disagrees with.

    `frontals` are those already reported in its study with the same setup. If the image is among them it keeps its
    number, so that a resend gives the same result.
    """
    known = sorted({each.image: each for each in frontals}.values(), key=lambda each: each.number)
    if not known:
        return report
    own = Frontal.of(report)
    number = next((each.number for each in known if each.image == own.image), known[-1].number + 1)
    found = [notice for each in known if each.number < number and (notice := _disagreement(own, each))]
    warnings = (*(notice for notice in report.warnings if notice.code != DISAGREEMENT), *found[-_MOST_WARNINGS:])
    return report.model_copy(update={"frontal_number": number, "warnings": warnings})


def image_hash(image: str) -> str:
    """What a `Frontal` keeps of an image's id."""
    return hashlib.sha256(json.dumps([image]).encode()).hexdigest()[:32]


def place_of(report: ReportRecord) -> str:
    """Such as "PA, series 1, instance 2"."""
    exam = report.exam
    numbers = {"series": exam.series_number, "instance": exam.instance_number}
    parts = [exam.view, *(f"{name} {number}" for name, number in numbers.items() if number is not None)]
    return ", ".join(filter(None, parts))


def _disagreement(later: Frontal, earlier: Frontal) -> Notice | None:
    """They disagree when only one states a finding, or they give it different sides. Certainty may differ."""
    differences = [
        f"Only {which} states: {'; '.join(words)}."
        for which, one, other in (("this draft", later, earlier), ("that one", earlier, later))
        if (words := [finding.words() for finding in one.stated if not _is_among(finding, other.stated)])
    ]
    if not differences:
        return None
    other = f"frontal {earlier.number} of this study" + (f" ({earlier.place})" if earlier.place else "")
    message = f"This draft disagrees with the one for {other}. {' '.join(differences)} Read both images."
    return Notice(code=DISAGREEMENT, message=message)


def _is_among(finding: Finding, others: Iterable[Finding]) -> bool:
    return any(
        other.name == finding.name and (other.side == finding.side or None in (other.side, finding.side))
        for other in others
    )
