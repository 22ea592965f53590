"""Faster R-CNN with top-1 selection, which finds the 29 regions. Parameter names follow RGRG's."""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from radcarve.anatomy.regions import REGIONS, Box
from radcarve.models.encoder import Features
from radcarve.models.vision import (
    AnchorGenerator,
    BoxCoder,
    FastRCNNPredictor,
    ImageList,
    RegionProposalNetwork,
    RPNHead,
    TwoMLPHead,
    box_iou,
    resnet50,
    roi_align,
)
from radcarve.util.record import Record

SAMPLES = 2
"""Along each side of a bin of RoIAlign."""


class DetectorConfig(Record):
    backbone: Literal["resnet50", "encoder"] = "resnet50"
    """`resnet50` is the paper's own backbone. `encoder` puts a small neck on the frozen encoder's patch grid."""
    resnet_size: PositiveInt = 512
    """The side of the ResNet's input, in pixels."""
    resnet_mean: float = 0.471
    """The mean that is subtracted from the ResNet's input."""
    resnet_std: PositiveFloat = 0.302
    """The standard deviation by which the ResNet's input is divided."""
    neck_width: PositiveInt = 64
    """The number of channels in the neck, with the `encoder` backbone."""
    anchor_sizes: tuple[PositiveInt, ...] = (20, 40, 60, 80, 100, 120, 140, 160, 180, 300)
    """The sizes of the anchor boxes, in pixels of the detector's input."""
    anchor_ratios: tuple[PositiveFloat, ...] = (
        *(0.2, 0.25, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
        *(1.0, 1.3, 1.5, 2.1, 2.6, 3.0, 5.0, 8.0),
    )
    """The shapes of the anchor boxes, as height over width."""
    training_proposals: PositiveInt = 2000
    """The most box proposals that are kept for an image in training."""
    proposals: PositiveInt = 1000
    """The most box proposals that are kept for an image in inference."""
    roi_size: PositiveInt = 8
    """The side of the grid that RoIAlign pools from each proposal."""
    head_width: PositiveInt = 1024
    """The width of the two layers that classify and refine each proposal."""
    feature_width: PositiveInt = 1024
    """The width of the feature that each region gives to the planner and the generator."""
    refinements: NonNegativeInt = 0
    """How many more times each region's box goes through the box head. A missed region may be detected then."""


@dataclass(frozen=True)
class Detections:
    boxes: Tensor
    """(B, 29, 4) in the model's square; zero where undetected."""
    scores: Tensor
    """(B, 29)"""
    detected: Tensor
    """(B, 29) bool"""
    pooled: Tensor
    """(B, 29, D): the mean of the winning proposal's RoI map, before `dim_reduction`."""

    def by_name(self) -> dict[str, Box]:
        """The boxes of the first image's detected regions."""
        found = zip(REGIONS, self.boxes[0].tolist(), self.detected[0].tolist(), strict=True)
        return {region: box for region, box, seen in found if seen}


class Neck(nn.Module):
    """Patch tokens and their coordinates to a narrow feature map."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.reduce = nn.Sequential(nn.Dropout2d(0.1), nn.Conv2d(channels, width, 1))
        self.position = nn.Conv2d(2, width, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.GroupNorm(1, width), nn.GELU(), nn.Conv2d(width, width, 3, padding=step, dilation=step))
            for step in (1, 2, 4, 1)
        )
        self.norm = nn.GroupNorm(1, width)

    def forward(self, layers: Tensor) -> Tensor:
        axis = torch.linspace(-2, 2, layers.shape[-1], device=layers.device)
        x = self.reduce(layers.flatten(1, 2)) + self.position(torch.stack(torch.meshgrid(axis, axis, indexing="ij")))
        for block in self.blocks:
            x = x + block(x)
        return self.norm(x)


class PartialRPN(RegionProposalNetwork):
    """Where only some boxes are known, an unmatched anchor may be another region, so it is no negative."""

    def assign_targets_to_anchors(
        self, anchors: list[Tensor], targets: list[dict[str, Tensor]]
    ) -> tuple[list[Tensor], list[Tensor]]:
        labels, boxes = super().assign_targets_to_anchors(anchors, targets)
        for label, target in zip(labels, targets, strict=True):
            if len(target["boxes"]) < len(REGIONS):
                label[label == 0] = -1
        return labels, boxes


class RoIHeads(nn.Module):
    def __init__(self, channels: int, config: DetectorConfig, size: int) -> None:
        super().__init__()
        self.roi_size, self.size = config.roi_size, size
        self.box_head = TwoMLPHead(channels * config.roi_size**2, config.head_width)
        self.box_predictor = FastRCNNPredictor(config.head_width, len(REGIONS) + 1)
        self.dim_reduction = nn.Linear(channels, config.feature_width)
        self.coder = BoxCoder((10.0, 10.0, 5.0, 5.0))

    def forward(self, maps: Tensor, proposals: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """For N proposals in all: class logits (N, 30), box deltas (N, 30, 4) and the RoI maps' means (N, D)."""
        rois = roi_align(maps, proposals, self.roi_size, maps.shape[-1] / self.size, sampling_ratio=SAMPLES)
        logits, deltas = self.box_predictor(self.box_head(rois))
        return logits, deltas.unflatten(1, (-1, 4)), rois.mean(dim=(2, 3))


class Detector(nn.Module):
    def __init__(self, config: DetectorConfig, square: int, encoder_channels: int) -> None:
        super().__init__()
        self.config = config
        self.backbone: nn.Module
        if config.backbone == "resnet50":
            resnet = resnet50(zero_init_residual=True)
            resnet.conv1 = nn.Conv2d(1, 64, 7, stride=2, padding=3, bias=False)
            self.backbone, channels, self.size = nn.Sequential(*list(resnet.children())[:-2]), 2048, config.resnet_size
        else:
            self.backbone, channels, self.size = Neck(encoder_channels, config.neck_width), config.neck_width, square
        self.scale = self.size / square
        """The factor from the model's square to the detector's own pixels."""
        anchors = AnchorGenerator((config.anchor_sizes,), (config.anchor_ratios,))
        counts = {"training": config.training_proposals, "testing": config.proposals}
        self.rpn = PartialRPN(
            anchors,
            RPNHead(channels, anchors.num_anchors_per_location()[0]),
            fg_iou_thresh=0.7,
            bg_iou_thresh=0.3,
            batch_size_per_image=256,
            positive_fraction=0.5,
            pre_nms_top_n={mode: max(count, 1000) for mode, count in counts.items()},
            post_nms_top_n=counts,
            nms_thresh=0.7,
        )
        self.roi_heads = RoIHeads(channels, config, self.size)

    def feature_maps(self, squares: Tensor | None, features: Features | None) -> Tensor:
        """Only the input that the backbone reads need be given."""
        if self.config.backbone == "encoder":
            assert features is not None
            return self.backbone(features.layers)
        assert squares is not None
        images = F.interpolate(squares[:, None], size=self.size, mode="bilinear", antialias=True)
        return self.backbone((images - self.config.resnet_mean) / self.config.resnet_std)

    def propose(self, maps: Tensor, known: list[Tensor] | None = None) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Proposals in the detector's pixels and, given the known boxes in training, the RPN's losses."""
        shape = (self.size, self.size)
        images = ImageList(maps.new_empty(len(maps), 0, *shape), [shape] * len(maps))
        return self.rpn(images, {"0": maps}, None if known is None else [{"boxes": boxes} for boxes in known])

    def forward(self, squares: Tensor | None, features: Features | None) -> Detections:
        maps = self.feature_maps(squares, features)
        images = [self._select(*pair) for pair in zip(maps.split(1), self.propose(maps)[0], strict=True)]
        return Detections(*(torch.stack(field) for field in zip(*images, strict=True)))

    def move(self, squares: Tensor | None, features: Features, found: Detections, boxes: Tensor) -> Detections:
        """One image's detections, with those of the (29, 4) `boxes` that are not NaN in place of its own."""
        given = ~boxes.isnan().any(dim=1)
        merged = torch.where(given[:, None], boxes, found.boxes[0])
        pooled = self.roi_heads(self.feature_maps(squares, features), [merged * self.scale])[2]
        pooled = torch.where(given[:, None], pooled, found.pooled[0])
        return Detections(merged[None], found.scores.masked_fill(given, 1), found.detected | given, pooled[None])

    def _select(self, maps: Tensor, proposals: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        if not len(proposals):
            proposals = maps.new_zeros(1, 4)
        logits, deltas, pooled = self.roi_heads(maps, [proposals])
        winners, scores, detected = top_one(logits)
        labels = torch.arange(1, len(REGIONS) + 1, device=maps.device)
        boxes, pooled = self._decode(deltas[winners, labels], proposals[winners]), pooled[winners]
        for _ in range(self.config.refinements):
            logits, deltas, pooled = self.roi_heads(maps, [boxes])
            # A small region may have had no proposal close enough to vote for it, until its box was refined.
            own = logits.softmax(dim=1)[labels - 1, labels]
            scores = torch.where(detected, scores, own)
            detected = detected | (logits.argmax(dim=1) == labels)
            moved = self._decode(deltas[labels - 1, labels], boxes)
            boxes = torch.where(box_iou(boxes, moved).diagonal()[:, None] > 0.5, moved, boxes)
        detected = detected & (boxes[:, 2:] - boxes[:, :2] >= 1).all(dim=1)
        return boxes / self.scale * detected[:, None], scores * detected, detected, pooled * detected[:, None]

    def _decode(self, deltas: Tensor, boxes: Tensor) -> Tensor:
        return self.roi_heads.coder.decode_single(deltas, boxes).clamp(0, self.size)


def top_one(logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each proposal votes for its best region, and a region takes its best voter.

    Returns, for each region, that proposal's index, its score, and whether there was a voter at all. Where there was
    none, the score is 0 and the index is that of the proposal that came closest.
    """
    probabilities = logits.softmax(dim=1)[:, 1:]
    votes = F.one_hot(probabilities.argmax(dim=1), probabilities.shape[1]).bool()
    winners = (probabilities + votes).argmax(dim=0)
    return winners, (probabilities * votes).amax(dim=0), votes.any(dim=0)
