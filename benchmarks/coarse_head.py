"""The product's finding head, trained and calibrated by the product's code, but quickly enough to repeat many times.

It reads a coarse grid of patches, which stays in memory. It has no maps, and sees no lesion box and no mirrored or
painted copy.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy.special import expit
from torch import Tensor

from radcarve.bundle.folder import STARTER
from radcarve.findings.calibration import LUNG_ABNORMALITY, Calibration
from radcarve.findings.head import FindingHead, HeadInput, pool_logits
from radcarve.models.encoder import Features
from radcarve.util.progress import console
from radcarve_training.data.dataset import Splits
from radcarve_training.data.lazy import chunks
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.engine import parallel
from radcarve_training.engine.cache import EvidenceCache, FeatureCache
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.findings.calibration import HeldOut, calibrate
from radcarve_training.findings.calls import HeadReader
from radcarve_training.findings.data import HeadData
from radcarve_training.findings.labels import FindingTargets, choose_sites, targets_of
from radcarve_training.findings.trainer import train_finding_head
from radcarve_training.runs.fine_tuning import split_by_patient
from radcarve_training.runs.origins import Base, Origin, inherit
from radcarve_training.runs.recipe import Recipe, load_recipe

GRID = 6
_FIRST_EXAMPLES = 30
"""The first head learns the findings of which it has this many examples."""


class _CoarseFeatures(FeatureCache):
    """The encoder's patches, averaged over the cells of the coarse grid."""

    def fill(self, variants: Sequence[Variant]) -> None:
        """Each image is encoded when it is first read."""

    def read(self, variants: Sequence[Variant]) -> tuple[Features, Tensor]:
        features, boxes = super().read(variants)
        layers = F.adaptive_avg_pool2d(features.layers.flatten(1, 2), GRID).unflatten(1, features.layers.shape[1:3])
        return Features(features.cls, layers), boxes


class _DataInMemory(HeadData):
    inputs: dict[str, dict[str, Tensor]]
    """Each image's patches and boxes. Every head has the first one's whitening, so they all share these."""

    def read(self, variants: Sequence[Variant]) -> HeadInput:
        for variant in (each for each in variants if each.sample.id not in self.inputs):
            self.inputs[variant.sample.id] = self.whitened[variant]
        found = [self.inputs[variant.sample.id] for variant in variants]
        return HeadInput(*(torch.stack([each[name] for each in found]).float() for name in ("patches", "boxes")))

    def targets(self, variant: Variant) -> FindingTargets:
        return targets_of(variant.sample, self.sites, self.vocabulary, {})


@dataclass(frozen=True)
class _Unsaved(Checkpoint):
    state: dict[str, Any] = field(default_factory=dict)

    def read(self) -> dict[str, Any]:
        return self.state

    def write(self, state: dict[str, Any]) -> None:
        self.state.update(state)

    def log(self, **values: Any) -> None:
        pass


@dataclass(frozen=True)
class Head:
    """A trained head, with its scores for the labelled images that each member left out."""

    data: HeadData
    held_out: list[HeldOut]

    @torch.no_grad()
    def logits(self, samples: Sequence[Sample]) -> dict[str, np.ndarray]:
        outputs = (self.data.head(self.data.read([Variant(each) for each in batch])) for batch in chunks(samples, 32))
        columns = torch.cat([pool_logits(output.logits.mean(dim=0)) for output in outputs]).numpy().T
        return {name: each for name, each in zip(self.data.sites, columns, strict=True) if name != LUNG_ABNORMALITY}


def probabilities(logits: dict[str, np.ndarray], calibration: Calibration) -> dict[str, np.ndarray]:
    scalings = {name: calibration.findings[name].anywhere for name in logits}
    return {name: expit(each.slope * logits[name] + each.intercept) for name, each in scalings.items()}


class Trainer:
    def __init__(self, cache: Path, first: Splits) -> None:
        """Takes the starter's encoder and detector, and trains from scratch the first head, which the others tune."""
        parallel.start("cpu")
        self.base, self.recipe, self._inputs = Base(STARTER), load_recipe("labels"), dict[str, dict[str, Tensor]]()
        network = self.base.network
        self.config = network.config.finding_head.model_copy(update={"maps": False})
        features = FeatureCache(cache, network.encoder, network.config.preprocess, fast=True)
        self.evidence = EvidenceCache(cache, features, network.detector.eval(), network.config.evidence)
        self.features = _CoarseFeatures(cache, Base(STARTER).network.encoder, network.config.preprocess, fast=True)
        sites = choose_sites(first.train, network.vocabulary, _FIRST_EXAMPLES)
        self.first = self._train(first, load_recipe("starter"), 0, sites, is_first=True)
        network.finding_head, network.calibration = self.first.data.head, self.calibrate(self.first.held_out)

    def tune(self, labelled: Sequence[Sample], seed: int) -> Head:
        """As a round of the labelling server does: from the first head, on all the labels."""
        network = self.base.network
        splits = split_by_patient(labelled, network.vocabulary)
        found = choose_sites(splits.train, network.vocabulary, self.recipe.finding_head.min_examples)
        return self._train(splits, self.recipe, seed, found | network.calibration.sites, is_first=False)

    def calibrate(self, held_out: Sequence[HeldOut]) -> Calibration:
        return calibrate(held_out, self.recipe.calibration)[0]

    def _train(self, splits: Splits, recipe: Recipe, seed: int, sites: dict[str, Any], is_first: bool) -> Head:
        network = self.base.network
        torch.manual_seed(seed)
        head = FindingHead(self.config, len(network.finding_head.centre), sites)
        known, new = (), ()
        if not is_first:
            inherit(head, "finding_head", {"finding_head": Origin(self.base, kept=False)})
            known = network.calibration.sites
            new = sites.keys() - known.keys()
        data = _DataInMemory(None, head, self.evidence, sites, network.vocabulary, self.features)
        data.inputs = self._inputs
        settings = recipe.finding_head.model_copy(
            update={"mirror": False, "synthetic_masses": 0, "synthetic_others": 0}
        )
        with console.capture():  # The last epoch is kept, so one validation image will do.
            train_finding_head(data, splits.train, splits.val[:1], settings, _Unsaved(Path(), "", ""), seed, known, new)
        return Head(data, HeadReader(data, Calibration(sites=sites)).held_out({"labels": splits}))
