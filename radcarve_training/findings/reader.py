"""Reading a trained head on a run's samples: scores to calibrate on, and calls to plan and write from."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from radcarve.findings.calibration import Calibration
from radcarve.safety.assessment import Call
from radcarve_training.data.dataset import Splits
from radcarve_training.data.lazy import selected
from radcarve_training.data.sample import Sample
from radcarve_training.data.variants import Variant
from radcarve_training.findings.calibration import HeldOut, score
from radcarve_training.findings.calls import composed, labelled_calls, random_call
from radcarve_training.findings.data import HeadData

_CALIBRATION_IMAGES = 20_000
"""The most training images of a corpus whose held-out scores are kept for calibration."""


@dataclass(frozen=True)
class HeadReader:
    data: HeadData
    calibration: Calibration

    def held_out(self, corpora: Mapping[str, Splits], val_only: bool = False) -> list[HeldOut]:
        """Each corpus's images, scored by members that did not train on them."""
        images = []
        for name, splits in corpora.items():
            train = () if val_only else splits.train[:: 1 + len(splits.train) // _CALIBRATION_IMAGES]
            for samples, is_val in ((train, False), (splits.val, True)):
                scored = zip(score(self.data, samples, self.calibration, is_val), samples, strict=True)
                images += [HeldOut(each, self.data.targets(Variant(sample)), is_val, name) for each, sample in scored]
        return images

    def calls(self, samples: Sequence[Sample], is_val: bool) -> Iterator[tuple[Call, ...]]:
        return (scores.assess().calls for scores in score(self.data, samples, self.calibration, is_val))

    def composed(
        self, samples: Sequence[Sample], count: int, is_val: bool, seed: int
    ) -> Iterator[tuple[Sample, tuple[Call, ...]]]:
        """Up to `count` samples that have labels and no report, each with rule-derived statements and its calls.

        Those with lesion boxes come first. Each of the others also gets a made-up call.
        """
        rng, vocabulary, assessed = random.Random(seed), self.data.vocabulary, self.calibration.assessed
        unreported = selected(lambda sample: not sample.statements, samples)
        order = rng.sample(range(len(unreported)), len(unreported))
        order.sort(key=lambda at: not any(label.boxes for label in unreported[at].findings.values()))
        chosen = [unreported[at] for at in order[:count]]
        for sample, guessed in zip(chosen, self.calls(chosen, is_val), strict=True):
            targets = self.data.targets(Variant(sample))
            found = labelled_calls(targets, guessed, self.calibration)
            if assessed and not targets.heat:
                extra = random_call(self.calibration, vocabulary, rng)
                found[extra.finding] = extra
            calls = tuple(found[name] for name in assessed if name in found)
            yield sample.model_copy(update={"statements": composed(calls, vocabulary)}), calls
