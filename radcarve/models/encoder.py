"""The frozen image encoder: a DINOv2, such as Rad-DINO, or a plain ViT."""

from dataclasses import dataclass

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from radcarve.errors import ModelError
from radcarve.models.dinov2 import Dinov2
from radcarve.models.pretrained import Backbone
from radcarve.util.record import Record


class EncoderConfig(Record):
    backbone: Backbone = Backbone(source="microsoft/rad-dino")
    """A pretrained model of the DINOv2 or ViT architecture."""
    mean: tuple[float, float, float] = (0.5307, 0.5307, 0.5307)
    """The mean of each colour channel in the backbone's training, for pixels from 0 to 1."""
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (0.2583, 0.2583, 0.2583)
    """The standard deviation of each colour channel in the backbone's training."""
    extra_layers: tuple[PositiveInt, ...] = ()
    """Earlier blocks whose patch tokens the detector's neck and the finding head read beside the last block's."""


@dataclass(frozen=True)
class Features:
    cls: Tensor
    """(B, C)"""
    layers: Tensor
    """(B, L, C, G, G): the patch grid of each extra layer, then of the last."""

    @property
    def patches(self) -> Tensor:
        """(B, C, G, G)"""
        return self.layers[:, -1]


class Encoder(nn.Module):
    def __init__(self, config: EncoderConfig, vit: Dinov2) -> None:
        super().__init__()
        self.config = config
        self.vit = vit
        self.width = self.vit.config.hidden_size
        self.depth = len(config.extra_layers) + 1
        blocks = self.vit.config.num_hidden_layers
        if any(layer >= blocks for layer in config.extra_layers):
            raise ModelError(f"encoder.extra_layers must be below the backbone's {blocks} blocks")

    @torch.no_grad()
    def forward(self, squares: Tensor) -> Features:
        """squares: (B, S, S) in [0, 1]."""
        mean, std = (squares.new_tensor(values)[:, None, None] for values in (self.config.mean, self.config.std))
        blocks = (*self.config.extra_layers, self.vit.config.num_hidden_layers)
        after = self.vit((squares[:, None] - mean) / std, blocks)
        tokens = torch.stack([after[block] for block in blocks], dim=1).float()
        grid = squares.shape[-1] // self.vit.config.patch_size
        return Features(tokens[:, -1, 0], tokens[:, :, 1:].transpose(2, 3).unflatten(3, (grid, grid)))
