"""What a model's finding head concluded about one image: the evidence that the safety rules hold the text to."""

from dataclasses import dataclass
from typing import Literal

from radcarve.anatomy.regions import RegionSet

CallSide = Literal["right", "left", "both"] | None


@dataclass(frozen=True)
class Call:
    """A finding that the head raises."""

    finding: str
    side: CallSide
    """None when the evidence supports no side, which must then go unsaid."""
    regions: RegionSet
    """Where it is, pruned. Both sides' regions when the side is None."""
    possible: bool = False
    """The head is less sure of it, and the text must say so."""


@dataclass(frozen=True)
class Assessment:
    calls: tuple[Call, ...] = ()
    review_regions: RegionSet = frozenset()
    """Regions that look abnormal though no call explains it, or unlike anything in training."""
    ruled_out: frozenset[str] = frozenset()
    """The findings that the text may deny."""
