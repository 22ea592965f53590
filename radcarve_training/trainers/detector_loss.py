"""Faster R-CNN's losses, for images on which only some regions' boxes may be known."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import box_iou

from radcarve.models.detector import Detector

_MATCH = 0.5
_SURE_MATCH = 0.7


def detector_loss(detector: Detector, maps: Tensor, boxes: Tensor, samples: int, jittered: int) -> Tensor:
    """boxes: (B, 29, 4) in the model's square, NaN where unknown."""
    boxes = boxes * detector.scale
    known = ~boxes.isnan().any(dim=2)
    proposals, rpn_losses = detector.propose(maps, [image[mask] for image, mask in zip(boxes, known, strict=True)])
    sampled = [_sample(*image, samples, jittered, detector.size) for image in zip(proposals, boxes, known, strict=True)]
    rois, labels, allowed, targets = zip(*sampled, strict=True)
    logits, deltas, _ = detector.roi_heads(maps, list(rois))
    classification = logits.logsumexp(dim=1) - logits.masked_fill(~torch.cat(allowed), -torch.inf).logsumexp(dim=1)

    label = torch.cat(labels)
    positive = label > 0
    wanted = detector.roi_heads.coder.encode_single(torch.cat(targets)[positive], torch.cat(rois)[positive])
    regression = F.smooth_l1_loss(deltas[positive, label[positive]], wanted, beta=1 / 9, reduction="sum") / len(label)
    return classification.mean() + regression + rpn_losses["loss_objectness"] + rpn_losses["loss_rpn_box_reg"]


def allowed_labels(labels: Tensor, overlaps: Tensor, known: Tensor) -> Tensor:
    """(N, 30): the classes that a proposal may be. Unless it plainly is a known box, any unknown region will do."""
    unknown = F.pad(~known, (1, 0))
    return F.one_hot(labels, len(unknown)).bool() | (unknown & (overlaps < _SURE_MATCH)[:, None])


def _sample(
    proposals: Tensor, boxes: Tensor, known: Tensor, samples: int, jittered: int, size: int
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """One image's training RoIs, with their labels, allowed classes and matched boxes."""
    truth = boxes[known]
    rois = torch.cat([proposals, truth])
    overlaps = box_iou(rois, truth).amax(dim=1)
    order = torch.randperm(len(rois), device=rois.device)
    positives = order[overlaps[order] >= _MATCH][: samples // 4]
    negatives = order[overlaps[order] < _MATCH][: samples - len(positives)]

    copies = truth[torch.randint(len(truth), (jittered,))]
    spread = (copies[:, 2:] - copies[:, :2]).repeat(1, 2) * torch.rand_like(copies[:, :1]) * 0.15
    copies = (copies + spread * torch.randn_like(copies).clamp(-2.5, 2.5)).clamp(0, size)
    rois = torch.cat([rois[positives], rois[negatives], copies])

    overlaps, nearest = box_iou(rois, truth).max(dim=1)
    labels = torch.where(overlaps >= _MATCH, known.nonzero()[nearest, 0] + 1, 0)
    return rois, labels, allowed_labels(labels, overlaps, known), truth[nearest]
