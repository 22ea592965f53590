"""Linear layers for inference, each in one arithmetic, on the kernels that PyTorch ships."""

import math
import warnings
from collections.abc import Callable

import torch
import torch.nn.functional as F
from scipy.linalg import hadamard
from torch import Tensor, nn

Builder = Callable[[Tensor, Tensor | None], nn.Module]
"""Makes a layer from an (out, in) weight and a bias, and keeps no reference to either."""
_TURNED = 32
_OUTPUTS = 1024
"""Rounded at a time, so that no second float copy of a weight is needed."""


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
    """Float32, laid out once for oneDNN. A plain product lays its weight out each time, which dwarfs a few rows."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), None)
        self._bias = None if bias is None else bias.clone()

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x.contiguous(), self._weight, self._bias, "none", [], "")


class Int8(nn.Module):
    """Weights with a scale for each output, and inputs with one for each row, so that no row affects another.

    Both are first turned by a Hadamard matrix, which keeps their product and spreads a large value over its neighbours.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        side = math.gcd(weight.shape[1], _TURNED)
        signs = torch.randint(2, (side, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
        self._turn = signs * torch.from_numpy(hadamard(side)).float() / side**0.5
        whole, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight), 1)
        for start in range(0, len(weight), _OUTPUTS):
            rows = slice(start, start + _OUTPUTS)
            scaled, scales[rows] = self._scaled(weight[rows], 127)
            whole[rows] = scaled.round_()
        zeros = torch.zeros(len(weight), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # That quantized tensors are deprecated.
            quantized = torch._make_per_channel_quantized_tensor(whole, scales[:, 0].double(), zeros, 0)
            self._weight = torch.ops.quantized.linear_prepack(quantized, None)
        self._bias = torch.zeros(len(weight)) if bias is None else bias.clone()

    def forward(self, x: Tensor) -> Tensor:
        scaled, scales = self._scaled(x, 63)  # Seven bits, since AVX2 sums two products in sixteen.
        y = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(scaled, 1.0, 64, self._weight)
        return torch.addcmul(self._bias, y, scales, out=y)

    def _scaled(self, x: Tensor, largest: int) -> tuple[Tensor, Tensor]:
        turned = (x.reshape(-1, len(self._turn)) @ self._turn).view(x.shape)
        reach = torch.maximum(turned.amax(dim=-1, keepdim=True), -turned.amin(dim=-1, keepdim=True))
        scales = reach.clamp_(min=1e-12) / largest
        return turned.div_(scales), scales


class Unfolded(nn.Module):
    """A convolution that keeps its map's size, as a linear layer over each cell's neighbourhood."""

    def __init__(self, convolution: nn.Conv2d, build: Builder) -> None:
        super().__init__()
        self.side = convolution.kernel_size[0]
        self.layer = build(convolution.weight.flatten(1), convolution.bias)

    def forward(self, maps: Tensor) -> Tensor:
        cells = F.unfold(maps, self.side, padding=self.side // 2).transpose(1, 2).contiguous()
        return self.layer(cells).transpose(1, 2).unflatten(2, maps.shape[2:])
