"""What the generator reads for a unit: `[u_t, z_1 … z_K]`, and the finding tokens of a model that has them."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from radcarve.anatomy.pruning import with_parents
from radcarve.anatomy.regions import REGIONS, RegionSet, side_of
from radcarve.models.evidence import Evidence
from radcarve.models.layers import GatedFusion, projection
from radcarve.models.units import to_members
from radcarve.reporting.assessment import Call

_SIDES = (None, "right", "left", "both")
_ZONES = ("apical zone", "upper lung zone", "mid lung zone", "lower lung zone", "hilar structures")
_MARKS = 2 + len(_SIDES) + len(_ZONES)


@dataclass(frozen=True, eq=False)
class Prompt:
    """A unit to write."""

    image: int
    """Its image's place in the batch of evidence."""
    regions: RegionSet
    state: Tensor | None = None
    """The planner's h_t. A set from the ground truth, or from a person, has none, and so no set token."""
    stated: tuple[Call, ...] = ()
    """Findings that this unit should state."""
    elsewhere: tuple[str, ...] = ()
    """Findings that other units state, and that this one must not deny."""


def prompt_for(image: int, regions: RegionSet, state: Tensor | None, calls: Sequence[Call]) -> Prompt:
    stated = tuple(call for call in calls if _belongs(call, regions))
    return Prompt(image, regions, state, stated, tuple(call.finding for call in calls if call not in stated))


def _belongs(call: Call, regions: RegionSet) -> bool:
    """A unit states each call whose unpruned regions meet its own, as a target holds each such statement.

    A finding whose side is unknown stays out of a one-sided unit, whose boxes would give it a side.
    """
    met = (with_parents(call.regions) & regions) | {r for r in regions if with_parents(frozenset([r])) & call.regions}
    return bool(met) and (call.side is not None or {side_of(region) for region in met} not in ({"right"}, {"left"}))


def called_regions(calls: Sequence[Call], findings: Sequence[str]) -> Tensor:
    """(29, F): the planner's view of the calls."""
    regions = {call.finding: call.regions for call in calls}
    return to_members(regions.get(finding, frozenset()) for finding in findings).T.float()


@dataclass(frozen=True)
class Condition:
    tokens: Tensor
    """(U, M, W)"""
    visible: Tensor
    """(U, M) bool"""


class Conditioner(nn.Module):
    def __init__(
        self,
        width: int,
        *,
        encoder_width: int,
        cells: int,
        cell_width: int,
        detector_width: int,
        planner_width: int,
        findings: int,
        dropout: float,
    ) -> None:
        """A `cell_width` of 0 leaves the encoder's features out."""
        super().__init__()
        self.planner_width = planner_width
        self.detector = projection(detector_width, width, dropout)
        self.local = None
        if cell_width:
            cell = nn.Sequential(nn.Dropout(dropout), nn.Linear(encoder_width, cell_width), nn.Flatten(-2))
            self.local, self.fusion = nn.Sequential(cell, projection(cells * cell_width, width, 0)), GatedFusion(width)
        self.identity = nn.Parameter(torch.randn(len(REGIONS), width))
        self.set_token = projection(planner_width, width, dropout)
        self.set_gate = nn.Parameter(torch.tensor(0.0))
        self.finding_identity = nn.Parameter(torch.randn(findings, 2, width))
        self.finding_marks = nn.Parameter(0.7 * torch.randn(_MARKS - 2, width))

    def forward(
        self, evidence: Evidence, detector_features: Tensor, prompts: Sequence[Prompt], findings: Sequence[str]
    ) -> Condition:
        """`findings` names the finding tokens, in order. Each prompt needs a detected member."""
        device = detector_features.device
        images = torch.tensor([prompt.image for prompt in prompts], device=device)
        members = to_members(prompt.regions for prompt in prompts).to(device) & evidence.detected[images]
        if not members.any(dim=1).all():
            raise ValueError("a unit has no detected member")
        unit, region = members.nonzero().unbind(dim=1)
        z = self.detector(detector_features[images[unit], region])
        if self.local is not None:
            z = self.fusion(z, self.local(evidence.inside[images[unit], region]))
        z = z + self.identity[region]
        z = z.new_zeros(*members.shape, z.shape[-1]).index_put((unit, region), z)

        blank = z.new_zeros(self.planner_width)
        states = torch.stack([blank if prompt.state is None else prompt.state.to(z) for prompt in prompts])
        u = self.set_gate.sigmoid() * self.set_token(states)
        planned = torch.tensor([prompt.state is not None for prompt in prompts], device=device)

        marks = torch.stack([_marks(prompt, findings) for prompt in prompts]).to(z)
        f = torch.einsum("ufs,fsw->ufw", marks[..., :2], self.finding_identity) + marks[..., 2:] @ self.finding_marks
        visible = torch.cat([planned[:, None], members, marks.any(dim=2)], dim=1)
        return _compact(torch.cat([u[:, None], z, f], dim=1), visible)


def _marks(prompt: Prompt, findings: Sequence[str]) -> Tensor:
    """(F, marks): whether each finding is here or elsewhere and, if here, its side and zones."""
    marks = torch.zeros(len(findings), _MARKS)
    for finding in prompt.elsewhere:
        marks[findings.index(finding), 1] = 1
    for call in prompt.stated:
        sides = [side == call.side for side in _SIDES]
        zones = [any(region.endswith(zone) for region in call.regions) for zone in _ZONES]
        marks[findings.index(call.finding)] = torch.tensor([True, False, *sides, *zones])
    return marks


def _compact(tokens: Tensor, visible: Tensor) -> Condition:
    """Move each unit's visible tokens to the front, in order, and cut off what no unit sees."""
    order = (~visible).byte().argsort(dim=1, stable=True)[:, : int(visible.sum(dim=1).max())]
    return Condition(tokens.take_along_dim(order[..., None], dim=1), visible.gather(1, order))
