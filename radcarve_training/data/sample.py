"""The one training sample that every kind of corpus becomes."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat

from radcarve.anatomy.regions import Box, Region
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging.loader import load
from radcarve.imaging.radiograph import Radiograph
from radcarve.report.label import Statement
from radcarve.util.record import Record

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
EXPERT_SET = "expert labels"
"""The attribute of images that a panel of radiologists labelled whatever they showed, unlike those with only a box."""
PANEL = "panel"
"""Among a sample's `readings`, the majority of the radiologists who are its reference."""


class FindingLabel(Record):
    """What a source says of one finding in one image."""

    present: bool
    source: Literal["people", "mined", "model"] = "people"
    """People looked at the image, a program mined the label from a report, or a model looked at the image."""
    votes: float | None = Field(default=None, ge=0, le=1)
    """The share of its readers who saw the finding, where several read the image."""
    side: Literal["right", "left", "both"] | None = None
    """The finding's side, where the source states it."""
    boxes: tuple[Box, ...] = ()
    """The lesions, in the pixels of the sample's image file."""
    complete: bool = False
    """Every lesion of this finding is boxed, so the rest of the image is clear of it."""


class Sample(Record):
    """An image with whatever is known of it: boxes, a report, labels."""

    id: str
    image: Path
    split: Split
    patient: str
    view: Literal["frontal", "lateral"] = "frontal"
    pixel_aspect: PositiveFloat | None = None
    """A pixel's height over its width, where the file does not say or is a squashed copy."""
    boxes: dict[Region, Box] = {}
    """The regions' boxes, in source pixels. A region that is not here is unknown, not absent."""
    outlined: tuple[Region, ...] = ()
    """The regions whose boxes people drew or outlined. The other boxes are rule-derived, or a model's."""
    report: str = ""
    """The Findings section as written, or the Impression where there is none."""
    statements: tuple[Statement, ...] = ()
    sets: tuple[tuple[Region, ...], ...] | None = None
    """Sets that an annotator approved. They are the units as they stand; otherwise the statements give the units."""
    impression: tuple[Statement, ...] = ()
    """The Impression's statements, where it stands beside Findings. They label findings, and are no target text."""
    unknown: tuple[str, ...] = ()
    """The families of findings that a report only calls unchanged, or that a label's draft never assessed and nobody
    vouched for. The text's silence denies every other."""
    codes: tuple[str, ...] | None = None
    """Independent finding codes, such as Open-i's MeSH terms, for evaluation alone. None when uncoded."""
    findings: dict[str, FindingLabel] = {}
    """The labels, by the vocabulary's families. A finding that is not here is unknown, not absent."""
    weight: PositiveFloat = 1.0
    """How much it counts in calibration. It is below 1 where a queue sought out images like this one."""
    readings: dict[str, tuple[str, ...]] = {}
    """The families that a panel saw, and that each radiologist outside it saw, for evaluation alone."""
    attributes: dict[str, str] = {}
    """The source's other columns, under lower-case names, such as "view" (PA or AP), "age" and "sex"."""


def load_radiograph(sample: Sample) -> Radiograph:
    radiograph = load(sample.image)
    return replace(radiograph, pixel_aspect=sample.pixel_aspect) if sample.pixel_aspect else radiograph


def open_image(sample: Sample) -> Radiograph:
    """`prepare` has read the file before, so a failure now is the corpus's fault and not a system's refusal."""
    try:
        return load_radiograph(sample)
    except InputRejected as rejection:
        raise RadCarveError(f"cannot read {sample.image} ({rejection}); prepare the corpus again") from None
