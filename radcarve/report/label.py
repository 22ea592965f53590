"""An annotator's correction of a draft. It is no `Report`: its sets are approved as they stand, and never rebuilt."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, AwareDatetime, Field, NonNegativeInt, PositiveInt, model_validator

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import Box, Region, ordered
from radcarve.imaging.radiograph import ImageInfo
from radcarve.language.sentences import split_sentences
from radcarve.report.record import ModelInfo, ReportRecord, Sentence, Unit
from radcarve.util.record import Record

Change = Literal["accepted", "changed", "added", "rejected"]
Key = TypeVar("Key")
FORMAT = 2
"""Version 1 lacks `reviewed.rest`, and is read as not vouching for the rest."""
Text = Annotated[str, Field(max_length=2000), AfterValidator(lambda text: " ".join(text.split()))]


class Statement(Record):
    """One sentence of a report, with the regions that it is about."""

    text: str
    regions: tuple[Region, ...]
    """Unpruned: parents as well as children."""


class LabelUnit(Record):
    """A region set and its text, as an annotator edits them."""

    id: PositiveInt
    """The draft's id for it, or any other for a unit that the annotator added."""
    regions: Annotated[tuple[Region, ...], AfterValidator(ordered)]
    text: Text = ""


class LesionBox(Record):
    """A box around one lesion."""

    id: PositiveInt
    finding: str
    """Its name in the vocabulary."""
    box: Box
    accepted: bool = True
    """False while it is only the model's proposal. Training leaves those out."""


class Reviewed(Record):
    """What the annotator vouches for. Training uses nothing else."""

    boxes: bool = True
    sets: bool = True
    text: bool = True
    rest: bool = False
    """The findings that the text does not name were looked for, and are absent. A blind label always says so."""


class Edit(Record):
    """The part of a label that the annotator writes."""

    schema_version: Literal[1, 2] = 2
    study: str
    revision: NonNegativeInt = 0
    """The revision of the label that it was made from; 0 when the study had none."""
    draft: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    """The SHA-256 of the model whose draft it started as."""
    boxes: dict[Region, Box] = {}
    """In the source image's pixels, shared by all units."""
    units: Annotated[tuple[LabelUnit, ...], Field(max_length=100)] = ()
    lesions: Annotated[tuple[LesionBox, ...], Field(max_length=100)] = ()
    reviewed: Reviewed = Reviewed()
    skip_reason: Text | None = None

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if len({unit.id for unit in self.units}) < len(self.units):
            raise ValueError("two of the `units` have the same id")
        if len({lesion.id for lesion in self.lesions}) < len(self.lesions):
            raise ValueError("two lesions have the same id")
        for name, box in self.named_boxes():
            if not _has_area(box):
                raise ValueError(f"the box of the {name} has no area; give x0, y0, x1, y1")
        if self.skip_reason == "":
            raise ValueError("a skip needs a reason")
        return self

    @property
    def filled(self) -> tuple[LabelUnit, ...]:
        """The units that have a region or some text."""
        return tuple(unit for unit in self.units if unit.regions or unit.text)

    def named_boxes(self) -> list[tuple[str, Box]]:
        """Each region's box with the region, and each lesion's with its finding."""
        return [*self.boxes.items(), *((lesion.finding, lesion.box) for lesion in self.lesions)]

    def says_the_same(self, other: "Edit") -> bool:
        """Whether the two agree in all that an annotator can change, whatever they were made from."""
        mine, theirs = ((e.boxes, set(e.filled), set(e.lesions), e.reviewed, e.skip_reason) for e in (self, other))
        return mine == theirs


class Changes(Record):
    """What became of each box, unit and lesion of the draft, and which are new."""

    boxes: dict[Region, Change]
    sets: dict[int, Change]
    texts: dict[int, Change]
    lesions: dict[int, Change] = {}
    """A proposal that was neither accepted nor deleted is not listed."""


