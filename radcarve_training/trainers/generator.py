"""Training the generator on ground-truth sets and, more with each epoch, on the planner's."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor

from radcarve.anatomy.regions import RegionSet, opposite
from radcarve.language.editing import drop_sides
from radcarve.language.reading import read
from radcarve.language.sentences import split_sentences
from radcarve.models.condition import Request, request_for
from radcarve.models.evidence import Evidence
from radcarve.models.planner import PlannerConfig
from radcarve.models.units import PlannedUnit, to_set
from radcarve.models.writing import Writer
from radcarve.reporting.assessment import Call
from radcarve_training.examples import Example, stated_calls
from radcarve_training.loop import Checkpoint, Schedule, Task, batches_by_length, chunks, fit
from radcarve_training.sayable import sayable
from radcarve_training.set_scores import match_sets
from radcarve_training.supervision import Target
from radcarve_training.trainers.planner import Planning

_MOST_REPEATS = 8


class GeneratorTraining(Schedule):
    """`batch_size` counts units."""

    curriculum: PositiveInt = 9
    """In epoch e, counted from 0, the share of predicted-set batches is e over this."""
    select: Literal["example_f1", "loss"] = "example_f1"
    finding_repeats: PositiveInt = 1
    """How often an epoch shows each unit that states an assessed finding."""
    rare_showings: NonNegativeInt = 0
    """Repeat a rarer finding, or a finding in a rarer place, until an epoch shows it about this often."""
    unsided: float = Field(default=0.0, ge=0, le=1)
    """The share of those showings from which the side is taken out, for when the head supports none."""


@dataclass(frozen=True, eq=False)
class Pair:
    """A set to read, and the statements to write from it."""

    example: Example
    regions: RegionSet
    state: Tensor | None
    statements: tuple[str, ...]


def predicted_pairs(example: Example, units: Sequence[PlannedUnit], config: PlannerConfig) -> list[Pair]:
    """Within each bank, a prediction that overlaps its one-to-one target takes that target's text."""
    pairs = []
    for bank in config.spans:
        own = [unit for unit in units if config.bank_for_query(unit.query) == bank]
        targets = [target for target in example.targets if config.bank_for_set(target.regions) == bank]
        for i, j, overlap in match_sets([unit.regions for unit in own], [target.regions for target in targets]):
            if overlap > 0:
                pairs.append(Pair(example, own[i].regions, own[i].state, targets[j].statements))
    return pairs


def true_pairs(example: Example, detected: RegionSet) -> list[Pair]:
    """A unit with no detected member has no evidence, and is skipped."""
    targets: Iterable[Target] = (target for target in example.targets if target.regions & detected)
    return [Pair(example, target.regions & detected, None, target.statements) for target in targets]


def predicted_share(epoch: int, settings: GeneratorTraining) -> float:
    return min(epoch / settings.curriculum, 1.0)


def _kind(call: Call) -> tuple[str, RegionSet]:
    """A finding and its place, whichever the side."""
    return call.finding, call.regions | {opposite(region) for region in call.regions}


