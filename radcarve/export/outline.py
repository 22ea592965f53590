"""What a reader is shown of a report. Every format lays out this one outline, so they order and word it alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import get_args

from radcarve.anatomy.regions import HEART, SIDES, Box, ordered
from radcarve.imaging.exam import OLDEST, Exam
from radcarve.imaging.visibility import LARGE_HEART, cardiothoracic_ratio
from radcarve.report.frontals import place_of
from radcarve.report.record import DetectedRegion, ModelInfo, ReportRecord
from radcarve.report.stated import KINDS, NEEDS_REVIEW, Finding, Kind, Part, Sentence
from radcarve.safety.wording import on_side

NO_SENTENCES = "The model wrote no sentences for this image. That does not mean that it is normal."
NO_DRAFT = "RadCarve did not analyse this image. That does not mean that it is normal."
SIDES_IN_DOUBT = "Left and right may be swapped"
REVIEW_LABEL = "!"
PARTS: tuple[Part, ...] = get_args(Part)

_SEXES = {"F": "female", "M": "male", "O": "other sex"}
_SIDE_WARNINGS = ("orientation", "orientation-tag")
_MAGNIFIED = ("cardiomegaly", "mediastinal widening", "pericardial effusion", "heart failure")
"""The findings that an AP view can mimic."""
_DEVICE = "support device"
_MUST_NOT_MISS = {
    "pneumothorax": "pneumothorax",
    "nodule or mass": "nodule or mass",
    "opacity": "consolidation",
    "pleural effusion": "pleural effusion",
    "edema": "edema",
    "fracture": "fracture",
    _DEVICE: "misplaced devices",
}
"""The findings that a draft names when it does not rule them out, in order, with the words for each."""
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


@dataclass(frozen=True)
class Passage:
    """One abnormal sentence, or the normal sentences of one part that are shown with the same regions."""

    label: str
    """Its number, or REVIEW_LABEL."""
    part: Part
    sentences: tuple[str, ...]
    boxes: dict[str, Box]
    """The box of each of its regions that was detected."""
    regions: tuple[str, ...]
    findings: tuple[str, ...]
    """The names of the findings that it states."""
    kind: Kind

    @property
    def abnormal(self) -> bool:
        return self.kind != "normal"

    @property
    def text(self) -> str:
        return " ".join(self.sentences)

    @property
    def is_review(self) -> bool:
        return self.kind == "review"

    @property
    def place(self) -> str:
        return ", ".join(region if region in self.boxes else f"{region} (not located)" for region in self.regions)

    def numbered(self, words: str) -> str:
        return f"{self.label} {words}" if self.is_review else f"{self.label}. {words}"


@dataclass(frozen=True)
class Outline:
    """A report in the order, and with the cautions, that a reader gets."""

    image: str
    """Which image was read, and that no other was. It has no time or UID, since it is also drawn into pixels."""
    credit: str
    """Whose findings they are, when they are not those of the model that wrote the draft."""
    priority: str | None
    """The flag, such as "PRIORITY: pneumothorax"."""
    warnings: tuple[str, ...]
    passages: tuple[Passage, ...]
    """The sentences, in anatomical order."""
    ratio: Ratio | None
    impression: tuple[str, ...]
    not_ruled_out: tuple[str, ...]
    """The few that matter most of the findings that were not assessed."""
    stated: tuple[Finding, ...]
    sides_in_doubt: bool
    """The image may be mirrored, so no format may vouch for a side."""

    @classmethod
    def of(cls, report: ReportRecord) -> "Outline":
        passages, ratio = tuple(_passages(report)), Ratio.of(report)
        sides_in_doubt = any(warning.code in _SIDE_WARNINGS for warning in report.warnings)
        reviews = (each.text for each in passages if each.is_review and each.text not in report.impression)
        own, *other = report.model.parts
        if report.frontal_number > 1:
            image = f"Frontal {report.frontal_number} of this study" + _in_brackets(place_of(report))
        else:
            image = f"One {report.exam.view or 'frontal'} image"
        return cls(
            f"{image}; no lateral or prior.",
            f"Findings by {other[0].title}, placed and worded by {own.title}." if other else "",
            f"PRIORITY: {', '.join(map(in_words, report.priority))}" if report.priority else None,
            tuple(_warnings(report)),
            passages,
            ratio,
            (report.impression, *reviews),
            _not_ruled_out(report, ratio, sides_in_doubt),
            report.stated,
            sides_in_doubt,
        )

    @property
    def sections(self) -> dict[Part, list[Passage]]:
        """The parts that have a passage, and the heart if it has only its ratio."""
        sections = {part: [each for each in self.passages if each.part == part] for part in PARTS}
        return {part: own for part, own in sections.items() if own or (part == "heart" and self.ratio)}

    @property
    def ratio_text(self) -> str:
        return f"Cardiothoracic ratio {self.ratio.value:.2f}." if self.ratio else ""

    @property
    def not_ruled_out_text(self) -> str:
        named = "".join(f"{name}, " for name in self.not_ruled_out)
        return f"{named}{'and ' if named else ''}anything not named above."

    @property
    def side_labels(self) -> tuple[str, str]:
        """The labels of the picture's left and right edges."""
        if self.sides_in_doubt:
            return "R?  may be mirrored", "may be mirrored  L?"
        return "R   patient's right", "patient's left   L"

    def alone(self, words: str) -> str:
        """Words for a place where they may be read without the warnings, such as a box's comment."""
        return words + _in_brackets(SIDES_IN_DOUBT if self.sides_in_doubt else "")

    def finding_line(self, finding: Finding) -> str:
        """A stated finding, such as "Possible pneumothorax, left", for a place where it may be read alone."""
        words = capitalised(finding.words(self.sides_in_doubt))
        return self.alone(words) if finding.side in SIDES else words


