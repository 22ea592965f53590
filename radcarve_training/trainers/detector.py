"""Training the detector on every image that has boxes."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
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
from radcarve_training.trainers.detector_loss import detector_loss


class DetectorTraining(Schedule):
    rgrg_checkpoint: Path | None = Field(default=None, repr=False)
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
