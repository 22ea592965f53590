"""Layers for inference, on the kernels that PyTorch ships."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from radcarve.models.detector import SAMPLES, RoIHeads
from radcarve.runtime.rounding import INPUTS, in_parts, round_layer, round_rows

Builder = Callable[[Tensor, Tensor | None], nn.Module]
"""Makes a layer from an (out, in) weight and a bias, and keeps no reference to either."""


class Plain(nn.Module):
    """Takes and gives float32, whatever it computes in."""

    weight: Tensor
    bias: Tensor | None

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.register_buffer("weight", weight.to(dtype, copy=True))
        self.register_buffer("bias", None if bias is None else bias.to(dtype, copy=True))

    def forward(self, x: Tensor) -> Tensor:
        return F.linear(x.to(self.weight.dtype), self.weight, self.bias).float()


class Packed(nn.Module):
    """As `Plain`, but laid out once for oneDNN. A plain product lays its weight out each time."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype).contiguous(), None)
        self._bias = None if bias is None else bias.to(dtype, copy=True)

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self._weight.dtype).contiguous()
        return torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, "none", [], "").float()


class Int8(nn.Module):
    """A `RoundedLayer` on FBGEMM."""

    def __init__(self, weight: Tensor, bias: Tensor | None, typical: Tensor | None = None) -> None:
        super().__init__()
        layer, zeros = round_layer(weight, bias, typical), torch.zeros(len(weight), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # That quantized tensors are deprecated.
            quantized = torch._make_per_channel_quantized_tensor(layer.whole, layer.scales.double(), zeros, 0)
            self._weight = torch.ops.quantized.linear_prepack(quantized, None)
        self._layer = replace(layer, whole=torch.empty(0))

    def forward(self, x: Tensor) -> Tensor:
        parts = [self._product(rows) for rows in in_parts(x.reshape(-1, x.shape[-1]))]
        return (torch.cat(parts) if len(parts) > 1 else parts[0]).view(*x.shape[:-1], len(self._layer.bias))

    def _product(self, rows: Tensor) -> Tensor:
        layer = self._layer
        whole, scales = round_rows((rows - layer.mean).mul_(layer.signs), INPUTS)
        y = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(whole, 1.0, 128, self._weight)
        return torch.addcmul(layer.bias, y, scales, out=y).addmm_(rows[:, layer.wide], layer.wide_weight.T)


class Unfolded(nn.Module):
    """A convolution that keeps its map's size, as a linear layer over each cell's neighbourhood."""

    def __init__(self, convolution: nn.Conv2d, build: Builder) -> None:
        super().__init__()
        self.side = convolution.kernel_size[0]
        self.layer = build(convolution.weight.permute(0, 2, 3, 1).flatten(1), convolution.bias)

    def forward(self, maps: Tensor) -> Tensor:
        cells = F.pad(maps.permute(0, 2, 3, 1), (0, 0, *[self.side // 2] * 4))
        windows = cells.unfold(1, self.side, 1).unfold(2, self.side, 1)
        return self.layer(windows.movedim(3, -1).flatten(3)).permute(0, 3, 1, 2)


class BinnedHeads(nn.Module):
    """Gives what `RoIHeads` gives, for one image, without RoI maps.

    RoIAlign is linear, so the first layer can be applied to the feature map, bin by bin, and its outputs interpolated.
    A 16×16 map has a quarter as many cells as there are proposals.
    """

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
