"""Finding tokens, by which the head's calls reach the planner and the generator as extra tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import REGIONS, RegionSet, side_of
from radcarve.models.condition import Condition
from radcarve.models.planner import Hints
from radcarve.models.units import to_members
from radcarve.safety.assessment import Call

_SIDES = (None, "right", "left", "both")
_ZONES = ("apical zone", "upper lung zone", "mid lung zone", "lower lung zone", "hilar structures")


@dataclass(frozen=True)
class UnitCalls:
    """The calls that one unit is to state, and the findings that it must leave to others."""

    stated: tuple[Call, ...] = ()
    elsewhere: tuple[str, ...] = ()
    """Findings that other units state, and that this one must not deny."""


def calls_for_unit(regions: RegionSet, calls: Sequence[Call]) -> UnitCalls:
    stated = tuple(call for call in calls if _belongs(call, regions))
    return UnitCalls(stated, tuple(call.finding for call in calls if call not in stated))


def _belongs(call: Call, regions: RegionSet) -> bool:
    """A unit states each call whose unpruned regions meet its own, as a target holds each such statement.

    A finding on both sides, or on an unknown one, stays out of a one-sided unit, whose boxes would give it one.
    """
    met = (with_parents(call.regions) & regions) | {r for r in regions if with_parents(frozenset([r])) & call.regions}
    return bool(met) and (
        call.side in ("right", "left") or {side_of(region) for region in met} not in ({"right"}, {"left"})
    )


class PlannerTokens(nn.Module):
    """Tells the planner in which regions each finding was called."""

    FINDING_AXES = {"regions": 0, "queries": 1}

    def __init__(self, findings: Sequence[str], width: int) -> None:
        super().__init__()
        self.findings = tuple(findings)
        self.regions = nn.Parameter(2 * torch.randn(len(findings), width))
        # Attention alone is slow to find the one or two regions that have a call, so the queries are told too.
        self.queries = nn.Parameter(2 * torch.randn(len(REGIONS), len(findings), width))

    def forward(self, images: Sequence[Sequence[Call]]) -> Hints | None:
        """The hints for each image's calls. A model with no findings has none."""
        if not self.findings:
            return None
        places = ({call.finding: call.regions for call in calls} for calls in images)
        called = torch.stack([to_members(each.get(name, frozenset()) for name in self.findings).T for each in places])
        called = called.to(self.regions)
        return Hints(called @ self.regions, torch.einsum("brf,rfw->brw", called, self.queries))


class GeneratorTokens(nn.Module):
    """Tells the generator which findings a unit is to state, with their sides, zones and doubt."""

    FINDING_AXES = {"identity": 0}

    def __init__(self, findings: Sequence[str], width: int) -> None:
        super().__init__()
        self.findings = tuple(findings)
        self.identity = nn.Parameter(torch.randn(len(findings), 2, width))
        self.marks = nn.Parameter(0.7 * torch.randn(len(_SIDES) + len(_ZONES), width))
        self.possible = nn.Parameter(0.7 * torch.randn(1, width))

    def forward(self, calls_by_unit: Sequence[UnitCalls]) -> Condition | None:
        """A token for each finding that a unit states, or must not deny."""
        if not self.findings:
            return None
        marks = torch.stack([self._marks(unit_calls) for unit_calls in calls_by_unit]).to(self.marks)
        tokens = torch.einsum("ufs,fsw->ufw", marks[..., :2], self.identity)
        tokens = tokens + marks[..., 2:] @ torch.cat([self.marks, self.possible])
        return Condition(tokens, marks.any(dim=2))

    def _marks(self, unit_calls: UnitCalls) -> Tensor:
        """Whether each finding is here or elsewhere and, if here, its side, its zones and its doubt."""
        marks = torch.zeros(len(self.findings), 3 + len(self.marks))
        for finding in unit_calls.elsewhere:
            marks[self.findings.index(finding), 1] = 1
        for call in unit_calls.stated:
            sides = [side == call.side for side in _SIDES]
            zones = [any(region.endswith(zone) for region in call.regions) for zone in _ZONES]
            marks[self.findings.index(call.finding)] = torch.tensor([True, False, *sides, *zones, call.possible])
        return marks
