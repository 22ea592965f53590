"""Training the planner, with the layers that feed it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch
from pydantic import NonNegativeInt
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from radcarve.anatomy.regions import RegionSet
from radcarve.bundle.config import ModelConfig
from radcarve.findings.calibration import Platt
from radcarve.findings.tokens import PlannerTokens
from radcarve.models.planner import Planner, Plans
from radcarve.models.units import PlannedUnit, select_units
from radcarve.safety.assessment import Call
from radcarve_training.data.lazy import chunks
from radcarve_training.data.sample import Sample
from radcarve_training.data.set_scores import HIT, match_sets, set_f1
from radcarve_training.data.supervision import Target
from radcarve_training.engine import parallel
from radcarve_training.engine.cache import EvidenceCache
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.engine.loader import Feed
from radcarve_training.engine.loop import Schedule, Task, fit, shuffled_batches
from radcarve_training.trainers.planner_loss import LossWeights, planner_loss


@dataclass(frozen=True, eq=False)
class Example:
    """A report as the planner and the generator learn from it."""

    sample: Sample
    targets: tuple[Target, ...]
    calls: tuple[Call, ...]
    """The assessed findings: those that a training report states, and otherwise those that the head calls."""


class PlannerTraining(Schedule):
    select: Literal["set_f1", "last"] = "set_f1"
    """Keep the epoch with the best validation set F1@0.5, or the last. The best may be one that ignores the calls."""
    composed_examples: NonNegativeInt = 2000
    """The most images with labels and no report to learn from, through statements that a rule composes from their
    lesion boxes and the head's calls. The generator learns from the same ones."""
    loss: LossWeights = LossWeights()
    """The weights of the terms in the planner's loss."""


@dataclass(frozen=True)
class Planning:
    """The planner, as it runs on cached evidence."""

    planner: Planner
    cache: EvidenceCache
    config: ModelConfig
    tokens: PlannerTokens

    @property
    def reduction(self) -> nn.Module:
        return self.cache.detector.roi_heads.dim_reduction

    @property
    def feed(self) -> Feed[Example]:
        return self.cache.feed.of(lambda example: example.sample)

    def run(self, batch: Sequence[Example]) -> tuple[Plans, Tensor]:
        """The plans, and which regions are detected."""
        evidence = self.cache.read([example.sample for example in batch])
        hints = self.tokens([example.calls for example in batch])
        return self.planner(evidence, self.reduction(evidence.pooled), hints), evidence.detected

    @torch.no_grad()
    def units(self, examples: Sequence[Example]) -> Iterator[list[PlannedUnit]]:
        for batch in self.feed(chunks(examples, 32)):
            for units in select_units(*self.run(batch), self.config.planner, self.config.rules):
                yield [replace(unit, state=unit.state.clone()) for unit in units]  # A view would keep its batch.

    def sets(self, examples: Sequence[Example]) -> list[tuple[list[RegionSet], list[RegionSet]]]:
        """Each example's predicted sets and its targets. The processes share the work."""

        def compare(batch: Sequence[Example]) -> list[tuple[list[RegionSet], list[RegionSet]]]:
            pairs = zip(self.units(batch), batch, strict=True)
            return [([unit.regions for unit in units], [t.regions for t in each.targets]) for units, each in pairs]

        return [pair for batch in parallel.gathered(compare, chunks(examples, 32), self.feed) for pair in batch]


def train_planner(
    planning: Planning,
    train: Sequence[Example],
    val: Sequence[Example],
    settings: PlannerTraining,
    checkpoint: Checkpoint,
    seed: int,
) -> None:
    def loss(batch: Sequence[Example]) -> Tensor:
        targets = [[target.regions for target in example.targets] for example in batch]
        return planner_loss(*planning.run(batch), targets, planning.config.planner, settings.loss)

    def validate() -> dict[str, float]:
        pairs = planning.sets(val)
        return {"set_f1": set_f1(pairs), "units": sum(len(predicted) for predicted, _ in pairs) / len(pairs)}

    module = nn.ModuleDict({"planner": planning.planner, "reduction": planning.reduction, "tokens": planning.tokens})
    select = None if settings.select == "last" else settings.select
    task = Task(
        module, lambda _, rng: shuffled_batches(train, settings.batch_size, rng), loss, validate, select, planning.feed
    )
    fit(task, settings, checkpoint, seed)


def calibrate_existence(planning: Planning, val: Sequence[Example]) -> tuple[Platt, ...]:
    """One slope, and an intercept for each query that is shrunk towards their common one."""
    count = sum(planning.config.planner.queries)
    rows, hits = [], []
    for example, units in zip(val, planning.units(val), strict=True):
        pairs = match_sets([unit.regions for unit in units], [target.regions for target in example.targets])
        matched = {index for index, _, overlap in pairs if overlap >= HIT}
        rows += [[unit.logit, *np.eye(count)[unit.query]] for unit in units]
        hits += [index in matched for index in range(len(units))]
    if len(set(hits)) < 2:
        return (Platt(),) * count
    fitted = LogisticRegression(max_iter=500).fit(rows, hits)
    slope, *offsets = fitted.coef_[0].tolist()
    return tuple(Platt(slope=slope, intercept=float(fitted.intercept_[0]) + offset) for offset in offsets)
