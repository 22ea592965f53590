"""Small layers that the planner and the generator share."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class GatedFusion(nn.Module):
    """`base + sigmoid(G [base; extra]) * extra`, with a gate for each channel."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, base: Tensor, extra: Tensor) -> Tensor:
        return self.norm(base + self.gate(torch.cat([base, extra], dim=-1)).sigmoid() * extra)


class Attention(nn.Module):
    """Multi-head attention whose keys and values can be computed once and kept."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.out = nn.Linear(width, width)

    def project_keys_values(self, memory: Tensor) -> Tensor:
        """(B, M, W) to keys and values, (B, 2, heads, M, W / heads)."""
        return self.key_value(memory).unflatten(2, (2, self.heads, -1)).permute(0, 2, 3, 1, 4)

    def forward(self, x: Tensor, keys_values: Tensor, visible: Tensor) -> Tensor:
        """x: (B, T, W). visible: bool, broadcastable to (B, T, M), with something visible in each row."""
        queries = self.query(x).unflatten(2, (self.heads, -1)).transpose(1, 2)
        keys, values = keys_values.unbind(dim=1)
        mixed = F.scaled_dot_product_attention(queries, keys, values, attn_mask=visible[:, None])
        return self.out(mixed.transpose(1, 2).flatten(2))


def feed_forward(width: int, expansion: int) -> nn.Sequential:
    hidden = expansion * width
    return nn.Sequential(nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))


def projection(source: int, width: int, dropout: float) -> nn.Sequential:
    """The layers that take a frozen feature to a network's own width."""
    return nn.Sequential(nn.Dropout(dropout), nn.Linear(source, width), nn.LayerNorm(width))


def check_heads(width: int, heads: int) -> None:
    if width % heads:
        raise ValueError(f"a width of {width} cannot be split among {heads} heads")
