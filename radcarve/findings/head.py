"""The finding head, which scores and maps each finding. It is not in the paper: docs/method.md says why."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from radcarve.anatomy.regions import INDEX, REGIONS, opposite, side_of
from radcarve.findings.maps import MapBranch, nearest_sites, pool_by_site
from radcarve.imaging.preprocess import PreprocessConfig
from radcarve.models.encoder import EncoderConfig
from radcarve.models.evidence import box_weights
from radcarve.models.units import to_members
from radcarve.util.record import Record

OPPOSITE = [INDEX[opposite(region)] for region in REGIONS]
_LUNGS = [INDEX["right lung"], INDEX["left lung"]]
_HEART = INDEX["cardiac silhouette"]
_NEIGHBOUR = [INDEX[f"{side_of(r)} lower lung zone" if side_of(r) else "mediastinum"] for r in REGIONS]
_ANCHOR = [INDEX[f"{side_of(region)} lung" if side_of(region) else "mediastinum"] for region in REGIONS]
_MEASURES = 4
UNSCORED = -1e4
"""The logit outside a finding's sites, and in regions that cannot be placed."""


class HeadEncoder(EncoderConfig):
    preprocess: PreprocessConfig = PreprocessConfig()
    """How a radiograph becomes the square image that this encoder reads."""


class FindingHeadConfig(Record):
    encoder: HeadEncoder | None = None
    """A frozen encoder that the head reads in place of the model's, which every other part goes on reading."""
    components: PositiveInt = 384
    """Patch tokens are whitened to this many principal components."""
    members: int = Field(default=4, ge=2)
    """The size of the ensemble. Each member leaves out one fold of the training set, to calibrate on."""
    width: PositiveInt = 32
    """The width of each member's hidden features."""
    dropout: float = Field(default=0.2, ge=0, lt=1)
    """The dropout rate of the hidden features."""
    input_dropout: float = Field(default=0.2, ge=0, lt=1)
    """The dropout rate of the principal components. A component is dropped from all of an image's patches."""
    maps: bool = False
    """Also map each finding over the patches, which gives lesion boxes and lets it learn from them."""


@dataclass(frozen=True)
class HeadInput:
    patches: Tensor
    """(B, G², components)"""
    boxes: Tensor
    """(B, 29, 4) as fractions of the square; zero where undetected."""


@dataclass(frozen=True)
class HeadOutput:
    logits: Tensor
    """(members, B, 29, F): UNSCORED outside a finding's sites and where even the anchor is undetected."""
    maps: Tensor | None = None
    """(members, B, F, G²). The odds of a site's patches add up to the site's."""
    cells: Tensor | None = None
    """(B, F, G²): each patch's site."""


