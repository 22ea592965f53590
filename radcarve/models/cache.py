"""What the generator keeps between steps, for U units with K texts each."""

import torch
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

    def append(self, block: int, new: Tensor) -> Tensor:
        """Add a step's keys and values, (2, U, heads, K, D). Returns all so far, (2, U, heads, T * K, D)."""
        texts, end = new.shape[3], self.ancestry.shape[2]
        if self.length % _ROOM == 0:
            larger = new.new_empty(*new.shape[:3], end + (_ROOM - 1) * texts, new.shape[4])
            if self.length:
                larger[..., : end - texts, :] = self._past[block]
            self._past[block] = larger
        self._past[block][..., end - texts : end, :] = new
        return self._past[block][..., :end, :]

    def keep(self, units: Tensor, texts: Tensor) -> None:
        """Go on with these units, each of whose texts continues the one that `texts` names among all U * K."""
        self.ancestry = self.ancestry.flatten(0, 1)[texts].unflatten(0, (len(units), -1))
        if len(units) < len(self.visible):
            self.condition = {name: remembered[units] for name, remembered in self.condition.items()}
            self.visible = self.visible[units]
            self._past = {block: past.index_select(1, units) for block, past in self._past.items()}
