"""The planner's outputs to units."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from radcarve.anatomy.pruning import Rule, prune, with_parents
from radcarve.anatomy.regions import REGIONS, RegionSet, ordered
from radcarve.models.planner import PlannerConfig, Plans


@dataclass(frozen=True, eq=False)
class PlannedUnit:
    query: int
    regions: RegionSet
    logit: float
    """The logit of existence, before calibration."""
    state: Tensor
    """(W,): h_t, the source of the set token."""


def select_units(
    plans: Plans, detected: Tensor, config: PlannerConfig, rules: Sequence[Rule], layer: int = -1
) -> list[list[PlannedUnit]]:
    """For each image and each query that exists: drop undetected regions, prune, and keep the set if any is left."""
    logits = plans.existence[layer]
    exists = logits.sigmoid() >= config.existence_threshold
    members = (plans.membership[layer].sigmoid() >= config.membership_threshold) & detected[:, None]
    units: list[list[PlannedUnit]] = [[] for _ in detected]
    for image, query in exists.nonzero().tolist():
        if regions := prune(to_set(members[image, query]), rules):
            units[image].append(PlannedUnit(query, regions, logits[image, query].item(), plans.states[image, query]))
    return units


def unbind(units: Sequence[PlannedUnit], merge: bool) -> list[PlannedUnit]:
    """The units of a model without set binding. Sets overlap as they did before they were pruned."""
    sets = unbound_sets([with_parents(unit.regions) if merge else unit.regions for unit in units], merge)
    return [replace(next(unit for unit in units if unit.regions & regions), regions=regions) for regions in sets]


def unbound_sets(sets: Iterable[RegionSet], merge: bool) -> list[RegionSet]:
    """Each region that is in any of the sets by itself or, with `merge`, each chain of sets that overlap."""
    if not merge:
        return list(dict.fromkeys(frozenset([region]) for regions in sets for region in ordered(regions)))
    merged: list[RegionSet] = []
    for regions in sets:
        joined = regions.union(*(each for each in merged if each & regions))
        merged = [*(each for each in merged if not each & regions), joined]
    return merged


def to_set(members: Tensor) -> RegionSet:
    return frozenset(region for region, member in zip(REGIONS, members.tolist(), strict=True) if member)


def to_members(sets: Iterable[RegionSet]) -> Tensor:
    """(N, 29) bool"""
    rows = [[region in regions for region in REGIONS] for regions in sets]
    return torch.tensor(rows, dtype=torch.bool).reshape(-1, len(REGIONS))
