"""What to evaluate. Imports nothing heavy, since the command's help reads it."""

from dataclasses import dataclass
from typing import Literal

Scope = Literal["val", "test", "all"]
PROTOCOLS = (
    "findings",
    "labels",
    "sentences",
    "boxes",
    "region-sets",
    "binding",
    "report",
    "given-sets",
    "intervention",
    "calibration",
    "input-check",
    "black-image",
    "latency",
)


@dataclass(frozen=True)
class EvaluationSettings:
    """The images and protocols of one evaluation."""

    split: Scope = "val"
    protocols: tuple[str, ...] = tuple(name for name in PROTOCOLS if name != "latency")
    limit: int | None = None
    copies: int = 48
    """How many frontal images are mirrored, inverted and rotated for the input check."""
    seed: int = 0
    allow_trained: bool = False
    """Whether a model may be scored on images that it was trained on."""
