"""What the generator keeps between steps, for U units with K texts each."""

import torch
import torch.nn.functional as F
from torch import Tensor

_ROOM = 16
"""Steps for which space is added at a time."""


class Cache:
    """A unit's texts share one store of keys and values, and each sees its own ancestors' alone.

    So reordering the beams moves no keys or values.
    """

    ancestry: Tensor
    """(U, K, T * K) bool: the entries that each text attends to."""

    def __init__(self, condition: dict[str, Tensor], visible: Tensor) -> None:
        self.condition = condition
        """Each cross-attention layer's keys and values, once a unit."""
        self.visible = visible
        """(U, M)"""
        self.length = 0
        self._past: dict[int, Tensor] = {}

    def begin_step(self, texts: int) -> None:
        units = len(self.visible)
        own = torch.eye(texts // units, dtype=torch.bool, device=self.visible.device).expand(units, -1, -1)
        self.ancestry = torch.cat([self.ancestry, own], dim=2) if self.length else own

    def past(self, block: int, heads: int, projected: Tensor) -> Tensor:
        """A block's keys and values, (U, at least T * K, 2, heads, D), with room for this step's."""
        if self.length % _ROOM == 0:
            units, texts, end = self.ancestry.shape
            larger = projected.new_empty(units, end + (_ROOM - 1) * texts, 2, heads, projected.shape[-1] // (3 * heads))
            if self.length:
                larger[:, : end - texts] = self._past[block]
            self._past[block] = larger
        return self._past[block]

    def keep(self, units: Tensor, texts: Tensor) -> None:
        """Go on with these units, each of whose texts continues the one that `texts` names among all U * K."""
        self.ancestry = self.ancestry.flatten(0, 1)[texts].unflatten(0, (len(units), -1))
        if len(units) < len(self.visible):
            self.condition = {name: keys_values[units] for name, keys_values in self.condition.items()}
            self.visible = self.visible[units]
            self._past = {block: past.index_select(0, units) for block, past in self._past.items()}


def attend_in_step(projected: Tensor, past: Tensor, ancestry: Tensor) -> Tensor:
    """A step's queries, keys and values, (U * K, 1, 3W), to (U * K, 1, W). The keys and values are added to `past`.

    A unit's K texts stand where a whole text's T tokens would.
    """
    units, texts, end = ancestry.shape
    projected = projected.view(units, texts, 3, *past.shape[3:])
    past[:, end - texts : end] = projected[:, :, 1:]
    queries, (keys, values) = projected[:, :, 0].transpose(1, 2), past[:, :end].permute(2, 0, 3, 1, 4)
    mixed = F.scaled_dot_product_attention(queries, keys, values, attn_mask=ancestry[:, None])
    return mixed.transpose(1, 2).reshape(units * texts, 1, -1)
