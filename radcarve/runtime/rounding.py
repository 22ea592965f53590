"""Rounding to int8, with a scale for each row, so that no row affects another.

Inputs and weights are first turned by a Hadamard matrix, which keeps their product and spreads a large value over its
block. A lane is the half of a block that the kernel sums in 16 bits. By the Cauchy–Schwarz inequality, that sum is at
most the product of the two lanes' lengths, so bounding those rules out an overflow.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

BLOCK = 64
_WIDE = 16
_AT_ONCE = 2**19


class Bounds(NamedTuple):
    """The limits to which a row is scaled before it is rounded."""

    largest: float
    """The largest magnitude of a value."""
    longest: float
    """The greatest length of a lane before rounding, which can lengthen it by √32 / 2."""


INPUTS, WEIGHTS = Bounds(127, 225), Bounds(63, 140)


@dataclass(frozen=True)
class RoundedLayer:
    """y = round((x - mean) * signs) · whole * scales + x[wide] · wide_weight + bias"""

    whole: Tensor
    """(out, in padded to whole blocks) int8"""
    scales: Tensor
    bias: Tensor
    mean: Tensor
    signs: Tensor
    """Random, so that a constant row is spread too, and zero in the wide channels."""
    wide: Tensor
    wide_weight: Tensor
    """(out, wide)"""


def round_layer(weight: Tensor, bias: Tensor | None, typical: Tensor | None) -> RoundedLayer:
    """Given `typical` inputs, only a departure from their mean is rounded, and never in their widest channels."""
    outputs, inputs = weight.shape
    mean, wide = torch.zeros(inputs), torch.zeros(0, dtype=torch.long)
    if typical is not None:
        wide = typical.std(dim=0).topk(min(_WIDE, inputs)).indices
        mean = typical.mean(dim=0).index_fill_(0, wide, 0)
    signs = (torch.randint(2, (inputs,), generator=torch.Generator().manual_seed(0)) * 2 - 1) / BLOCK**0.5
    signs.index_fill_(0, wide, 0)
    whole, scales = torch.empty(outputs, inputs + -inputs % BLOCK, dtype=torch.int8), torch.empty(outputs, 1)
    parts = in_parts(weight)
    sizes = [len(part) for part in parts]
    for part, its_whole, its_scales in zip(parts, whole.split(sizes), scales.split(sizes), strict=True):
        its_whole[:], its_scales[:] = round_rows(part * signs, WEIGHTS)
    offset = weight @ mean + (0 if bias is None else bias)
    return RoundedLayer(whole, scales[:, 0], offset, mean, signs, wide, weight[:, wide])


def round_rows(x: Tensor, bounds: Bounds) -> tuple[Tensor, Tensor]:
    """(N, K) to whole numbers, with K padded to whole blocks, and their (N, 1) scales."""
    blocks = F.pad(x, (0, -x.shape[1] % BLOCK)) if x.shape[1] % BLOCK else x
    turned = (blocks.reshape(-1, BLOCK) @ _turn()).view(blocks.shape)
    peaks = torch.maximum(turned.amax(dim=1), -turned.amin(dim=1))
    lengths = (turned.square().view(-1, BLOCK) @ _lanes()).view(len(x), 2 * blocks.shape[1] // BLOCK).amax(dim=1).sqrt()
    scales = torch.maximum(peaks / bounds.largest, lengths / bounds.longest).clamp_(min=1e-12)[:, None]
    return turned.div_(scales).round_(), scales


def in_parts(x: Tensor) -> tuple[Tensor, ...]:
    """A few rows at a time, so that the copies that rounding makes are small."""
    return x.split(max(1, _AT_ONCE // x.shape[1]))


@cache
def _turn() -> Tensor:
    from scipy.linalg import hadamard  # Here, since the exact precision never needs it.

    return torch.from_numpy(hadamard(BLOCK)).float()


@cache
def _lanes() -> Tensor:
    """(BLOCK, 2): which lane each place of a block is in."""
    return F.one_hot(torch.arange(BLOCK) // 2 % 2).float()
