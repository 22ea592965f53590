"""Layers on RadCarve's own AVX2 kernels, in radcarve/runtime/kernels/. They take and give float32 on the CPU."""

from importlib import import_module
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from radcarve.runtime.rounding import INPUTS, round_layer

try:  # After torch, so that the two share one pool of OpenMP threads.
    kernels: Any = import_module("radcarve.runtime._kernels")
except ImportError:
    kernels = None

MISSING = (
    "RadCarve's own kernels are not there, so it uses PyTorch's slower ones. "
    "On x86-64 with AVX2, install gcc and Python's headers, and then RadCarve again."
)
WIDEST_HEAD = 128
_PANEL, _WEIGHT_ZERO = 16, 64


class _Layer(nn.Module):
    def __init__(self, kernel: Any, weight: Tensor, *arguments: object) -> None:
        super().__init__()
        self._kernel, (self._outputs, inputs) = kernel, weight.shape
        self._arguments = (inputs, self._outputs, *arguments)

    def forward(self, x: Tensor) -> Tensor:
        y = np.empty((*x.shape[:-1], self._outputs), np.float32)
        self._kernel(_array(x), y, torch.get_num_threads(), *self._arguments)
        return torch.from_numpy(y)


class NativeFloat(_Layer):
    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        bias = torch.zeros(len(weight)) if bias is None else bias
        super().__init__(kernels.float_layer, weight, _panels(weight), _padded(bias))


class NativeInt8(_Layer):
    """A `RoundedLayer`."""

    def __init__(self, weight: Tensor, bias: Tensor | None, typical: Tensor | None = None) -> None:
        layer = round_layer(weight, bias, typical)
        weights = _panels(layer.whole.add_(_WEIGHT_ZERO).view(torch.int32))
        by_output = (weights, _padded(layer.bias), _padded(layer.scales))
        by_input = (layer.mean.numpy(), layer.signs.numpy(), layer.wide.numpy(), _panels(layer.wide_weight))
        super().__init__(kernels.int8_layer, weight, *by_output, *by_input, *INPUTS)


class NativeGelu(nn.Module):
    """The tanh form. It overwrites its input."""

    def forward(self, x: Tensor) -> Tensor:
        kernels.gelu(y := _array(x), torch.get_num_threads())
        return torch.from_numpy(y)


def attend(query: Tensor, key: Tensor, value: Tensor, rounded: bool) -> Tensor:
    """Stands in for the function of that name in radcarve/models/dinov2.py. `rounded` is int16."""
    inputs = [_array(each) for each in (query, key, value)]
    mixed = np.empty_like(inputs[0])
    for arrays in zip(*inputs, mixed, strict=True):
        kernels.attention(*arrays, torch.get_num_threads(), mixed.shape[1:], query.shape[-1] ** -0.5, rounded)
    return torch.from_numpy(mixed)


def attend_in_step(projected: Tensor, past: Tensor, ancestry: Tensor) -> Tensor:
    """Stands in for the function of that name in radcarve/models/cache.py."""
    (units, texts, entries), (_, room, _, heads, width) = ancestry.shape, past.shape
    mixed = np.empty((units * texts, 1, heads * width), np.float32)
    arrays = _array(projected), past.numpy(), ancestry.contiguous().numpy(), mixed
    kernels.step_attention(*arrays, torch.get_num_threads(), (units, texts, heads, width, entries, room))
    return torch.from_numpy(mixed)


def _array(x: Tensor) -> np.ndarray:
    return np.ascontiguousarray(x.numpy(force=True), np.float32)


def _padded(values: Tensor) -> np.ndarray:
    return _array(F.pad(values, (0, -len(values) % _PANEL))).copy()


def _panels(words: Tensor) -> np.ndarray:
    """(out, words) to (panels, words, 16)."""
    full, rest = divmod(len(words), _PANEL)
    panels = words.new_empty(full + bool(rest), words.shape[1], _PANEL)
    panels[:full] = words[: full * _PANEL].unflatten(0, (full, _PANEL)).transpose(1, 2)
    panels[full:] = F.pad(words[full * _PANEL :].T, (0, _PANEL - rest))
    return panels.numpy(force=True)