def name_model(model: ModelInfo) -> str:
    """With each hash, and with any model that gave the findings."""
    names = (f"{each.title}, SHA-256 {each.sha256}" if each.sha256 else each.title for each in model.parts)
    return ", with the findings of ".join(names)


def name_study(exam: Exam, study_uid: str | None) -> str:
    """Such as "Accession A123, 2020-06-01, female, 60 years". The UID stands in for a missing accession number."""
    parts = [
        f"Accession {exam.accession}" if exam.accession else study_uid and f"Study UID {study_uid}",
        exam.date and exam.date.isoformat(),
        exam.sex and _SEXES[exam.sex],
        exam.age and f"{exam.age} years{' or older' if exam.age >= OLDEST else ''}",
    ]
    return ", ".join(part for part in parts if part)


def name_image(report: ReportRecord) -> str:
    """Such as "PA, series 1, instance 2, taken at 08:15:02, id 1.2.3"."""
    taken = f"taken at {report.exam.time:%H:%M:%S}" if report.exam.time else ""
    return ", ".join(filter(None, (place_of(report), taken, f"id {report.image.id}")))


def in_words(finding: str) -> str:
    return finding.replace("_", " ")


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def _in_brackets(words: str) -> str:
    return f" ({words})" if words else ""


def _passages(report: ReportRecord) -> Iterator[Passage]:
    """In each part: what is sure, what is possible, what needs review, and what is normal."""
    sentences = list(report.sentences)
    if report.review_regions and all(each.rule != NEEDS_REVIEW for each in sentences):
        text = f"Needs review: {', '.join(ordered(report.review_regions))}."
        sentences.append(Sentence(text=text, units=(), rule=NEEDS_REVIEW, kind="review"))

    def regions_of(sentence: Sentence) -> tuple[str, ...]:
        return ordered(report.review_regions if sentence.rule == NEEDS_REVIEW else report.shown_with(sentence))

    sentences.sort(key=lambda each: (PARTS.index(each.part), KINDS.index(each.kind)))
    groups: dict[object, list[Sentence]] = {}
    for index, each in enumerate(sentences):
        groups.setdefault((each.part, regions_of(each)) if each.kind == "normal" else index, []).append(each)
    numbers = count(1)
    for group in groups.values():
        first, regions = group[0], regions_of(group[0])
        yield Passage(
            REVIEW_LABEL if first.rule == NEEDS_REVIEW else str(next(numbers)),
            first.part,
            tuple(each.text for each in group),
            {region: report.regions[region].box for region in regions if region in report.regions},
            regions,
            first.findings,
            first.kind,
        )


def _warnings(report: ReportRecord) -> Iterator[str]:
    """Less those that the findings repeat, and the AP view's where no statement rests on the heart's size."""
    magnified = HEART in report.review_regions or any(each.name in _MAGNIFIED for each in report.stated)
    for warning in report.warnings:
        if warning.code not in (NEEDS_REVIEW, "empty-report") and (magnified or warning.code != "ap-view"):
            yield warning.message
    if not (report.sentences or report.model.findings_from):  # Another model may well have nothing to state.
        yield NO_SENTENCES


def _not_ruled_out(report: ReportRecord, ratio: Ratio | None, sides_in_doubt: bool) -> tuple[str, ...]:
    """A finding that is stated on one side is named for the other, lest that side look cleared."""
    stated = {each.name: each.side for each in report.stated if each.name != _DEVICE}
    spoken_of = {each.name for each in report.findings if each.status != "undecided"}
    matter = _MUST_NOT_MISS | ({"cardiomegaly": "cardiomegaly"} if ratio and ratio.value > LARGE_HEART else {})
    names, covered = [], set()
    # To state a device is not to judge its position.
    open_ = {*report.not_assessed, *(each.name for each in report.stated if each.name == _DEVICE)}
    for name in dict.fromkeys([*matter, *stated]):
        if name in covered or (name in matter and name not in open_):
            continue
        if name not in stated:
            # A sentence about consolidation, or about a nodule, speaks of one kind alone.
            covered |= (kinds := spoken_of.intersection(matter[name].split(" or ")))
            names.append(f"other {name}" if kinds else matter[name])
        elif (side := stated[name]) in SIDES and sides_in_doubt:
            names.append(f"contralateral {in_words(name)}")
        elif side in SIDES:
            names.append(on_side("left" if side == "right" else "right", in_words(name)))
    return tuple(names)
