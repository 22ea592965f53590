"""The report, as `report.json` stores it."""

from typing import Literal

from radcarve.anatomy.regions import Box, Region
from radcarve.imaging.exam import Exam
from radcarve.imaging.radiograph import ImageInfo, Notice
from radcarve.report.site import Site
from radcarve.util.record import Record

Status = Literal["present", "possible", "absent", "undecided"]
Part = Literal["lungs", "pleura", "heart", "mediastinum", "bones", "abdomen", "devices", "other"]
"""The headings of a report's findings, in the order in which a reader gets them."""
DISCLAIMER = "Unverified, preliminary draft written by a model. For research use only; a radiologist must review it."
ONE_IMAGE = "No lateral view or prior study was read."


class ModelInfo(Record):
    name: str
    version: str
    sha256: str


class DetectedRegion(Record):
    box: Box
    """In the source image's pixels."""
    score: float


class Unit(Record):
    id: int
    regions: tuple[Region, ...]
    existence: float
    """The planner's probability for the unit, not a diagnostic one."""
    text: str
    """What the generator wrote, before assembly."""
    needs_review: bool = False
    findings: dict[str, float] = {}
    """Calibrated probability of each assessed finding in the unit's regions."""


class Sentence(Record):
    text: str
    units: tuple[int, ...]
    """Every unit that wrote it. Viewers show it with the first."""
    regions: tuple[Region, ...] = ()
    """The members of the first unit's set that it is shown with, which leaves out the other side's."""
    rule: str | None = None
    """The safety rule that wrote this sentence, when the generator did not."""
    findings: tuple[str, ...] = ()
    """The names of the report's findings that it states, as present or possible."""
    denies: tuple[str, ...] = ()
    """The names of those that it denies."""
    part: Part = "other"
    """The heading under which it is shown."""


class Finding(Record):
    name: str
    status: Status
    """What the text says of it."""
    probability: float | None = None
    """None from a model with no finding head."""
    side: Literal["right", "left", "both"] | None = None
    regions: tuple[Region, ...] = ()
    boxes: tuple[Box, ...] = ()
    """The lesion's, in the source image's pixels."""
    peak: tuple[float, float] | None = None
    """x and y of the likeliest point on the finding's map, whatever its status."""


class Withheld(Record):
    text: str
    unit: int
    rule: str


class ReportRecord(Record):
    """One image's draft. Each of its `sentences` names the `units` that wrote it, and the `regions` it is about."""

    schema_version: Literal[1] = 1
    image: ImageInfo
    model: ModelInfo
    regions: dict[Region, DetectedRegion]
    units: tuple[Unit, ...]
    sentences: tuple[Sentence, ...]
    text: str
    """The sentences, joined."""
    findings: tuple[Finding, ...] = ()
    """Each finding that the model scores, and any other that the text states or denies."""
    impression: str = ""
    """What was stated and where to look, in sentences. It never calls the image normal."""
    priority: tuple[str, ...] = ()
    """The stated findings for which the site wants the draft flagged."""
    review_regions: tuple[Region, ...] = ()
    """Regions that look abnormal, or unlike anything in training."""
    not_assessed: tuple[str, ...] = ()
    """Findings that the model was not shown to detect. The report does not deny them."""
    withheld: tuple[Withheld, ...] = ()
    warnings: tuple[Notice, ...] = ()
    exam: Exam = Exam()
    detectable: tuple[str, ...] = ()
    """The findings that this model may state, on any image."""
    unfamiliarity: float | None = None
    """How unlike the training images the lungs look. Above 1 they are marked for review."""
    frontal_number: int = 1
    """Its place among the study's reported frontals, in the order of reporting."""
    scope: str = ONE_IMAGE
    site: Site = Site()
    """The site's choices under which it was drafted, and by which every format lays it out."""

    def shown_with(self, sentence: Sentence) -> tuple[str, ...]:
        """The regions to draw for a sentence. One from the first release has none of its own, but its unit's."""
        return sentence.regions or next(unit.regions for unit in self.units if unit.id == sentence.units[0])
