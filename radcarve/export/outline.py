"""What a reader is shown of a report. Every format lays out this one outline, so they number and word it alike."""

from collections.abc import Iterable
from dataclasses import dataclass

from radcarve.anatomy.regions import Box, ordered
from radcarve.reporting.report import ModelInfo, Report, Sentence

NO_SENTENCES = "The model wrote no sentences for this image. That does not mean that it is normal."
NEEDS_REVIEW = "Needs review"
REVIEW_LABEL = "!"
SIDES_IN_DOUBT = "Left and right may be swapped"
_SIDE_WARNINGS = frozenset({"orientation", "orientation-tag"})

# Light enough to read on a radiograph and to carry black digits. Amber is kept for review.
_COLOURS = ("#56b4e9", "#5fd6a4", "#f08fc0", "#b79cff", "#c7e05a", "#4fdde0", "#ff8f80", "#9db4ff")
REVIEW_COLOUR = "#ffb833"


@dataclass(frozen=True)
class Passage:
    """The sentences that are shown with one unit."""

    label: str
    sentences: tuple[str, ...]
    regions: tuple[str, ...]
    boxes: dict[str, Box]
    """Those of its regions that were detected."""
    needs_review: bool
    colour: str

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
    passages: tuple[Passage, ...]
    review: Passage | None
    """The regions to look at whatever the text says, including those of units whose text was withheld."""
    warnings: tuple[str, ...]
    not_assessed: str | None
    model: str
    sides_in_doubt: bool
    """The image may be mirrored, so no format may vouch for a side."""

    @classmethod
    def of(cls, report: Report) -> "Outline":
        units = {unit.id: unit for unit in report.units}
        by_unit: dict[int | None, list[Sentence]] = {}
        for sentence in report.sentences:
            by_unit.setdefault(sentence.units[0] if sentence.units else None, []).append(sentence)
        passages = tuple(
            _passage(
                report,
                str(index + 1),
                [sentence.text for sentence in sentences],
                () if first is None else units[first].regions,
                first is not None and units[first].needs_review,
                _COLOURS[index % len(_COLOURS)],
            )
            for index, (first, sentences) in enumerate(by_unit.items())
        )
        flagged = ordered([*report.review_regions, *(r for u in report.units if u.needs_review for r in u.regions)])
        review = _passage(
            report, REVIEW_LABEL, [f"{NEEDS_REVIEW}: {', '.join(flagged)}."], flagged, True, REVIEW_COLOUR
        )
        not_assessed = ", ".join(name.replace("_", " ") for name in report.not_assessed)
        return cls(
            passages,
            review if flagged else None,
            tuple(warning.message for warning in report.warnings),
            f"This report does not rule out: {not_assessed}." if not_assessed else None,
            name_model(report.model),
            any(warning.code in _SIDE_WARNINGS for warning in report.warnings),
        )

    @property
    def marked(self) -> tuple[Passage, ...]:
        """Everything that has boxes drawn for it."""
        return (*self.passages, self.review) if self.review else self.passages

    @property
    def side_labels(self) -> tuple[str, str]:
        """For the picture's left and right edges."""
        if self.sides_in_doubt:
            return "R?  may be mirrored", "may be mirrored  L?"
        return "R   patient's right", "patient's left   L"

    def line(self, passage: Passage) -> str:
        """A passage with its cautions in words, for formats in which it may be read alone."""
        cautions = [NEEDS_REVIEW] if passage.needs_review and "review" not in passage.text else []
        cautions += [SIDES_IN_DOUBT] if self.sides_in_doubt else []
        return passage.numbered(passage.text) + "".join(f" ({caution})" for caution in cautions)


def name_model(model: ModelInfo) -> str:
    return f"{model.name} {model.version}, SHA-256 {model.sha256}"


def _passage(
    report: Report, label: str, sentences: list[str], regions: Iterable[str], needs_review: bool, colour: str
) -> Passage:
    names = ordered(regions)
    boxes = {region: report.regions[region].box for region in names if region in report.regions}
    return Passage(label, tuple(sentences), names, boxes, needs_review, colour)
