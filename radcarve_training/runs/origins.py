"""Where each part of a run starts. It is trained from scratch, or fine-tuned or kept from a base model."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from radcarve.bundle.folder import load_bundle


class Base:
    """An existing model."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.network, self.info = load_bundle(folder)


@dataclass(frozen=True)
class Origin:
    base: Base
    kept: bool
    """False fine-tunes the part."""


Origins = Mapping[str, Origin]
"""By part, with "calibration" for the head's thresholds. A part that is not here is trained from scratch."""


def kept(base: Base, *parts: str) -> dict[str, Origin]:
    return dict.fromkeys(parts, Origin(base, kept=True))


def fine_tuned(base: Base, detector: bool) -> dict[str, Origin]:
    """A whole model that goes on learning, but for its backbones, its input check and perhaps its detector."""
    tuned = dict.fromkeys(("finding_head", "planner", "generator"), Origin(base, kept=False))
    return kept(base, "encoder", "input_check", "language_model") | tuned | {"detector": Origin(base, not detector)}
