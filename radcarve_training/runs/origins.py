"""Where each part of a run starts. It is trained from scratch, or fine-tuned or kept from a base model."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, cast

import torch
from torch import nn

from radcarve.bundle.backbones import image_settings, locate, pinned, vit_config
from radcarve.bundle.config import ModelConfig
from radcarve.bundle.folder import LANGUAGE_MODEL, load_bundle
from radcarve.bundle.network import Network, owner
from radcarve.errors import RadCarveError
from radcarve.findings.head import FindingHead, HeadEncoder
from radcarve.models.encoder import EncoderConfig
from radcarve.models.pretrained import Backbone
from radcarve_training.runs.recipe import Recipe

E = TypeVar("E", bound=EncoderConfig)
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
    encoder: HeadEncoder | None = None
    """For a finding head: another encoder to read. The base then gives its findings and sizes, but no weights."""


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
        config = config.model_copy(update={"encoder": _pinned(config.encoder)})
    if head := config.finding_head:
        origin = origins.get("finding_head")
        if origin and origin.encoder:
            channels = vit_config(locate(origin.encoder.backbone)).hidden_size * (1 + len(origin.encoder.extra_layers))
            head = head.model_copy(update={"encoder": origin.encoder, "components": min(head.components, channels)})
        elif head.encoder and not origin:
            head = head.model_copy(update={"encoder": _pinned(head.encoder)})
        config = config.model_copy(update={"finding_head": head})
    if "language_model" in origins:
        return with_language_model(config, origins["language_model"].base.network.config.generator.language_model)
    own = Backbone(source=LANGUAGE_MODEL)
    return with_language_model(config, own if recipe.language_model else pinned(config.generator.language_model))


def _pinned(encoder: E) -> E:
    return encoder.model_copy(update={"backbone": pinned(encoder.backbone)})


def head_encoder(source: str, base: Network) -> HeadEncoder:
    """A published encoder at its own size and normalisation, read at the same depths as the base's."""
    if base.finding_head is None:
        raise RadCarveError("another encoder feeds the finding head, and this model has none")
    backbone = pinned(Backbone(source=source))
    vit, images = vit_config(locate(backbone)), image_settings(backbone)
    blocks, base_blocks = vit.num_hidden_layers, base.encoder.vit.config.num_hidden_layers
    layers = sorted({layer * blocks // base_blocks for layer in base.config.encoder.extra_layers} - {0})
    size = max((images.side or vit.image_size) // vit.patch_size, 1) * vit.patch_size
    preprocess = base.config.preprocess.model_copy(update={"size": size, "detail": None})
    settings = {"backbone": backbone, "extra_layers": layers, "preprocess": preprocess, **images.normalisation}
    return HeadEncoder.model_validate(settings)


def with_language_model(config: ModelConfig, backbone: Backbone) -> ModelConfig:
    return config.model_copy(update={"generator": config.generator.model_copy(update={"language_model": backbone})})


def inherit(module: nn.Module, name: str, origins: Origins) -> None:
    """Give the network's module of this name a base's weights, for each part that has a base."""
    for part, origin in origins.items():
        keys = [key for key in module.state_dict() if owner(f"{name}.{key}") == part]
        if keys and part != "language_model" and not origin.encoder:
            _copy_weights(origin.base.network.get_submodule(name), module, keys)


def frozen_heads(base: Network, findings: Collection[str]) -> list[FindingHead]:
    """A copy of each of the base's heads that scores any of these findings, cut down to those."""
    copies, left = [], set(findings)
    for head in (*base.kept_heads, base.finding_head):
        if head and (own := [name for name in head.findings if name in left]):
            copy = FindingHead(head.config, len(head.centre), {name: base.calibration.sites[name] for name in own})
            _copy_weights(head, copy, copy.state_dict())
            copies.append(copy)
            left -= set(own)
    return copies


@torch.no_grad()
def _copy_weights(source: nn.Module, target: nn.Module, keys: Collection[str]) -> None:
    """Weights that belong to a finding go by its name, so that new findings start afresh and the others are kept."""
    stored, state = source.state_dict(), target.state_dict()
    for key in keys:
        if (axis := getattr(target, "FINDING_AXES", {}).get(key)) is None:
            state[key].copy_(stored[key])
            continue
        ours, theirs = (cast(tuple, each.findings) for each in (target, source))
        stride = math.prod(state[key].shape[axis + 1 :])
        for finding in set(ours) & set(theirs):
            weights = stored[key].view(-1, len(theirs), stride)[:, theirs.index(finding)]
            state[key].view(-1, len(ours), stride)[:, ours.index(finding)] = weights
