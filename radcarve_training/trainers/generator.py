"""Training the generator on ground-truth sets and, more with each epoch, on the planner's."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from radcarve.anatomy.regions import RegionSet
from radcarve.bundle.writer import Writer
from radcarve.errors import RadCarveError
from radcarve.findings.tokens import UnitCalls, calls_for_unit
from radcarve.language.reading import read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.models.condition import Prompt
from radcarve.models.evidence import Evidence
from radcarve.models.planner import PlannerConfig
from radcarve.models.units import PlannedUnit, to_set, unbind
from radcarve.scoring.statistics import proportion
from radcarve_training.data.lazy import Lazy, chunks, spooled
from radcarve_training.data.set_scores import match_sets
from radcarve_training.data.supervision import Target, unbound_units
from radcarve_training.engine import parallel
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.engine.loader import Feed
from radcarve_training.engine.loop import Schedule, Task, batches_by_length, fit
from radcarve_training.findings.calibration import CalibrationSettings
from radcarve_training.findings.text import supported_sentences
from radcarve_training.trainers.planner import Example, Planning

_MEAN_OF = 300
"""The most training images from which a new generator takes its mean features."""


class GeneratorTraining(Schedule):
    curriculum: PositiveInt = 9
    """In epoch e, counted from 1, e over this is the share of batches that use the planner's own sets."""
    select: Literal["example_f1", "loss"] = "example_f1"
    """Keep the epoch with the best example-based F1 of findings, or the one with the lowest validation loss."""


@dataclass(frozen=True, eq=False)
class TextPair:
    """A set to read, and the statements to write from it."""

    example: Example
    regions: RegionSet
    state: np.ndarray | None
    """An array, since a tensor is slow to read back from disk."""
    statements: tuple[str, ...]

    @property
    def unit_calls(self) -> UnitCalls:
        return calls_for_unit(self.regions, self.example.calls)


def predicted_pairs(example: Example, units: Sequence[PlannedUnit], config: PlannerConfig) -> list[TextPair]:
    """Within each bank, a prediction that overlaps its one-to-one target takes that target's text."""
    pairs = []
    for bank in config.spans:
        own = [unit for unit in units if config.bank_for_query(unit.query) == bank]
        targets = [target for target in example.targets if config.bank_for_set(target.regions) == bank]
        for i, j, overlap in match_sets([unit.regions for unit in own], [target.regions for target in targets]):
            if overlap > 0:
                pairs.append(
                    TextPair(example, own[i].regions, own[i].state.float().cpu().numpy(), targets[j].statements)
                )
    return pairs


def true_pairs(example: Example, detected: RegionSet) -> list[TextPair]:
    """A unit with no detected member has no evidence, and is skipped."""
    targets: Iterable[Target] = (target for target in example.targets if target.regions & detected)
    return [TextPair(example, target.regions & detected, None, target.statements) for target in targets]


def predicted_share(epoch: int, settings: GeneratorTraining) -> float:
    """`epoch` is counted from 0, as the loop counts it."""
    return min((epoch + 1) / settings.curriculum, 1.0)


def stated_in(texts: Iterable[str], vocabulary: Vocabulary) -> set[str]:
    """The findings that the texts state, read by rule."""
    return {m.finding for text in texts for each in split_sentences(text) for m in read(each, vocabulary).positives}


def example_f1(ours: set[str], theirs: set[str]) -> float:
    """The F1 of one report's stated findings. Two reports with none agree."""
    return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours or theirs else 1.0


def safe_to_deny(
    findings: Iterable[tuple[set[str], set[str]]], vocabulary: Vocabulary, settings: CalibrationSettings
) -> tuple[str, ...]:
    """The families that a model with no head may deny, from the findings that it and each report state.

    A draft that misses a finding may deny it, so the whole 95% interval of the share missed must be within the limit.
    """
    examples, missed = Counter[str](), Counter[str]()
    for pair in findings:
        ours, theirs = ({vocabulary.family_of(name) for name in each} for each in pair)
        examples.update(theirs)
        missed.update(theirs - ours)
    limits = {name: settings.missed_urgent if name in settings.urgent else settings.missed for name in sorted(examples)}
    return tuple(name for name, most in limits.items() if (proportion(missed[name], examples[name]).high or 1) <= most)


