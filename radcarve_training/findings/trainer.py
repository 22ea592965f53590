"""Training the finding head, as multiple-instance learning over regions, and from lesion boxes."""

import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import itemgetter

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn.utils import parametrize

from radcarve.findings.head import (
    UNSCORED,
    FindingHead,
    HeadInput,
    HeadOutput,
    anchor_frames,
    measure,
    pool_logits,
)
from radcarve_training.data.lazy import chunks, joined, mapped, selected, spooled
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.engine import parallel
from radcarve_training.engine.cache import FeatureCache
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.engine.loader import Feed
from radcarve_training.engine.loop import Schedule, Task, fit, shuffled_batches
from radcarve_training.findings.data import HeadData, fold_of
from radcarve_training.findings.labels import FindingTargets

_STATISTICS_IMAGES = 400
Item = tuple[Variant, FindingTargets]


class FindingHeadTraining(Schedule):
    min_examples: PositiveInt = 50
    """A finding needs this many training images to be learnt."""
    new_finding_rate: PositiveFloat | None = None
    """In fine-tuning, the learning rate of the output weights of each finding that the base model cannot raise."""
    mirror: bool = True
    """Also train on each image mirrored, with its sides swapped."""
    most_mirrored: PositiveInt | None = None
    """Mirror at most this many images, starting with those that people labelled. Each costs a pass of the encoder."""
    synthetic_masses: NonNegativeInt = 0
    """Also train on this many normal images with nodules and masses painted in their lungs."""
    synthetic_others: NonNegativeInt = 0
    """And on this many with a pneumothorax, a device, widespread opacity, ECG leads or grid lines painted on them."""
    mined_weight: float = Field(default=0.4, ge=0, le=1)
    """How much a mined label counts beside one from people, or one that a rule read in a report."""


def copies(data: HeadData, train: Sequence[Sample], settings: FindingHeadTraining, seed: int) -> Sequence[Variant]:
    """The mirrored and painted copies that the head trains on, beside the images themselves."""

    def by_people(sample: Sample) -> bool:
        return any(label.source == "people" for label in sample.findings.values())

    ranked = joined(selected(by_people, train), selected(lambda sample: not by_people(sample), train))
    mirrored = mapped(partial(Variant, kind="mirrored"), ranked[: settings.most_mirrored] if settings.mirror else ())
    masses = data.painted(train, "painted", settings.synthetic_masses, seed)
    return joined(mirrored, spooled(masses), spooled(data.painted(train, "others", settings.synthetic_others, seed)))


def train_finding_head(
    data: HeadData,
    train: Sequence[Sample],
    val: Sequence[Sample],
    settings: FindingHeadTraining,
    checkpoint: Checkpoint,
    seed: int,
    known: Collection[str] = (),
    new: Collection[str] = (),
) -> None:
    """`known` is the findings that the head has learnt before. With any, it keeps its whitening and statistics.

    Those in `new` learn at the `new_finding_rate`.
    """
    head, device = data.head, data.cache.device
    plain, validation = mapped(Variant, train), mapped(Variant, val)
    variants = joined(plain, copies(data, train, settings, seed))
    data.cache.fill(joined(variants, validation))
    some = random.Random(seed).sample(plain, min(len(plain), _STATISTICS_IMAGES))
    if not known and (state := checkpoint.read()):
        head.load_state_dict(state["latest"])
    elif not known:
        _fit_whitening(head, data.cache, some)
    data.whitened.fill(joined(variants, validation), "Whitening")
    if not known:
        _fit_statistics(head, data.read(some))
    training, held_out = (spooled((each, data.targets(each)) for each in part) for part in (variants, validation))
    _start_biases(head, (targets for _, targets in training[: len(plain)]), known)

    feed: Feed[Item] = data.whitened.feed.of(itemgetter(0))

    def loss(batch: Sequence[Item]) -> Tensor:
        (images, targets), members = zip(*batch, strict=True), head.config.members
        folds = torch.tensor([fold_of(variant.sample, members) for variant in images], device=device)
        seen = torch.arange(members, device=device)[:, None] != folds
        return head_loss(head(data.read(images)), targets, settings)[seen].sum() / parallel.shared(seen.sum())

    def judge(batch: Sequence[Item]) -> tuple[Tensor, Tensor]:
        images, targets = zip(*batch, strict=True)
        output = head(data.read(images))
        return head_loss(output, targets, settings).mean(dim=0).cpu(), pool_logits(output.logits.mean(dim=0)).cpu()

    def validate() -> dict[str, float]:
        losses, logits = map(torch.cat, zip(*parallel.gathered(judge, chunks(held_out, 32), feed), strict=True))
        labels = np.array([(targets.known, targets.present) for _, targets in held_out]).T
        pairs = [(present[known], each[known]) for (known, present), each in zip(labels, logits.T.numpy(), strict=True)]
        areas = [roc_auc_score(truth, scores) for truth, scores in pairs if 0 < truth.sum() < len(truth)]
        return {"loss": losses.mean().item(), **({"auc": float(np.mean(areas))} if areas else {})}

    task = Task(head, lambda _, rng: shuffled_batches(training, settings.batch_size, rng), loss, validate, None, feed)
    with _faster_learning(head, new, (settings.new_finding_rate or settings.learning_rate) / settings.learning_rate):
        fit(task, settings, checkpoint, seed)


