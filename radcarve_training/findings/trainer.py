"""Training the finding head, as multiple-instance learning over regions."""

import hashlib
import random
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from sklearn.metrics import roc_auc_score
from torch import Tensor

from radcarve.findings.head import OPPOSITE, UNSCORED, FindingHead, HeadInput, anchor_frames, measure, pool_logits
from radcarve_training.data.lazy import chunks, joined, mapped
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.engine import parallel
from radcarve_training.engine.cache import FeatureCache, TensorStore, fingerprint
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.engine.evidence_cache import EvidenceCache
from radcarve_training.engine.loop import Schedule, Task, fit, shuffled_batches
from radcarve_training.findings.labels import FindingTargets

_STATISTICS_IMAGES = 400


class FindingHeadTraining(Schedule):
    min_examples: PositiveInt = 50
    """A finding needs this many training images to be learnt."""
    mirror: bool = True
    """Also train on each image mirrored, with its sides swapped."""
    harmless: tuple[str, ...] = ("granuloma",)
    """Lung findings that do not count as an abnormality to review."""


class HeadData:
    """The head's inputs, cached. The head's whitening must be fitted before anything is filled or read."""

    def __init__(self, root: Path | None, head: FindingHead, evidence: EvidenceCache) -> None:
        self.root, self.head, self.evidence, self.cache = root, head, evidence, evidence.features

    @cached_property
    def whitened(self) -> TensorStore:
        basis = hashlib.sha256(self.head.basis.cpu().numpy().tobytes()).hexdigest()
        return TensorStore(self.root, f"whitened-{fingerprint(self.evidence.key, basis)}", self._whiten)

    def _whiten(self, variant: Variant) -> dict[str, Tensor]:
        boxes = self.evidence.boxes(variant.sample) / self.cache.preprocess.size
        patches = self.head.whiten(self.cache.read([variant])[0].layers)[0]
        return {"patches": patches.half(), "boxes": mirror_boxes(boxes) if variant.kind == "mirrored" else boxes}

    def read(self, variants: Sequence[Variant]) -> HeadInput:
        return HeadInput(*self.whitened.stack(variants, ("patches", "boxes"), self.cache.device))


def mirror_boxes(boxes: Tensor) -> Tensor:
    """(29, 4) fractions, for the mirrored image in which each side plays the other."""
    x0, y0, x1, y1 = boxes.unbind(dim=1)
    return (torch.stack([1 - x1, y0, 1 - x0, y1], dim=1) * boxes.any(dim=1, keepdim=True))[OPPOSITE]


def fold_of(sample: Sample, folds: int) -> int:
    return zlib.crc32(f"fold {sample.patient}".encode()) % folds


def train_finding_head(
    data: HeadData,
    train: Sequence[Sample],
    val: Sequence[Sample],
    labels: Callable[[Sample], FindingTargets],
    settings: FindingHeadTraining,
    checkpoint: Checkpoint,
    seed: int,
    fresh: bool = True,
) -> None:
    """A head that is not `fresh` keeps its whitening, statistics and biases."""
    head, device = data.head, data.cache.device
    plain, validation = mapped(Variant, train), mapped(Variant, val)
    training = joined(plain, mapped(partial(Variant, kind="mirrored"), train if settings.mirror else ()))
    data.cache.fill(joined(training, validation))
    some = random.Random(seed).sample(plain, min(len(plain), _STATISTICS_IMAGES))
    if state := checkpoint.read():
        head.load_state_dict(state["latest"])
    elif fresh:
        _fit_whitening(head, data.cache, some)
    data.whitened.fill(joined(training, validation), "Whitening")
    if fresh:
        _fit_statistics(head, data.read(some), (labels(sample).bags for sample in train))

    def bags_of(batch: Sequence[Variant]) -> Tensor:
        bags = [labels(variant.sample).bags for variant in batch]
        swapped = [b[[1, 0, 2]][:, OPPOSITE] if v.kind == "mirrored" else b for b, v in zip(bags, batch, strict=True)]
        return torch.stack(swapped).to(device)

    def loss(batch: Sequence[Variant]) -> Tensor:
        members = head.config.members
        folds = torch.tensor([fold_of(variant.sample, members) for variant in batch], device=device)
        seen = torch.arange(members, device=device)[:, None] != folds
        return bag_loss(head(data.read(batch)), bags_of(batch))[seen].sum() / parallel.shared(seen.sum())

    def validate() -> dict[str, float]:
        batches = chunks(validation, settings.batch_size)
        logits = torch.cat(parallel.gathered(lambda batch: head(data.read(batch)).mean(dim=0).cpu(), batches)).to(
            device
        )
        bags = bags_of(validation)
        pairs = zip(bags.any(dim=1).any(dim=1).T.cpu(), pool_logits(logits).T.cpu(), strict=True)
        areas = [roc_auc_score(truth, scores) for truth, scores in pairs if 0 < truth.sum() < len(truth)]
        return {
            "loss": bag_loss(logits, bags).mean().item(),
            **({"auc": float(sum(areas) / len(areas))} if areas else {}),
        }

    task = Task(head, lambda _, rng: shuffled_batches(training, settings.batch_size, rng), loss, validate, None)
    fit(task, settings, checkpoint, seed)