class FindingHead(nn.Module):
    FINDING_AXES = {"local": 2, "whole": 2, "shape": 2, "bias": 0, "maps.out": 2}

    centre: Tensor
    basis: Tensor
    measure_mean: Tensor
    measure_spread: Tensor
    region_mean: Tensor
    region_spread: Tensor
    typical: Tensor
    """(29, 4): where each region usually lies, as fractions of its anchor's box."""
    sites: Tensor
    """(29, F) bool: the regions in which each finding is scored."""

    def __init__(self, config: FindingHeadConfig, channels: int, sites: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        self.config, self.findings = config, tuple(sites)
        members, width, count = config.members, config.width, len(sites)
        self.register_buffer("centre", torch.zeros(channels))
        self.register_buffer("basis", torch.eye(channels, config.components))
        self.register_buffer("measure_mean", torch.zeros(len(REGIONS), _MEASURES))
        self.register_buffer("measure_spread", torch.ones(len(REGIONS), _MEASURES))
        self.register_buffer("region_mean", torch.zeros(len(REGIONS), config.components))
        self.register_buffer("region_spread", torch.ones(len(REGIONS), config.components))
        self.register_buffer("typical", torch.tensor([0.0, 0.0, 1.0, 1.0]).repeat(len(REGIONS), 1))
        self.register_buffer("sites", to_members(map(frozenset, sites.values())).T, persistent=False)

        self.patch = nn.Linear(config.components, members * width)
        read = 6 * width + 2 * _MEASURES
        self.mix = nn.Parameter(torch.randn(members, read, 2 * width) / read**0.5)
        self.identity = nn.Parameter(0.3 * torch.randn(members, 1, len(REGIONS), 2 * width))
        self.local = nn.Parameter(torch.zeros(members, 4 * width, count))
        self.whole = nn.Parameter(torch.zeros(members, 3 * width, count))
        self.shape = nn.Parameter(torch.zeros(members, len(REGIONS) * _MEASURES, count))
        self.bias = nn.Parameter(torch.zeros(members * len(REGIONS) * count))
        self.maps = MapBranch(members, width, count, config.dropout) if config.maps else None

    def whiten(self, layers: Tensor) -> Tensor:
        """(B, L, C, G, G) to (B, G², components)."""
        return (layers.flatten(1, 2).flatten(2).transpose(1, 2) - self.centre) @ self.basis

    def complete(self, inputs: HeadInput) -> HeadInput:
        """Put each undetected region where it usually lies.

        A large effusion hides its costophrenic angle from the detector, and that is just where the head must look.
        """
        origin, extent = anchor_frames(inputs.boxes)
        usual = (origin + self.typical * extent).clamp(0, 1)
        return HeadInput(inputs.patches, torch.where(inputs.boxes.any(dim=2, keepdim=True), inputs.boxes, usual))

    def pooling(self, inputs: HeadInput) -> Tensor:
        """(B, 29, G²)"""
        return box_weights(inputs.boxes, round(inputs.patches.shape[1] ** 0.5))

    def forward(self, inputs: HeadInput) -> HeadOutput:
        inputs = self.complete(inputs)
        weights, members = self.pooling(inputs), self.config.members
        detected = weights.any(dim=2, keepdim=True)
        patches = inputs.patches * F.dropout(
            torch.ones_like(inputs.patches[:, :1]), self.config.input_dropout, self.training
        )
        hidden = F.gelu(self.patch(patches)).clamp(max=20)
        # The mean finds what is diffuse, and the soft maximum what is small.
        with torch.autocast(hidden.device.type, enabled=False):  # The exponential overflows float16.
            hidden = hidden.float()
            pooled = torch.stack([weights @ hidden, (weights @ (2 * hidden).exp() + ~detected).log() / 2], dim=2)
        pooled = self._drop(pooled.unflatten(3, (members, -1)).permute(3, 0, 1, 2, 4).flatten(3))
        chest = torch.cat([pooled[:, :, _LUNGS].mean(dim=2), pooled[:, :, _HEART, : self.config.width]], dim=2)
        measures = ((measure(inputs.boxes) - self.measure_mean) / self.measure_spread).clamp(-5, 5) * detected

        # A region is read beside its opposite, as a radiologist reads it, and beside the base of its own lung.
        own = torch.cat([pooled, measures.expand(members, -1, -1, -1)], dim=3)
        compared = torch.cat([own, own - own[:, :, OPPOSITE], pooled[:, :, _NEIGHBOUR]], dim=3)
        mixed = self._drop(F.gelu(torch.einsum("kbrh,khd->kbrd", compared, self.mix) + self.identity))
        logits = (
            torch.einsum("kbrh,khf->kbrf", torch.cat([pooled, mixed], dim=3), self.local)
            + (chest @ self.whole + measures.flatten(1) @ self.shape / 2)[:, :, None]
            + self.bias.view(members, 1, len(REGIONS), -1)
        )
        logits = logits.float().masked_fill(~(self.sites & detected), UNSCORED)
        if self.maps is None:
            return HeadOutput(logits)
        # A patch's logit is its own, added to that of the site that it lies in.
        count = hidden.shape[1]
        cells = nearest_sites(inputs.boxes, self.sites, math.isqrt(count))
        maps = self.maps(hidden, weights).float() - math.log(count) + self.sites.sum(dim=0).log()[:, None]
        pooled = (logits + pool_by_site(maps, cells)).clamp(min=UNSCORED)
        return HeadOutput(pooled, maps + logits.transpose(2, 3).gather(3, cells.expand_as(maps)), cells)

    def novelty(self, inputs: HeadInput) -> Tensor:
        """(B, 29): how far each region's mean feature lies from its training mean, as a mean squared z-score."""
        weights = self.pooling(inputs)
        return ((weights @ inputs.patches - self.region_mean) / self.region_spread).square().mean(dim=2) * weights.any(
            dim=2
        )

    def _drop(self, x: Tensor) -> Tensor:
        return F.dropout(x, self.config.dropout, self.training)


def anchor_frames(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """The origin and extent, each (B, 29, 4), of every region's anchor: its lung, or else the mediastinum."""
    anchors = boxes[:, _ANCHOR]
    return anchors[..., :2].repeat(1, 1, 2), (anchors[..., 2:] - anchors[..., :2]).repeat(1, 1, 2)


def measure(boxes: Tensor) -> Tensor:
    """(B, 29, 4): each box's width, height, level and distance from the midline, over the width of the chest.

    The heart's width is thus the cardiothoracic ratio.
    """
    low, high = boxes[:, _LUNGS, :2].amin(dim=1, keepdim=True), boxes[:, _LUNGS, 2:].amax(dim=1, keepdim=True)
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    level, offset = centres[..., 1:] - low[..., 1:], (centres - (low + high) / 2)[..., :1].abs()
    return torch.cat([boxes[..., 2:] - boxes[..., :2], level, offset], dim=2) / (high - low)[..., :1].clamp(min=0.05)


def pool_logits(logits: Tensor, within: Tensor | None = None) -> Tensor:
    """(..., 29, F) to (..., F): the logit of a finding anywhere among some regions. Their odds add up."""
    return (logits if within is None else logits.masked_fill(~within, UNSCORED)).logsumexp(dim=-2)