def head_loss(output: HeadOutput, targets: Sequence[FindingTargets], settings: FindingHeadTraining) -> Tensor:
    """(members, B). A finding that is not known adds nothing."""
    logits = output.logits
    bags, closed, mined, dissent = (
        torch.from_numpy(np.stack([getattr(each, name) for each in targets])).to(logits.device)
        for name in ("bags", "closed", "mined", "dissent")
    )
    inside = pool_logits(logits.unsqueeze(-3), bags)
    # A bag whose sites are all undetected can teach nothing.
    present = (F.softplus(-inside) * (inside > UNSCORED / 2)).sum(dim=-2)
    absent = F.softplus(pool_logits(logits, ~bags.any(dim=1))) * closed
    anywhere, is_present = pool_logits(logits), bags.flatten(1, 2).any(dim=1)
    opposite = F.softplus(torch.where(is_present, anywhere, -anywhere)) * (anywhere > UNSCORED / 2)
    losses = torch.lerp(present + absent, opposite, dissent)
    losses = (losses * torch.where(mined, settings.mined_weight, 1.0)).sum(dim=-1)
    boxed = [(at, column, heat) for at, each in enumerate(targets) for column, heat in each.heat.items()]
    if output.maps is None or not boxed:
        return losses
    # A lesion's boxes are where its map should be, by cross-entropy. Any other lesion is merely less likely.
    images, columns, heats = (torch.from_numpy(np.array(each)).to(logits.device) for each in zip(*boxed, strict=True))
    spread = output.maps[:, images, columns].log_softmax(dim=-1).clamp(min=-30)
    return losses.index_add(1, images, -(spread * heats.flatten(1)).sum(dim=-1))


class _Scaled(nn.Module):
    def __init__(self, factors: Tensor) -> None:
        super().__init__()
        self.factors = factors

    def forward(self, stored: Tensor) -> Tensor:
        return stored * self.factors

    def right_inverse(self, weights: Tensor) -> Tensor:
        return weights / self.factors


@contextmanager
def _faster_learning(head: FindingHead, findings: Collection[str], factor: float) -> Iterator[None]:
    """Make these findings' own weights learn `factor` times as fast as the rest.

    A rate that spares what the head knows would leave a new finding near zero. The findings share each tensor, so they
    cannot have a parameter group. But Adam's steps ignore the gradient's scale, so a weight that is stored divided by
    the factor moves that much further.
    """
    factors = torch.tensor([factor if name in findings else 1.0 for name in head.findings])
    own = [(key, each) for key, each in head.named_parameters() if key in head.FINDING_AXES and (factors != 1).any()]
    places = [(head.get_submodule(key.rpartition(".")[0]), key.rpartition(".")[2]) for key, _ in own]
    for (module, name), (_, weights) in zip(places, own, strict=True):
        each = factors.repeat(weights.numel() // len(factors)).view_as(weights).to(weights)
        parametrize.register_parametrization(module, name, _Scaled(each))
    try:
        yield
    finally:
        for module, name in places:
            parametrize.remove_parametrizations(module, name)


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
def _fit_statistics(head: FindingHead, inputs: HeadInput) -> None:
    """Learn the regions' usual features, measures and places."""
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


@torch.no_grad()
def _start_biases(head: FindingHead, targets: Iterable[FindingTargets], known: Collection[str]) -> None:
    """Start each new finding at its prevalence in each site."""
    shares, counts = np.zeros(head.sites.shape), np.zeros(len(head.findings))
    for each in targets:
        shares += (each.bags / each.bags.sum(axis=1, keepdims=True).clip(min=1)).sum(axis=0)
        counts += each.known
    new = [name not in known for name in head.findings]
    biases = torch.from_numpy(shares / counts.clip(min=1)).clamp(1e-3, 0.5).logit().to(head.bias)
    head.bias.view(-1, *head.sites.shape)[..., new] = biases[:, new]
