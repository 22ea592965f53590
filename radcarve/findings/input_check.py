"""Safety rule 1: deciding from the pixels whether an image is an upright frontal chest radiograph."""

from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from radcarve.models.encoder import Features
from radcarve.util.record import Record

Verdict = Literal["frontal", "mirrored", "lateral", "negative", "rotated", "other"]
VERDICTS: tuple[Verdict, ...] = ("frontal", "mirrored", "lateral", "negative", "rotated", "other")
_IN_DOUBT = 2.0
"""The logit of being mirrored within which an image is compared with its mirror copy."""


class InputCheckConfig(Record):
    """The size of the input check, and when it warns."""

    grid: PositiveInt = 6
    """The patch grid is averaged down to this side. It keeps the layout, which the CLS token ignores."""
    prototypes: PositiveInt = 256
    """How many typical training chests are remembered. An image that is far from all of them is refused."""
    mirror_threshold: float = Field(default=0.5, gt=0, lt=1)
    """A frontal image gets a warning when its probability of being mirrored reaches this."""


class InputCheck(nn.Module):
    """A linear classifier for the faults that training can imitate, and a distance for everything else."""

    prototypes: Tensor
    """(N, C) unit vectors: cluster centres of the CLS tokens of training chests, whatever their view or fault."""
    max_distance: Tensor

    def __init__(self, config: InputCheckConfig, width: int) -> None:
        super().__init__()
        self.config = config
        self.classifier = nn.Linear(width * (1 + config.grid**2), len(VERDICTS))
        self.register_buffer("prototypes", torch.zeros(config.prototypes, width))
        self.register_buffer("max_distance", torch.tensor(torch.inf))

    def describe(self, features: Features) -> Tensor:
        layout = F.adaptive_avg_pool2d(features.layers.mean(dim=1), self.config.grid)
        return torch.cat([features.cls, layout.flatten(1)], dim=1)

    def distance(self, cls: Tensor) -> Tensor:
        """(B,) cosine distance to the nearest prototype."""
        return 1 - (F.normalize(cls, dim=1) @ self.prototypes.T).amax(dim=1)

    def forward(self, features: Features, flipped: Callable[[], Features] | None = None) -> list[Verdict]:
        """`flipped` gives the features of the images' mirror copies. It is called only when a side is in doubt.

        A margin or an opacity can make an image look frontal or mirrored whichever way round it is, and comparing the
        two copies cancels that.
        """
        logits = self.classifier(self.describe(features))
        mirrored = logits[:, 1] - logits[:, 0]
        if flipped and (mirrored.abs() < _IN_DOUBT).any():
            other = self.classifier(self.describe(flipped()))
            mirrored = torch.where(mirrored.abs() < _IN_DOUBT, (mirrored - other[:, 1] + other[:, 0]) / 2, mirrored)
        far = self.distance(features.cls) > self.max_distance
        images = zip(logits.softmax(dim=1), mirrored.sigmoid().tolist(), far.tolist(), strict=True)
        return [self._verdict(*image) for image in images]

    def _verdict(self, probabilities: Tensor, mirrored: float, far: bool) -> Verdict:
        if far:
            return "other"
        if probabilities[:2].sum() < 0.5:
            return VERDICTS[2 + int(probabilities[2:].argmax())]
        return "mirrored" if mirrored >= self.config.mirror_threshold else "frontal"
