"""What a system said about one image: a line of a predictions file."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveInt

from radcarve.anatomy.regions import Box, Region, RegionSet
from radcarve.report.record import ReportRecord
from radcarve.report.stated import NEEDS_REVIEW, Status
from radcarve.util.record import Record


def _check_box(box: Box) -> Box:
    if box[0] > box[2] or box[1] > box[3]:
        raise ValueError(f"{list(box)} is not x0, y0, x1, y1")
    return box


Probability = Annotated[float, Field(ge=0, le=1)]


class PredictedUnit(Record):
    regions: Annotated[tuple[Region, ...], Field(min_length=1)]
    text: str = ""
    existence: Probability | None = None

    @property
    def members(self) -> RegionSet:
        return frozenset(self.regions)


class PredictedSentence(Record):
    """A sentence of the final text."""

    text: str
    regions: tuple[Region, ...] = ()
    """What it is shown with."""
    rule: str | None = None
    """The rule that wrote it, when the generator did not."""


class Prediction(Record):
    schema_version: Literal[1] = 1
    image: str
    corpus: str | None = None
    refused: str | None = None
    """Why the system wrote no report."""
    text: str = ""
    sentences: tuple[PredictedSentence, ...] = ()
    review_sentences: tuple[str, ...] = ()
    """Sentences of `text` that ask for review. They state no finding."""
    review_regions: tuple[Region, ...] = ()
    not_assessed: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    units: tuple[PredictedUnit, ...] = ()
    given: tuple[PredictedUnit, ...] = ()
    """What the system wrote for sets that it was given."""
    findings: dict[str, Probability] = {}
    statuses: dict[str, Status] = {}
    peaks: dict[str, tuple[float, float]] = {}
    """Each finding's likeliest x and y, in source pixels."""
    boxes: dict[Region, Annotated[Box, AfterValidator(_check_box)]] = {}
    """In source pixels."""
    size: tuple[PositiveInt, PositiveInt] | None = None
    """The rows and columns that the boxes and peaks refer to. Without it, the image is opened to find them."""

    @property
    def claims(self) -> str:
        """The text without its review sentences."""
        text = self.text
        for sentence in self.review_sentences:
            text = text.replace(sentence, " ")
        return text.strip()

    @classmethod
    def of(cls, report: ReportRecord, image: str) -> "Prediction":
        return cls(
            image=image,
            text=report.text,
            sentences=tuple(
                PredictedSentence(text=sentence.text, regions=report.shown_with(sentence), rule=sentence.rule)
                for sentence in report.sentences
            ),
            review_sentences=tuple(sentence.text for sentence in report.sentences if sentence.rule == NEEDS_REVIEW),
            review_regions=report.review_regions,
            not_assessed=report.not_assessed,
            warnings=tuple(notice.code for notice in report.warnings),
            units=tuple(
                PredictedUnit(regions=unit.regions, text=unit.text, existence=unit.existence)
                for unit in report.units
                # Assembly adds a unit with neither, to carry a review sentence. The planner did not predict it.
                if unit.text or unit.existence
            ),
            findings={finding.name: finding.probability for finding in report.findings},
            statuses={finding.name: finding.status for finding in report.findings},
            peaks={finding.name: finding.peak for finding in report.findings if finding.peak},
            boxes={name: region.box for name, region in report.regions.items()},
            size=(report.image.rows, report.image.columns),
        )
