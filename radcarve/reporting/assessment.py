"""What a model's finding head concluded about one image: the evidence that the safety rules hold the text to."""

from dataclasses import dataclass
from typing import Literal

from radcarve.anatomy.regions import RegionSet


@dataclass(frozen=True)
class Call:
    """A finding that the head says is present."""

    finding: str
    side: Literal["right", "left", "both"] | None
    """None when the evidence supports no side, which must then go unsaid."""
    regions: RegionSet
    """Where it is, pruned. Both sides' regions when the side is None."""


@dataclass(frozen=True)
class Assessment:
    calls: tuple[Call, ...] = ()
    review_regions: RegionSet = frozenset()
    """Regions that look abnormal, or unlike anything in training, whether or not a finding is called there."""
    assessed: frozenset[str] = frozenset()
    """The findings that the model was shown to detect. It may neither state nor deny any other."""
