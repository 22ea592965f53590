"""Where each part of a run starts. It is trained from scratch, or fine-tuned or kept from a base model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import torch
from torch import nn

from radcarve.bundle.backbones import pinned
from radcarve.bundle.config import ModelConfig
from radcarve.bundle.folder import LANGUAGE_MODEL, load_bundle
from radcarve.bundle.network import owner
from radcarve.models.pretrained import Backbone
from radcarve_training.runs.recipe import Recipe

SECTIONS = {
    "encoder": ("preprocess", "encoder"),
    "detector": ("detector",),
    "input_check": ("input_check",),
    "finding_head": ("finding_head",),
    "planner": ("evidence", "rules", "planner"),
    "generator": ("generator", "decoding", "assembly"),
}
"""The sections of a model's config that go with each part."""


class Base:
    """An existing model, from which a run takes some of its parts."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.network, self.info = load_bundle(folder)


@dataclass(frozen=True)
class Origin:
    """The model that a part starts from."""

    base: Base
    kept: bool
    """False fine-tunes the part."""


Origins = Mapping[str, Origin]
"""Each part's origin. A part that is not here is trained from scratch."""


def kept(base: Base, *parts: str) -> dict[str, Origin]:
    return dict.fromkeys(parts, Origin(base, kept=True))


def fine_tuned(base: Base, detector: bool) -> dict[str, Origin]:
    """A whole model that goes on learning, but for its backbones, its input check and perhaps its detector."""
    tuned = dict.fromkeys(("finding_head", "planner", "generator"), Origin(base, kept=False))
    return kept(base, "encoder", "input_check", "language_model") | tuned | {"detector": Origin(base, not detector)}


def config_of(recipe: Recipe, origins: Origins) -> ModelConfig:
    """The model's config for the whole run: the recipe's, but for the sections of the parts that have a base."""
    stored = {
        section: getattr(origin.base.network.config, section)
        for part, origin in origins.items()
        for section in SECTIONS.get(part, ())
    }
    config = recipe.model.model_copy(update=stored)
    if "encoder" not in origins:
        encoder = config.encoder.model_copy(update={"backbone": pinned(config.encoder.backbone)})
        config = config.model_copy(update={"encoder": encoder})
    if "language_model" in origins:
        return with_language_model(config, origins["language_model"].base.network.config.generator.language_model)
    own = Backbone(source=LANGUAGE_MODEL)
    return with_language_model(config, own if recipe.language_model else pinned(config.generator.language_model))


def with_language_model(config: ModelConfig, backbone: Backbone) -> ModelConfig:
    return config.model_copy(update={"generator": config.generator.model_copy(update={"language_model": backbone})})


@torch.no_grad()
def inherit(module: nn.Module, name: str, origins: Origins) -> None:
    """Give the network's module of this name a base's weights, for each part that has a base.

    Weights that belong to a finding go by its name, so that new findings start afresh and the others are kept.
    """
    states = {part: origin.base.network.state_dict() for part, origin in origins.items() if part != "language_model"}
    for key, value in module.state_dict().items():
        if (part := owner(f"{name}.{key}")) not in states:
            continue
        stored, axis = states[part][f"{name}.{key}"], getattr(module, "FINDING_AXES", {}).get(key)
        if axis is None:
            value.copy_(stored)
            continue
        ours, theirs = (cast(tuple, each.findings) for each in (module, origins[part].base.network.get_submodule(name)))
        stride = math.prod(value.shape[axis + 1 :])
        for finding in set(ours) & set(theirs):
            weights = stored.view(-1, len(theirs), stride)[:, theirs.index(finding)]
            value.view(-1, len(ours), stride)[:, ours.index(finding)] = weights
