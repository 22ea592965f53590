"""Fitting the input check on real frontal and lateral images, and on faults made from them."""

import random
from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from radcarve.findings.input_check import VERDICTS, InputCheck, Verdict
from radcarve.util.record import Record
from radcarve_training.data.lazy import chunks
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Kind, Variant
from radcarve_training.engine.cache import FeatureCache
from radcarve_training.engine.checkpoint import Checkpoint

_FAULTS: dict[Kind, Verdict] = {"negative": "negative", "rotated": "rotated", "fragment": "other", "noise": "other"}


class InputCheckTraining(Record):
    frontals: PositiveInt = 1000
    """The most images to take from each corpus, and for validation. Each frontal is also seen mirrored."""
    faults: PositiveInt = 120
    """How many images are made for each kind of fault, such as a negative or a rotated image."""
    regularisation: PositiveFloat = 100.0
    """The strength of the classifier's L2 penalty."""
    margin: float = Field(default=1.5, ge=1)
    """An image is refused when it lies this many times as far from the prototypes as 99.5% of validation frontals
    do."""


def train_input_check(
    check: InputCheck,
    train: Sequence[Sequence[Sample]],
    val: Sequence[Sample],
    cache: FeatureCache,
    settings: InputCheckTraining,
    checkpoint: Checkpoint,
    seed: int,
) -> None:
    """`train` holds each corpus's samples apart, so that a small corpus from another hospital is not drowned."""
    if state := checkpoint.read():
        check.load_state_dict(state["best"])
        return
    examples = _examples(train, settings, random.Random(seed))
    validation = list(islice((Variant(sample) for sample in val if sample.view == "frontal"), settings.frontals))
    cache.fill([*examples, *validation])
    described = _describe(check, cache, list(examples))
    labels = np.array([VERDICTS.index(verdict) for verdict in examples.values()])
    _fit_classifier(check, described, labels, settings.regularisation)

    width = check.prototypes.shape[1]
    chests = F.normalize(described[labels != VERDICTS.index("other"), :width], dim=1).numpy()
    count = min(len(check.prototypes), len(chests))
    centres = torch.from_numpy(KMeans(count, n_init=1, random_state=seed).fit(chests).cluster_centers_)
    check.prototypes.copy_(F.normalize(centres, dim=1)[torch.arange(len(check.prototypes)) % count])
    distances = check.distance(_describe(check, cache, validation)[:, :width].to(cache.device))
    check.max_distance.copy_(settings.margin * distances.quantile(0.995))

    verdicts = [verdict for batch in chunks(validation, 16) for verdict in check(cache.read(batch)[0])]
    checkpoint.write({"best": check.state_dict()})
    checkpoint.log(
        val_accepted=sum(verdict in ("frontal", "mirrored") for verdict in verdicts) / len(verdicts),
        val_called_mirrored=verdicts.count("mirrored") / len(verdicts),
        max_distance=check.max_distance.item(),
    )


def _examples(
    corpora: Sequence[Sequence[Sample]], settings: InputCheckTraining, rng: random.Random
) -> dict[Variant, Verdict]:
    examples: dict[Variant, Verdict] = {}
    chosen = [rng.sample(samples, min(len(samples), settings.frontals)) for samples in corpora if samples]
    for sample in (sample for samples in chosen for sample in samples):
        examples[Variant(sample)] = sample.view
        if sample.view == "frontal":
            examples[Variant(sample, "mirrored")] = "mirrored"
            if sample.boxes:
                examples[Variant(sample, "jittered")] = "frontal"
    frontals = [samples for samples in chosen if samples[0].view == "frontal"]
    for kind, verdict in _FAULTS.items():
        for draw in range(settings.faults):
            examples[Variant(rng.choice(frontals[draw % len(frontals)]), kind, draw)] = verdict
    return examples


def _describe(check: InputCheck, cache: FeatureCache, variants: Sequence[Variant]) -> Tensor:
    return torch.cat([check.describe(cache.read(batch)[0]).cpu() for batch in cache.store.feed(chunks(variants, 16))])


@torch.no_grad()
def _fit_classifier(check: InputCheck, described: Tensor, labels: np.ndarray, regularisation: float) -> None:
    mean, spread = described.mean(dim=0), described.std(dim=0) + 1e-3
    fitted = LogisticRegression(C=1 / regularisation, class_weight="balanced", max_iter=300)
    fitted.fit(((described - mean) / spread).numpy(), labels)
    weight, bias = torch.zeros_like(check.classifier.weight, device="cpu"), torch.full((len(VERDICTS),), -1e4)
    weight[fitted.classes_] = torch.from_numpy(fitted.coef_).float() / spread
    bias[fitted.classes_] = torch.from_numpy(fitted.intercept_).float() - weight[fitted.classes_] @ mean
    check.classifier.load_state_dict({"weight": weight, "bias": bias})
