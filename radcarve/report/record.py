"""The report, as `report.json` stores it."""

import hashlib
from typing import Any, Literal

from pydantic import Field, model_validator

from radcarve.anatomy.regions import Box, Region
from radcarve.imaging.exam import Exam
from radcarve.imaging.radiograph import ImageInfo, Notice
from radcarve.language.vocabulary import load_vocabulary
from radcarve.report.site import Site
from radcarve.report.stated import Finding, Sentence, conclude
from radcarve.util.record import Record

DISCLAIMER = "UNVERIFIED AI DRAFT, for research only."
ONE_IMAGE = "No lateral view or prior study was read."


class ModelInfo(Record):
    """The model that wrote a report."""

    name: str
    version: str
    sha256: str
    """Of its weights, or of a findings table's content. Empty for another model that gives none."""
    findings_from: "ModelInfo | None" = Field(default=None, exclude_if=lambda value: value is None)
    """The other model whose findings it placed and worded, where they are not its own."""

    @property
    def parts(self) -> "tuple[ModelInfo, ...]":
        """This model by itself, and then any that gave the findings."""
        return (self.model_copy(update={"findings_from": None}), self.findings_from) if self.findings_from else (self,)

    @property
    def title(self) -> str:
        """Such as "radcarve-starter 2 with the findings of Acme CXR 1.4"."""
        return " with the findings of ".join(f"{each.name} {each.version}".strip() for each in self.parts)

    @property
    def digest(self) -> str:
        """Tells weights apart, and the same weights under different finding sources. With none it is `sha256`."""
        if self.sha256 and not self.findings_from:
            return self.sha256
        return hashlib.sha256(f"{self.sha256} {(self.findings_from or self).model_dump_json()}".encode()).hexdigest()


class DetectedRegion(Record):
    """Where the detector found a region, and how sure it was."""

    box: Box
    """Its corners, in the source image's pixels."""
    score: float


class Unit(Record):
    """A region set, with the text that was written from it."""

    id: int
    regions: tuple[Region, ...]
    existence: float
    """The planner's probability for the unit, not a diagnostic one."""
    text: str
    """What the generator wrote, before assembly."""
    needs_review: bool = False
    findings: dict[str, float] = {}
    """Calibrated probability of each assessed finding in the unit's regions."""


class Withheld(Record):
    """A sentence as it stood before a safety rule edited or removed it."""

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
    hidden_regions: tuple[Region, ...] = ()
    """Regions that an opacity hides, or whose borders it hides. Nothing is denied or measured there."""
    not_assessed: tuple[str, ...] = ()
    """The findings that the text does not rule out, on one side or on both. One that it states on one side is here."""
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

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, stored: Any) -> Any:
        """A stored report with no `impression` gets, from its text, the fields that it lacks."""
        if not isinstance(stored, dict) or "impression" in stored:
            return stored
        report = ReportRecord.model_validate(stored | {"impression": ""})
        sentences = [each.model_copy(update={"regions": report.shown_with(each)}) for each in report.sentences]
        concluded = conclude(sentences, report.findings, load_vocabulary())
        kept = {name: value for name in ("findings", "not_assessed") if (value := getattr(report, name))}
        return dict(report) | concluded._asdict() | kept

    @property
    def stated(self) -> tuple[Finding, ...]:
        """The findings that are present, then those that are possible."""
        return tuple(sorted((each for each in self.findings if each.is_stated), key=lambda each: each.possible))

    def shown_with(self, sentence: Sentence) -> tuple[str, ...]:
        """The regions to draw for a sentence: its own, or else those of its first unit."""
        return sentence.regions or next((unit.regions for unit in self.units if unit.id in sentence.units[:1]), ())
