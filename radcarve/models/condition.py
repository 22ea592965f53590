"""What the generator reads for a unit: `[u_t, z_1 … z_K]`, the set token and its members' region tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from radcarve.anatomy.regions import REGIONS, RegionSet
from radcarve.models.evidence import Evidence
from radcarve.models.layers import GatedFusion, projection
from radcarve.models.units import to_members


@dataclass(frozen=True, eq=False)
class Prompt:
    """A unit to write."""

    image: int
    """Its image's place in the batch of evidence."""
    regions: RegionSet
    state: Tensor | None = None
    """The planner's h_t. A set from the ground truth, or from a person, has none, and so no set token."""


@dataclass(frozen=True)
class Condition:
    tokens: Tensor
    """(U, M, W)"""
    visible: Tensor
    """(U, M) bool"""


class Standardiser(nn.Module):
    """Takes from a region's cells what they usually hold, so that what is left is what this image has."""

    mean: Tensor
    scale: Tensor

    def __init__(self, cells: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(len(REGIONS), cells, width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, evidence: Evidence) -> None:
        weights = evidence.detected / evidence.detected.sum(dim=0).clamp(min=1)
        self.mean = torch.einsum("br,brcw->rcw", weights, evidence.inside)
        self.scale = (evidence.inside - self.mean)[evidence.detected].std(dim=(0, 1), correction=0) + 1e-3

    def forward(self, cells: Tensor, regions: Tensor) -> Tensor:
        return (cells - self.mean[regions]) / self.scale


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
        dropout: float,
        standardise: bool,
    ) -> None:
        """A `cell_width` of 0 leaves the encoder's features out."""
        super().__init__()
        self.planner_width = planner_width
        self.detector = projection(detector_width, width, dropout)
        self.local, self.standardiser = None, Standardiser(cells, encoder_width) if standardise else None
        if cell_width:
            cell = nn.Sequential(nn.Dropout(dropout), nn.Linear(encoder_width, cell_width), nn.Flatten(-2))
            self.local, self.fusion = nn.Sequential(cell, projection(cells * cell_width, width, 0)), GatedFusion(width)
        self.identity = nn.Parameter(torch.randn(len(REGIONS), width))
        self.set_token = projection(planner_width, width, dropout)
        self.set_gate = nn.Parameter(torch.tensor(0.0))

    def forward(
        self, evidence: Evidence, detector_features: Tensor, prompts: Sequence[Prompt], extra: Condition | None = None
    ) -> Condition:
        """`extra` is optional further tokens for each unit. Each prompt needs a detected member."""
        device = detector_features.device
        images = torch.tensor([prompt.image for prompt in prompts], device=device)
        members = to_members(prompt.regions for prompt in prompts).to(device) & evidence.detected[images]
        if not members.any(dim=1).all():
            raise ValueError("a unit has no detected member")
        unit, region = members.nonzero().unbind(dim=1)
        z = self.detector(detector_features[images[unit], region])
        if self.local is not None:
            cells = evidence.inside[images[unit], region]
            z = self.fusion(z, self.local(self.standardiser(cells, region) if self.standardiser else cells))
        z = z + self.identity[region]
        z = z.new_zeros(*members.shape, z.shape[-1]).index_put((unit, region), z)

        blank = z.new_zeros(self.planner_width)
        states = torch.stack([blank if prompt.state is None else prompt.state.to(z) for prompt in prompts])
        u = self.set_gate.sigmoid() * self.set_token(states)
        planned = torch.tensor([prompt.state is not None for prompt in prompts], device=device)

        # Equation 4: the condition [u_t, z_1 … z_K].
        tokens, visible = torch.cat([u[:, None], z], dim=1), torch.cat([planned[:, None], members], dim=1)
        if extra:
            tokens, visible = torch.cat([tokens, extra.tokens], dim=1), torch.cat([visible, extra.visible], dim=1)
        return _compact(tokens, visible)


def _compact(tokens: Tensor, visible: Tensor) -> Condition:
    """Move each unit's visible tokens to the front, in order, and cut off what no unit sees."""
    order = (~visible).byte().argsort(dim=1, stable=True)[:, : int(visible.sum(dim=1).max())]
    return Condition(tokens.take_along_dim(order[..., None], dim=1), visible.gather(1, order))
