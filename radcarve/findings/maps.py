"""A map of each finding over the encoder's patches, and the lesion boxes that are read from it."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor, nn

from radcarve.anatomy.regions import REGIONS

_ZOOM = 4


class MapBranch(nn.Module):
    """Each member's patch features, with the anatomy that they lie in and their neighbours, to a logit a finding."""

    def __init__(self, members: int, width: int, findings: int, dropout: float) -> None:
        super().__init__()
        self.members = members
        self.anatomy = nn.Parameter(0.1 * torch.randn(len(REGIONS), members * width))
        self.neighbours = nn.Conv2d(members * width, members * width, 3, padding=1, groups=members)
        self.overall = nn.Conv2d(members * width, members * width, 1, groups=members)
        self.dropout = nn.Dropout2d(dropout)
        self.out = nn.Parameter(torch.zeros(members, width, findings))

    def forward(self, hidden: Tensor, weights: Tensor) -> Tensor:
        """(B, G², members * width) and each region's (B, 29, G²) share of each patch, to (members, B, F, G²)."""
        inside = weights / weights.amax(dim=2, keepdim=True).clamp(min=1e-9)
        x = hidden + inside.transpose(1, 2) @ self.anatomy
        x = x.unflatten(1, (round(x.shape[1] ** 0.5), -1)).permute(0, 3, 1, 2)
        x = self.dropout(x + F.gelu(self.neighbours(x) + self.overall(x.mean(dim=(2, 3), keepdim=True))))
        return torch.einsum(
            "bpkh,khf->kbfp", x.permute(0, 2, 3, 1).flatten(1, 2).unflatten(2, (self.members, -1)), self.out
        )


def nearest_sites(boxes: Tensor, sites: Tensor, grid: int) -> Tensor:
    """(B, F, G²): the site of each finding to which each patch belongs.

    `boxes` is (B, 29, 4) as fractions, zero where unknown, and `sites` is (29, F) bool.
    """
    axis = (torch.arange(grid, device=boxes.device) + 0.5) / grid
    centres = torch.cartesian_prod(axis, axis).flip(1)
    low, high = boxes[:, :, None, :2], boxes[:, :, None, 2:]
    beyond = torch.maximum(low - centres, centres - high).clamp(min=0).norm(dim=-1)
    distance = beyond + 0.01 * ((low + high) / 2 - centres).norm(dim=-1) + 10 * ~boxes.any(dim=2, keepdim=True)
    kinds, kind_of = sites.T.unique(dim=0, return_inverse=True)
    members = [kind.nonzero()[:, 0] for kind in kinds]
    return torch.stack([each[distance[:, each].min(dim=1).indices] for each in members], dim=1)[:, kind_of]


def pool_by_site(maps: Tensor, cells: Tensor) -> Tensor:
    """(members, B, F, G²) to (members, B, 29, F): the log-sum-exp of each site's patches."""
    top = maps.detach().amax(dim=-1, keepdim=True)
    sums = maps.new_zeros(*maps.shape[:-1], len(REGIONS)).scatter_add(-1, cells.expand_as(maps), (maps - top).exp())
    return (sums.clamp(min=1e-12).log() + top).transpose(-1, -2)


@dataclass(frozen=True, eq=False)
class LesionMap:
    """One finding's map on one image. Points and boxes are fractions of the model's square."""

    logits: NDArray[np.float32]
    """(G, G)"""
    cells: NDArray[np.uint8]
    """(G, G): the index of each patch's site."""

    def peak(self) -> tuple[float, float]:
        fine = self._fine()
        row, column = np.unravel_index(fine.argmax(), fine.shape)
        return (float(column) + 0.5) / len(fine), (float(row) + 0.5) / len(fine)

    def boxes(self, sites: list[int], side: list[int], extent: float) -> list[tuple[float, float, float, float]]:
        """Round the strongest spots in `sites`. A box may reach into the other sites of its `side`.

        There is at most one for each site of the side, so an effusion has a single box.
        """
        fine, cells = self._fine(), self.cells.repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1)
        seeds = np.where(np.isin(cells, sites), fine, -np.inf)
        spots, count = ndimage.label(np.isin(cells, side) & (fine >= seeds.max() - extent))
        peaks = ndimage.maximum(seeds, spots, range(1, count + 1))
        found = sorted(zip(peaks, ndimage.find_objects(spots), strict=True), key=lambda spot: -spot[0])
        # Half a patch is added all round, as no lesion is smaller than the patch that found it.
        size, rim = len(fine), _ZOOM / 2
        return [
            ((x.start - rim) / size, (y.start - rim) / size, (x.stop + rim) / size, (y.stop + rim) / size)
            for peak, (y, x) in found[: len(side)]
            if np.isfinite(peak)
        ]

    def _fine(self) -> NDArray[np.float32]:
        floored = np.maximum(self.logits, self.logits.max() - 20)
        return ndimage.zoom(floored, _ZOOM, order=2, mode="nearest", grid_mode=True)
