"""All that the planner and the generator read of an image, pooled once from the frozen encoder and the detector."""

from dataclasses import dataclass, fields

import torch
import torch.nn.functional as F
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from radcarve.models.detector import Detections
from radcarve.models.encoder import Features
from radcarve.models.vision import roi_align
from radcarve.util.record import Record


class EvidenceConfig(Record):
    roi_size: PositiveInt = 4
    """The side of the grid of encoder features that is pooled from each region's box."""
    context_scale: PositiveFloat = 1.5
    """A region's context is read from its box, enlarged by this factor."""
    memory_grid: PositiveInt | None = None
    """Average the patch tokens that the planner reads down to this grid."""
    place_hidden: bool = False
    """Read a region that the detector lost at the place where it usually lies, so that the disease which hides it can
    be stated. Nothing is denied there. The paper leaves such a region out of every unit."""


@dataclass(frozen=True)
class Evidence:
    detected: Tensor
    """(B, 29) bool"""
    pooled: Tensor
    """(B, 29, D): the detector's RoI means."""
    inside: Tensor
    """(B, 29, cells, C): RoIAlign of the patch grid inside each box."""
    context: Tensor
    """(B, 29, C): its mean over each enlarged box."""
    cls: Tensor
    """(B, C)"""
    patches: Tensor
    """(B, P, C)"""

    def tensors(self) -> dict[str, Tensor]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def gather(features: Features, detections: Detections, size: int, config: EvidenceConfig) -> Evidence:
    patches, boxes = features.patches, detections.boxes
    centres, halves = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]) / 2
    reach = halves * config.context_scale
    enlarged = torch.cat([centres - reach, centres + reach], dim=-1).clamp(0, size)
    inside = roi_align(patches, list(boxes), config.roi_size, patches.shape[-1] / size, aligned=True)
    memory = F.adaptive_avg_pool2d(patches, config.memory_grid) if config.memory_grid else patches
    return Evidence(
        detected=detections.detected,
        pooled=detections.pooled,
        inside=inside.flatten(2).transpose(1, 2).unflatten(0, boxes.shape[:2]),
        context=box_weights(enlarged / size, patches.shape[-1]) @ patches.flatten(2).transpose(1, 2),
        cls=features.cls,
        patches=memory.flatten(2).transpose(1, 2),
    )


def box_weights(boxes: Tensor, grid: int) -> Tensor:
    """(..., grid²): the share of each box, given as fractions of the square, that lies in each cell."""
    edges = torch.linspace(0, 1, grid + 1, device=boxes.device)
    low, high = boxes[..., :2, None], boxes[..., 2:, None]
    across, down = (torch.minimum(high, edges[1:]) - torch.maximum(low, edges[:-1])).clamp(min=0).unbind(dim=-2)
    areas = (down[..., :, None] * across[..., None, :]).flatten(-2)
    return areas / areas.sum(dim=-1, keepdim=True).clamp(min=1e-9)
