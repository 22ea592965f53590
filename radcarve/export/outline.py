"""What a reader is shown of a report. Every format lays out this one outline, so they number and word it alike."""

from collections.abc import Iterable
from dataclasses import dataclass

from radcarve.anatomy.regions import SIDES, Box, ordered
from radcarve.export.lesions import Lesion, capitalised, lesions_of
from radcarve.export.not_assessed import NotAssessed
from radcarve.export.ratio import Ratio
from radcarve.export.subject import Subject
from radcarve.report.record import ModelInfo, ReportRecord
from radcarve.report.stated import Finding

NO_SENTENCES = "The model wrote no sentences for this image. That does not mean that it is normal."
NOT_ANALYSED = "RadCarve did not analyse this image. That does not mean that it is normal."
NOTHING_STATED = "This draft states no finding. That does not rule one out."
NEEDS_REVIEW = "Needs review"
BY_RULE = "written by rule"
LESIONS = "Boxed on the image"
REVIEW_LABEL = "!"
SIDES_IN_DOUBT = "Left and right may be swapped"
_SIDE_WARNINGS = frozenset({"orientation", "orientation-tag"})

# Light enough to read on a radiograph and to carry black digits. Amber is kept for review, and red for lesions.
_COLOURS = ("#56b4e9", "#5fd6a4", "#b79cff", "#c7e05a", "#4fdde0", "#9db4ff")
REVIEW_COLOUR = "#ffb833"


@dataclass(frozen=True)
class Passage:
    """The sentences of one unit that are shown with the same regions."""

    label: str
    sentences: tuple[str, ...]
    regions: tuple[str, ...]
    boxes: dict[str, Box]
    """Those of its regions that were detected."""
    needs_review: bool
    colour: str
    by_rule: bool = False
    """A rule stated the finding, in the generator's place."""

    @property
    def text(self) -> str:
        return " ".join(self.sentences)

    @property
    def place(self) -> str:
        return ", ".join(region if region in self.boxes else f"{region} (not located)" for region in self.regions)

    def numbered(self, words: str) -> str:
        return f"{self.label} {words}" if self.label == REVIEW_LABEL else f"{self.label}. {words}"


@dataclass(frozen=True)
class Outline:
    subject: Subject
    stated: tuple[Finding, ...]
    ratio: Ratio | None
    lesions: tuple[Lesion, ...]
    passages: tuple[Passage, ...]
    review: Passage | None
    """The regions to look at whatever the text says, including those of units whose text was withheld."""
    warnings: tuple[str, ...]
    not_assessed: NotAssessed | None
    model: str
    sides_in_doubt: bool
    """The image may be mirrored, so no format may vouch for a side."""

    @classmethod
    def of(cls, report: ReportRecord) -> "Outline":
        doubted = {unit.id for unit in report.units if unit.needs_review}
        grouped: dict[tuple[int | None, tuple[str, ...], bool], list[str]] = {}
        for sentence in report.sentences:
            first = sentence.units[0] if sentence.units else None
            regions = ordered(sentence.regions if first is None else report.shown_with(sentence))
            grouped.setdefault((first, regions, sentence.rule == "finding"), []).append(sentence.text)
        passages = tuple(
            _passage(report, str(index + 1), texts, regions, first in doubted, _COLOURS[index % len(_COLOURS)], by_rule)
            for index, ((first, regions, by_rule), texts) in enumerate(grouped.items())
        )
        flagged = ordered([*report.review_regions, *(r for u in report.units if u.needs_review for r in u.regions)])
        review = _passage(
            report, REVIEW_LABEL, [f"{NEEDS_REVIEW}: {', '.join(flagged)}."], flagged, True, REVIEW_COLOUR
        )
        sides_in_doubt = any(warning.code in _SIDE_WARNINGS for warning in report.warnings)
        return cls(
            Subject.of(report),
            report.stated,
            Ratio.of(report),
            lesions_of(report, sides_in_doubt),
            passages,
            review if flagged else None,
            tuple(warning.message for warning in report.warnings),
            NotAssessed.of(report.not_assessed) if report.not_assessed else None,
            name_model(report.model),
            sides_in_doubt,
        )

    @property
    def marked(self) -> tuple[Passage, ...]:
        """Everything that has the boxes of its regions drawn."""
        return (*self.passages, self.review) if self.review else self.passages

    @property
    def impression(self) -> tuple[str, ...]:
        """What was stated, and where to look. It is no verdict on the rest, so it never says "normal"."""
        lines = [f"{self.finding_line(finding)}." for finding in self.stated] or [NOTHING_STATED]
        return (*lines, self.review.text) if self.review else tuple(lines)

    @property
    def side_labels(self) -> tuple[str, str]:
        """For the picture's left and right edges."""
        if self.sides_in_doubt:
            return "R?  may be mirrored", "may be mirrored  L?"
        return "R   patient's right", "patient's left   L"

    def line(self, passage: Passage) -> str:
        """A passage with its cautions in words, for formats in which it may be read alone."""
        cautions = [BY_RULE] if passage.by_rule else []
        cautions += [NEEDS_REVIEW] if passage.needs_review and "review" not in passage.text else []
        cautions += [SIDES_IN_DOUBT] if self.sides_in_doubt else []
        return passage.numbered(passage.text) + "".join(f" ({caution})" for caution in cautions)

    def finding_line(self, finding: Finding) -> str:
        """A stated finding, for formats in which it may be read alone."""
        doubt = self.sides_in_doubt and finding.side in SIDES
        return capitalised(finding.words(doubt)) + (f" ({SIDES_IN_DOUBT})" if doubt else "")

    def lesion_line(self, lesion: Lesion) -> str:
        """A lesion, for formats in which it may be read alone."""
        return lesion.title + (f" ({SIDES_IN_DOUBT})" if self.sides_in_doubt else "")


def name_model(model: ModelInfo) -> str:
    return f"{model.name} {model.version}, SHA-256 {model.sha256}"


def _passage(
    report: ReportRecord,
    label: str,
    sentences: list[str],
    regions: Iterable[str],
    needs_review: bool,
    colour: str,
    by_rule: bool = False,
) -> Passage:
    names = ordered(regions)
    boxes = {region: report.regions[region].box for region in names if region in report.regions}
    return Passage(label, tuple(sentences), names, boxes, needs_review, colour, by_rule)