class Label(Edit):
    """A submitted edit, with who made it, when, and what it changed."""

    revision: PositiveInt
    annotator: str
    time: AwareDatetime
    image: ImageInfo
    model: ModelInfo
    blind: bool
    """The annotator was shown the model's boxes, but none of its sets or text."""
    statements: tuple[Statement, ...]
    changes: Changes

    @property
    def edit(self) -> Edit:
        """The label, open for another correction."""
        return Edit(**{name: getattr(self, name) for name in Edit.model_fields})


def new_id(taken: Iterable[int]) -> int:
    """For a unit or lesion that is added. It is above any that a draft has, so it is never taken for a drafted one."""
    return max([100, *taken]) + 1


def is_to_approve(sentence: Sentence) -> bool:
    """Whether it is text for a label. A rule's "The lungs need review" is a prompt to look, and is not."""
    return sentence.rule in (None, "finding")


def shown_units(draft: ReportRecord) -> Iterator[tuple[Unit, LabelUnit]]:
    """Each of the draft's units, with what an annotator is shown of it.

    A sentence about one side of a set that has both is shown as a unit of its own, which has only that side.
    """
    spare = count(max((unit.id for unit in draft.units), default=0) + 1)
    for unit in draft.units:
        texts = defaultdict(list)
        for sentence in draft.sentences:
            if sentence.units[0] == unit.id and is_to_approve(sentence):
                texts[draft.shown_with(sentence)].append(sentence.text)
        if not texts and (unit.text or unit.existence):
            texts[unit.regions] = []
        for at, regions in enumerate(sorted(texts, key=len, reverse=True)):
            yield unit, LabelUnit(id=next(spare) if at else unit.id, regions=regions, text=" ".join(texts[regions]))


def first_edit(study: str, draft: ReportRecord, blind: bool) -> Edit:
    """The draft as an annotator gets it: its boxes, its units as they are shown, and its lesions as proposals."""
    boxes = {region: found.box for region, found in draft.regions.items() if _has_area(found.box)}
    if blind:
        return Edit(study=study, draft=draft.model.digest, boxes=boxes)
    units = (shown for _, shown in shown_units(draft))
    raised = (finding for finding in draft.findings if finding.status in ("present", "possible"))
    proposed = ((finding.name, box) for finding in raised for box in finding.boxes if _has_area(box))
    lesions = (LesionBox(id=n, finding=name, box=box, accepted=False) for n, (name, box) in enumerate(proposed, 1))
    return Edit(study=study, draft=draft.model.digest, boxes=boxes, units=tuple(units), lesions=tuple(lesions))


def statements_of(edit: Edit) -> tuple[Statement, ...]:
    return tuple(
        Statement(text=sentence, regions=ordered(with_parents(frozenset(unit.regions))))
        for unit in edit.units
        for sentence in split_sentences(unit.text)
    )


def changes_between(before: Edit, after: Edit) -> Changes:
    proposed = {lesion.id for lesion in after.lesions if not lesion.accepted}
    kept = {unit.id for unit in after.units}
    # The viewers show no unit that lacks text, so to leave one out is not to reject it.
    shown = {unit.id: unit.regions for unit in before.units if unit.text or unit.id in kept}
    return Changes(
        boxes=_compare(before.boxes, after.boxes),
        sets=_compare(shown, {unit.id: unit.regions for unit in after.units}),
        texts=_compare(*({unit.id: unit.text for unit in edit.units if unit.text} for edit in (before, after))),
        lesions=_compare(
            *({e.id: (e.finding, e.box) for e in edit.lesions if e.id not in proposed} for edit in (before, after))
        ),
    )


def _has_area(box: Box) -> bool:
    return box[2] > box[0] and box[3] > box[1]


def _compare(before: Mapping[Key, object], after: Mapping[Key, object]) -> dict[Key, Change]:
    def change(key: Key) -> Change:
        if key in before and key in after:
            return "accepted" if before[key] == after[key] else "changed"
        return "added" if key in after else "rejected"

    return {key: change(key) for key in {**before, **after}}
