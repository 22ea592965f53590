"""Region sets: pruning, by which a parent leaves a set that holds one of its children, and the planner's banks."""

from collections.abc import Iterable
from typing import Literal

from radcarve.anatomy.regions import SIDES, Region, RegionSet, ordered
from radcarve.util.record import Record


class Rule(Record):
    child: Region
    """The region whose presence in a set removes the parent."""
    parent: Region
    """The region that is removed."""
    kind: Literal["direct", "ancestor", "overlap"]
    """How the two are related: the parent holds the child directly, holds it through another region, or overlaps it."""


RULES: tuple[Rule, ...] = (
    *(
        Rule(child=f"{side} {part}", parent=f"{side} lung", kind="direct")
        for side in SIDES
        for part in ("upper lung zone", "mid lung zone", "lower lung zone", "apical zone", "costophrenic angle")
    ),
    *(Rule(child=f"{side} hilar structures", parent=f"{side} lung", kind="overlap") for side in SIDES),
    *(Rule(child=f"{side} hemidiaphragm", parent="abdomen", kind="overlap") for side in SIDES),
    Rule(child="upper mediastinum", parent="mediastinum", kind="direct"),
    *(Rule(child=child, parent="upper mediastinum", kind="direct") for child in ("aortic arch", "svc")),
    *(Rule(child=child, parent="mediastinum", kind="ancestor") for child in ("aortic arch", "svc")),
    *(
        Rule(child=child, parent="cardiac silhouette", kind="ancestor")
        for child in ("right atrium", "cavoatrial junction")
    ),
)
"""A reconstruction of the paper's 21 rules; docs/method.md gives the evidence. Each model stores its own list."""


def parents_of(regions: RegionSet, rules: Iterable[Rule] = RULES) -> RegionSet:
    return frozenset(rule.parent for rule in rules if rule.child in regions)


def prune(regions: RegionSet, rules: Iterable[Rule] = RULES) -> RegionSet:
    """Equation 1: one pass against the unpruned set, with no transitive closure."""
    return regions - parents_of(regions, rules)


def with_parents(regions: RegionSet, rules: Iterable[Rule] = RULES) -> RegionSet:
    """The set as Chest ImaGenome would link it, parents included."""
    return regions | parents_of(regions, rules)


Bank = Literal["broad", "cross", "specific"]

_DIFFICULT_PAIRS = ("upper lung zone", "mid lung zone", "apical zone", "hemidiaphragm", "clavicle")
DIFFICULT = ordered(["trachea", "svc", *(f"{side} {part}" for side in SIDES for part in _DIFFICULT_PAIRS)])
"""The paper's R_S."""


def bank_of(regions: RegionSet, difficult: tuple[str, ...] = DIFFICULT) -> Bank:
    """The bank of a set, by whether none, some or all of its members are difficult."""
    if regions.isdisjoint(difficult):
        return "broad"
    return "specific" if regions.issubset(difficult) else "cross"