def bag_loss(logits: Tensor, bags: Tensor) -> Tensor:
    """(..., B, 29, F) logits and (B, 3, 29, F) bags, to a loss for each image: (..., B)."""
    inside = pool_logits(logits.unsqueeze(-3), bags)
    # A bag whose sites are all undetected can teach nothing.
    present = F.softplus(-inside) * (inside > UNSCORED / 2)
    absent = F.softplus(pool_logits(logits, ~bags.any(dim=1)))
    return (present.sum(dim=-2) + absent).sum(dim=-1)


@torch.no_grad()
def _fit_whitening(head: FindingHead, cache: FeatureCache, variants: Sequence[Variant]) -> None:
    patches = torch.cat(
        [cache.read([v])[0].layers[0].flatten(0, 1).flatten(1).T[i % 5 :: 5] for i, v in enumerate(variants)]
    )
    centre = patches.mean(dim=0)
    variances, directions = torch.linalg.eigh((patches - centre).T.cov().double())
    count = head.config.components
    variances, directions = variances.flip(0)[:count].clamp(min=1e-6), directions.flip(1)[:, :count]
    # An eigenvector's sign is arbitrary, and cached patches must not depend on it.
    directions = directions * directions.gather(0, directions.abs().argmax(dim=0, keepdim=True)).sign()
    head.centre.copy_(centre)
    head.basis.copy_(directions / variances.sqrt())


@torch.no_grad()
def _fit_statistics(head: FindingHead, inputs: HeadInput, bags: Iterable[Tensor]) -> None:
    """Learn the regions' usual features, measures and places, and start each bias at its site's prevalence."""
    weights = head.pooling(inputs)
    detected = weights.any(dim=2, keepdim=True)
    for values, mean, spread in (
        (weights @ inputs.patches, head.region_mean, head.region_spread),
        (measure(inputs.boxes), head.measure_mean, head.measure_spread),
    ):
        count = detected.sum(dim=0).clamp(min=1)
        mean.copy_((values * detected).sum(dim=0) / count)
        spread.copy_((((values - mean) * detected).square().sum(dim=0) / count).sqrt().clamp(min=0.01))
    origin, extent = anchor_frames(inputs.boxes)
    relative = ((inputs.boxes - origin) / extent).masked_fill(~detected | (extent == 0), torch.nan)
    typical = relative.nanmedian(dim=0).values
    head.typical.copy_(torch.where(typical.isnan(), head.typical, typical))
    shares = torch.zeros(head.sites.shape)
    for seen, each in enumerate(bags, 1):
        shares += ((each / each.sum(dim=1, keepdim=True).clamp(min=1)).sum(dim=0) - shares) / seen
    head.bias.copy_(shares.clamp(1e-3, 0.5).logit().flatten().repeat(head.config.members))
