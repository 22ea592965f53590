"""Training the detector with Faster R-CNN's losses, on images where only some regions' boxes may be known."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor
from torchvision.ops import box_iou

from radcarve.anatomy.regions import INDEX
from radcarve.errors import RadCarveError
from radcarve.models.detector import Detector
from radcarve_training.data.augmentation import Augmentation
from radcarve_training.data.lazy import Lazy, chunks, joined, mapped
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.engine import parallel
from radcarve_training.engine.cache import FeatureCache
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.engine.loop import Schedule, Task, fit, shuffled_batches


class DetectorTraining(Schedule):
    rgrg_checkpoint: Path | None = None
    """Import RGRG's published detector from this file, and train none."""
    jittered_copies: NonNegativeInt = 0
    """How many cropped, stretched and tilted copies of each image are added."""
    augmentation: Augmentation | None = None
    """Change every image afresh in each epoch; `{}` does so as RGRG does. The `encoder` backbone then runs in every
    step, since the changed images' features cannot be cached."""
    roi_samples: PositiveInt = 512
    """How many of an image's proposals are sampled for the box head's loss."""
    jittered_proposals: NonNegativeInt = 0
    """How many more proposals are drawn for each image, near its known boxes."""


def largest_pass(detector: Detector, settings: DetectorTraining) -> int:
    """The most images in one pass. CUDA's RoIAlign counts its output in 32 bits, and silently gives zeros beyond."""
    values = (settings.roi_samples + settings.jittered_proposals) * detector.roi_heads.box_head.fc6.in_features
    if values >= 2**31:
        raise RadCarveError("one image's RoIs would overflow RoIAlign; lower detector.roi_samples")
    return min(settings.micro_batch or settings.batch_size, (2**31 - 1) // values)


def train_detector(
    detector: Detector,
    train: Sequence[Sample],
    val: Sequence[Sample],
    cache: FeatureCache,
    settings: DetectorTraining,
    checkpoint: Checkpoint,
    seed: int,
) -> None:
    settings = settings.model_copy(update={"micro_batch": largest_pass(detector, settings)})
    jittered = (mapped(partial(Variant, kind="jittered", draw=draw), train) for draw in range(settings.jittered_copies))
    training, validation = joined(mapped(Variant, train), *jittered), mapped(Variant, val)
    if detector.config.backbone == "encoder":
        cache.fill(validation if settings.augmentation else joined(training, validation))
    feed = cache.feed_for(detector)

    def batches(_: int, rng: random.Random) -> Sequence[Sequence[Variant]]:
        shown = augmented(training, settings.augmentation, rng) if settings.augmentation else training
        return shuffled_batches(shown, settings.batch_size, rng)

    def loss(batch: Sequence[Variant]) -> Tensor:
        squares, features, boxes = cache.inputs_for(detector, batch)
        maps = detector.feature_maps(squares, features)
        loss = detector_loss(detector, maps, boxes, settings.roi_samples, settings.jittered_proposals)
        return parallel.mean(loss.expand(len(batch)))

    def validate() -> dict[str, float]:
        parts = chunks(validation, settings.micro_batch or settings.batch_size)
        overlaps = torch.cat(parallel.gathered(lambda batch: _overlaps(detector, cache, batch).cpu(), parts, feed))
        groups = {
            "iou": overlaps,
            "lung_iou": overlaps[:, [INDEX["right lung"], INDEX["left lung"]]],
            "heart_iou": overlaps[:, INDEX["cardiac silhouette"]],
        }
        return {name: values.nanmean().item() for name, values in groups.items() if not values.isnan().all()}

    fit(Task(detector, batches, loss, validate, "iou", feed), settings, checkpoint, seed)


def augmented(variants: Sequence[Variant], settings: Augmentation, rng: random.Random) -> Sequence[Variant]:
    """Each has its own seed, so its changes depend neither on who renders it nor on where a run resumed."""
    first = rng.getrandbits(31)
    return Lazy(len(variants), lambda at: replace(variants[at], augmented=(settings, first + at)))


def _overlaps(detector: Detector, cache: FeatureCache, batch: Sequence[Variant]) -> Tensor:
    """(B, 29) IoU with the known boxes: 0 when undetected, NaN where unknown."""
    squares, features, boxes = cache.inputs_for(detector, batch)
    found = detector(squares, features).boxes
    return torch.stack([box_iou(*pair).diagonal() for pair in zip(found, boxes, strict=True)])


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