class GeneratorTrainer:
    def __init__(
        self, writer: Writer, planning: Planning, settings: GeneratorTraining, deniable: Sequence[str]
    ) -> None:
        self.writer, self.planning, self.settings, self.deniable = writer, planning, settings, deniable

    def train(self, train: Sequence[Example], val: Sequence[Example], checkpoint: Checkpoint, seed: int) -> None:
        truth, predicted = self._truth(train), self._predicted(train)
        if not truth:
            raise RadCarveError(
                "the generator has nothing to learn from: the detector finds none of the regions that the training "
                "reports describe, or the model may write none of their sentences"
            )
        validation = self._predicted(val) or self._truth(val) or truth
        if (standardiser := self.writer.generator.conditioner.standardiser) and not standardiser.mean.any():
            standardiser.fit(self.evidence(train[:: 1 + len(train) // _MEAN_OF])[0])
        size = self.settings.micro_batch or 64
        kinds = [(pairs, [len(self._text(pair)) for pair in pairs]) for pairs in (truth, predicted or truth)]
        feed: Feed[TextPair] = self.planning.feed.of(lambda pair: pair.example)

        def batches(epoch: int, rng: random.Random) -> Sequence[Sequence[TextPair]]:
            with_truth, with_plans = (batches_by_length(*each, self.settings.batch_size, rng) for each in kinds)
            planned = [rng.random() < predicted_share(epoch, self.settings) for _ in range(len(with_truth))]
            return Lazy(len(planned), lambda at: with_plans[at % len(with_plans)] if planned[at] else with_truth[at])

        def loss(batch: Sequence[TextPair]) -> Tensor:
            total, count = self._score(batch)
            return -total / parallel.shared(count)

        def validate() -> dict[str, float]:
            scores = parallel.gathered(
                lambda batch: [each.item() for each in self._score(batch)], chunks(validation, size), feed
            )
            metrics = {"loss": -sum(total for total, _ in scores) / sum(count for _, count in scores)}
            if self.settings.select == "example_f1":
                metrics["example_f1"] = fmean(example_f1(*pair) for pair in self.findings(val))
            return metrics

        module = nn.ModuleDict({"generator": self.writer.generator, "tokens": self.writer.tokens})
        fit(Task(module, batches, loss, validate, self.settings.select, feed), self.settings, checkpoint, seed)

    @torch.no_grad()
    def write(self, examples: Sequence[Example]) -> list[list[Target]]:
        """Each example's planned units with their sentences, before assembly. The processes share the work."""
        config = self.planning.config.generator

        def written(batch: Sequence[Example]) -> list[list[Target]]:
            planned = [
                each if config.set_binding else unbind(each, config.merge_overlaps)
                for each in self.planning.units(batch)
            ]
            prompts = [Prompt(image, unit.regions, unit.state) for image, units in enumerate(planned) for unit in units]
            calls_by_unit = [calls_for_unit(each.regions, batch[each.image].calls) for each in prompts]
            texts = iter(self.writer.write(*self.evidence(batch), prompts, calls_by_unit))
            return [[Target(unit.regions, tuple(split_sentences(next(texts)))) for unit in units] for units in planned]

        batches = chunks(examples, self.settings.micro_batch or 16)
        return [each for batch in parallel.gathered(written, batches, self.planning.feed) for each in batch]

    def findings(self, examples: Sequence[Example]) -> Iterator[tuple[set[str], set[str]]]:
        """The findings that the model states of each example, and those that its report states."""
        for example, units in zip(examples, self.write(examples), strict=True):
            ours, theirs = ([each.text for each in parts] for parts in (units, example.sample.statements))
            yield stated_in(ours, self.writer.vocabulary), stated_in(theirs, self.writer.vocabulary)

    def can_learn_from(self, examples: Sequence[Example]) -> bool:
        return bool(self._truth(examples))

    def _truth(self, examples: Sequence[Example]) -> Sequence[TextPair]:
        def pairs(example: Example) -> list[TextPair]:
            if not (config := self.planning.config.generator).set_binding:
                example = replace(
                    example, targets=tuple(unbound_units(example.sample.statements, config.merge_overlaps))
                )
            return true_pairs(example, to_set(self.planning.cache.boxes(example.sample).any(dim=1)))

        return self._usable(pair for example in examples for pair in pairs(example))

    def _predicted(self, examples: Sequence[Example]) -> Sequence[TextPair]:
        """Without set binding there are none: a single region's text does not depend on the set that it came from."""
        config = self.planning.config
        planned = zip(examples, self.planning.units(examples), strict=True) if config.generator.set_binding else ()
        return self._usable(pair for each in planned for pair in predicted_pairs(*each, config.planner))

    def _usable(self, pairs: Iterable[TextPair]) -> Sequence[TextPair]:
        return spooled(pair for pair in pairs if self._text(pair))

    def _text(self, pair: TextPair) -> str:
        if not self.planning.config.finding_head:
            return " ".join(pair.statements)
        return " ".join(
            supported_sentences(pair.statements, pair.regions, pair.unit_calls, self.deniable, self.writer.vocabulary)
        )

    def _score(self, batch: Sequence[TextPair]) -> tuple[Tensor, Tensor]:
        """The batch's log-likelihood and token count."""
        states = (None if pair.state is None else torch.tensor(pair.state) for pair in batch)
        prompts = [Prompt(at, batch[at].regions, state) for at, state in enumerate(states)]
        calls_by_unit, texts = [pair.unit_calls for pair in batch], [self._text(pair) for pair in batch]
        evidence = self.evidence([pair.example for pair in batch])
        totals, counts = self.writer.log_likelihoods(*evidence, prompts, calls_by_unit, texts)
        return totals.sum(), counts.sum()

    @torch.no_grad()
    def evidence(self, examples: Sequence[Example]) -> tuple[Evidence, Tensor]:
        """The batch's evidence and detector features, as the writer takes them."""
        evidence = self.planning.cache.read([example.sample for example in examples])
        return evidence, self.planning.reduction(evidence.pooled)
