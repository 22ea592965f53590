"""An annotator's correction of a draft. It is no `Report`: its sets are approved as they stand, and never rebuilt."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, AwareDatetime, Field, NonNegativeInt, PositiveInt, model_validator

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import Box, Region, ordered
from radcarve.imaging.radiograph import ImageInfo
from radcarve.language.sentences import split_sentences
from radcarve.record import Record
from radcarve.reporting.report import ModelInfo, Report

Change = Literal["accepted", "changed", "added", "rejected"]
Key = TypeVar("Key")
Text = Annotated[str, Field(max_length=2000), AfterValidator(lambda text: " ".join(text.split()))]


class Statement(Record):
    text: str
    regions: tuple[Region, ...]
    """Unpruned: parents as well as children."""


class LabelUnit(Record):
    id: PositiveInt
    """The draft's id for it, or any other for a unit that the annotator added."""
    regions: Annotated[tuple[Region, ...], AfterValidator(ordered)]
    text: Text = ""


class Reviewed(Record):
    """What the annotator vouches for. Training uses nothing else."""

    boxes: bool = True
    sets: bool = True
    text: bool = True


class Edit(Record):
    """The part of a label that the annotator writes."""

    schema_version: Literal[1] = 1
    study: str
    revision: NonNegativeInt = 0
    """Of the label that it was made from; 0 when the study had none."""
    draft: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    """The SHA-256 of the model whose draft it started as."""
    boxes: dict[Region, Box] = {}
    """In the source image's pixels, shared by all units."""
    units: Annotated[tuple[LabelUnit, ...], Field(max_length=100)] = ()
    reviewed: Reviewed = Reviewed()
    skip_reason: Text | None = None

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if len({unit.id for unit in self.units}) < len(self.units):
            raise ValueError("two units have the same id")
        for region, (x0, y0, x1, y1) in self.boxes.items():
            if x1 <= x0 or y1 <= y0:
                raise ValueError(f"the box of the {region} has no area; give x0, y0, x1, y1")
        if self.skip_reason == "":
            raise ValueError("a skip needs a reason")
        return self


class Changes(Record):
    """What became of each box and unit of the draft, and which are new."""

    boxes: dict[Region, Change]
    sets: dict[int, Change]
    texts: dict[int, Change]


class Label(Edit):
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


def first_edit(study: str, draft: Report, blind: bool) -> Edit:
    """The draft as an annotator gets it: each planned unit, with the sentences that viewers show with it.

    A sentence that a safety rule wrote ("The lungs need review") is a prompt to look, and no text to approve.
    """
    units = tuple(
        LabelUnit(
            id=unit.id,
            regions=unit.regions,
            text=" ".join(each.text for each in draft.sentences if each.units[0] == unit.id and not each.rule),
        )
        for unit in draft.units
        if not blind and (unit.text or unit.existence)
    )
    boxes = {region: found.box for region, found in draft.regions.items()}
    boxes = {region: box for region, box in boxes.items() if box[2] > box[0] and box[3] > box[1]}
    return Edit(study=study, draft=draft.model.sha256, boxes=boxes, units=units)


def statements_of(edit: Edit) -> tuple[Statement, ...]:
    return tuple(
        Statement(text=sentence, regions=ordered(with_parents(frozenset(unit.regions))))
        for unit in edit.units
        for sentence in split_sentences(unit.text)
    )


def changes_between(before: Edit, after: Edit) -> Changes:
    return Changes(
        boxes=_compare(before.boxes, after.boxes),
        sets=_compare(*({unit.id: unit.regions for unit in edit.units} for edit in (before, after))),
        texts=_compare(*({unit.id: unit.text for unit in edit.units if unit.text} for edit in (before, after))),
    )


def _compare(before: Mapping[Key, object], after: Mapping[Key, object]) -> dict[Key, Change]:
    def change(key: Key) -> Change:
        if key in before and key in after:
            return "accepted" if before[key] == after[key] else "changed"
        return "added" if key in after else "rejected"

    return {key: change(key) for key in {**before, **after}}
