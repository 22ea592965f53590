"""The box head without RoI maps.

RoIAlign is linear, so the first layer can be applied to the feature map, bin by bin, and its outputs interpolated.
A 16×16 map has a quarter as many cells as there are proposals.
"""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from radcarve.models.detector import SAMPLES, RoIHeads
from radcarve.runtime.linear import Builder


class BinnedHeads(nn.Module):
    """Gives what `RoIHeads` gives, for one image."""

    def __init__(self, heads: RoIHeads, build: Builder) -> None:
        super().__init__()
        head: Any = heads.box_head
        self.roi_size, self.size, self.coder = heads.roi_size, heads.size, heads.coder
        self.bins = nn.ModuleList(build(weight, None) for weight in _by_bin(head.fc6.weight, heads.roi_size**2))
        self.bias, self.second = head.fc6.bias, head.fc7
        self.box_predictor, self.dim_reduction = heads.box_predictor, heads.dim_reduction

    def forward(self, maps: Tensor, proposals: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        (boxes,), grid = proposals, maps.shape[-1]
        cells = maps[0].flatten(1).T.contiguous()
        across, down = (self._shares(boxes[:, axis::2] * grid / self.size, grid) for axis in (0, 1))
        hidden = self.bias.repeat(len(boxes), 1)
        for index, layer in enumerate(self.bins):
            shares = _outer(down[:, index // self.roi_size], across[:, index % self.roi_size])
            box, cell = shares.nonzero().unbind(dim=1)
            used, place = cell.unique(return_inverse=True)
            starts = torch.searchsorted(box.contiguous(), torch.arange(len(boxes), device=box.device))
            hidden += F.embedding_bag(
                place, layer(cells[used]), starts, mode="sum", per_sample_weights=shares[box, cell]
            )
        logits, deltas = self.box_predictor(self.second(hidden.relu()).relu())
        return logits, deltas.unflatten(1, (-1, 4)), _outer(down.mean(dim=1), across.mean(dim=1)) @ cells

    def _shares(self, edges: Tensor, grid: int) -> Tensor:
        """(N, 2) edges on one axis, within the map, to each cell's share of each bin: (N, bins, grid)."""
        count = self.roi_size * SAMPLES
        steps = (torch.arange(count, device=edges.device) + 0.5) / count
        points = edges[:, :1] + steps * (edges[:, 1:] - edges[:, :1]).clamp(min=1)
        distances = (points.clamp(0, grid - 1)[..., None] - torch.arange(grid, device=edges.device)).abs()
        shares = (1 - distances).clamp(min=0) * (points <= grid)[..., None]
        return shares.unflatten(1, (-1, SAMPLES)).mean(dim=2)


def _outer(down: Tensor, across: Tensor) -> Tensor:
    return (down[:, :, None] * across[:, None]).flatten(1)


def _by_bin(weight: Tensor, bins: int) -> Iterator[Tensor]:
    """Each bin's (out, channels). Several are gathered at a time, since the bins vary fastest."""
    for group in weight.unflatten(1, (-1, bins)).split(8, dim=2):
        yield from group.permute(2, 0, 1).contiguous()