class GeneratorTrainer:
    def __init__(self, writer: Writer, planning: Planning, settings: GeneratorTraining) -> None:
        self.writer, self.planning, self.settings = writer, planning, settings

    def train(self, train: Sequence[Example], val: Sequence[Example], checkpoint: Checkpoint, seed: int) -> None:
        truth = self._truth(train)
        predicted, val_units = self._predicted(train, self.planning.units(train)), self.planning.units(val)
        validation = self._predicted(val, val_units) or truth

        def batches(epoch: int, rng: random.Random) -> list[Sequence[Pair]]:
            with_truth, with_plans = (self._batches(pairs, rng) for pairs in (truth, predicted or truth))
            share = predicted_share(epoch, self.settings)
            return [
                with_plans[step % len(with_plans)] if rng.random() < share else batch
                for step, batch in enumerate(with_truth)
            ]

        def validate() -> dict[str, float]:
            totals, counts = zip(*(self._score(batch) for batch in chunks(validation, 64)), strict=True)
            metrics = {"loss": -float(sum(totals) / sum(counts))}
            if self.settings.select == "example_f1":
                metrics["example_f1"] = sum(map(self._example_f1, val, val_units)) / len(val)
            return metrics

        task = Task(
            self.writer.generator, batches, lambda b: -torch.div(*self._score(b)), validate, self.settings.select
        )
        fit(task, self.settings, checkpoint, seed)

    def can_learn_from(self, examples: Sequence[Example]) -> bool:
        return bool(self._truth(examples))

    def _truth(self, examples: Sequence[Example]) -> list[Pair]:
        boxes = self.planning.cache.boxes
        return self._usable(pair for each in examples for pair in true_pairs(each, to_set(boxes(each.sample).any(1))))

    def _predicted(self, examples: Sequence[Example], units: Sequence[Sequence[PlannedUnit]]) -> list[Pair]:
        config = self.planning.config.planner
        return self._usable(
            pair for each in zip(examples, units, strict=True) for pair in predicted_pairs(*each, config)
        )

    def _usable(self, pairs: Iterable[Pair]) -> list[Pair]:
        if self.planning.config.finding_head:
            findings, vocabulary = self.writer.findings, self.writer.vocabulary
            pairs = (replace(pair, statements=sayable(pair.statements, findings, vocabulary)) for pair in pairs)
        return [pair for pair in pairs if pair.statements]

    def _batches(self, pairs: Sequence[Pair], rng: random.Random) -> list[Sequence[Pair]]:
        vocabulary, shown = self.writer.vocabulary, []
        stated = [stated_calls(pair.statements, self.writer.findings, vocabulary) for pair in pairs]
        counts = Counter(_kind(call) for calls in stated for call in calls)
        for pair, calls in zip(pairs, stated, strict=True):
            for_rarity = (min(self.settings.rare_showings // counts[_kind(call)], _MOST_REPEATS) for call in calls)
            for _ in range(max(self.settings.finding_repeats, *for_rarity) if calls else 1):
                if any(call.side for call in calls) and rng.random() < self.settings.unsided:
                    unsided = tuple(filter(None, (drop_sides(text, vocabulary) for text in pair.statements)))
                    shown.append(replace(pair, statements=unsided or pair.statements))
                else:
                    shown.append(pair)
        return batches_by_length(shown, lambda pair: sum(map(len, pair.statements)), self.settings.batch_size, rng)

    def _score(self, batch: Sequence[Pair]) -> tuple[Tensor, Tensor]:
        """The batch's log-likelihood and token count. Its finding tokens come from the target text."""
        requests = []
        for image, pair in enumerate(batch):
            stated = stated_calls(pair.statements, self.writer.findings, self.writer.vocabulary)
            elsewhere = {call.finding for call in pair.example.calls} - {call.finding for call in stated}
            requests.append(Request(image, pair.regions, pair.state, stated, tuple(sorted(elsewhere))))
        texts = [" ".join(pair.statements) for pair in batch]
        totals, counts = self.writer.log_likelihoods(*self._evidence([pair.example for pair in batch]), requests, texts)
        return totals.sum(), counts.sum()

    def _example_f1(self, example: Example, units: Sequence[PlannedUnit]) -> float:
        """Over the vocabulary's findings, read by rule. Two reports with none agree."""
        requests = [request_for(0, unit.regions, unit.state, example.calls) for unit in units]
        written = self._findings(self.writer.write(*self._evidence([example]), requests))
        wanted = self._findings(statement.text for statement in example.sample.statements)
        return 2 * len(written & wanted) / (len(written) + len(wanted)) if written or wanted else 1.0

    def _findings(self, texts: Iterable[str]) -> set[str]:
        sentences = (sentence for text in texts for sentence in split_sentences(text))
        return {
            mention.finding for sentence in sentences for mention in read(sentence, self.writer.vocabulary).positives
        }

    @torch.no_grad()
    def _evidence(self, examples: Sequence[Example]) -> tuple[Evidence, Tensor]:
        evidence = self.planning.cache.read([example.sample for example in examples])
        return evidence, self.planning.reduction(evidence.pooled)
