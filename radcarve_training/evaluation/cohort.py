"""The images of one corpus that are evaluated, with their references and each one's other patient."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from radcarve.anatomy.pruning import Rule
from radcarve.errors import RadCarveError
from radcarve.language.vocabulary import Vocabulary, load_vocabulary
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.sample import Sample
from radcarve_training.data.supervision import Target, units_of
from radcarve_training.evaluation.settings import Scope

TRAINING_IMAGES = 3000
"""The most training images on which a control is chosen."""


@dataclass(frozen=True, eq=False)
class Cohort:
    name: str
    frontals: Sequence[Sample]
    laterals: Sequence[Sample]
    train: Sequence[Sample]
    """Frontal images of the training split, in a seeded order."""
    vocabulary: Vocabulary
    rules: Sequence[Rule]

    @classmethod
    def select(cls, corpus: Corpus, split: Scope, rules: Sequence[Rule], limit: int | None, seed: int) -> "Cohort":
        """With every split scored, no image is left on which to choose a control."""
        samples = list(corpus.samples(None if split == "all" else split))
        frontals, laterals = (
            shuffled((sample for sample in samples if sample.view == view), seed)[:limit]
            for view in ("frontal", "lateral")
        )
        if len({sample.patient for sample in frontals}) == 1:
            which = "" if split == "all" else f"{split} "
            raise RadCarveError(f"the {which}images of {corpus.name} are all of one patient; the controls need two")
        training = (sample for sample in corpus.samples("train") if sample.view == "frontal" and split != "all")
        train = heapq.nsmallest(TRAINING_IMAGES, training, key=lambda sample: digest(seed, sample.id))
        return cls(corpus.name, frontals, laterals, train, corpus.manifest.vocabulary or load_vocabulary(), rules)

    @cached_property
    def donors(self) -> list[int]:
        """For each frontal image, the one that the other-patient control sees in its place.

        A patient's images are adjacent, so a shift by the most that any patient has is a derangement of patients. Only
        when one patient has over half the images can none exist, and some images then serve twice.
        """
        patients = [sample.patient for sample in self.frontals]
        count, shift = len(patients), max(Counter(patients).values(), default=0)
        return [
            next(other % count for other in range(at + shift, at + shift + count) if patients[other % count] != patient)
            for at, patient in enumerate(patients)
        ]

    @cached_property
    def has_reports(self) -> bool:
        return any(sample.report for sample in self.frontals)

    @cached_property
    def has_labels(self) -> bool:
        """Whether it has finding labels, as opposed to reports."""
        return any(sample.findings for sample in self.frontals)

    @cached_property
    def has_boxes(self) -> bool:
        return any(sample.boxes for sample in self.frontals)

    @cached_property
    def targets(self) -> list[list[Target]]:
        return [self.targets_of(sample) for sample in self.frontals]

    @cached_property
    def training_targets(self) -> list[list[Target]]:
        return [targets for sample in self.train if (targets := self.targets_of(sample))]

    @cached_property
    def pairs(self) -> list[list[Target]]:
        """The targets that can be given to a system: where the corpus has boxes, those with a box for every member."""
        return [
            [target for target in targets if not self.has_boxes or target.regions <= sample.boxes.keys()]
            for sample, targets in zip(self.frontals, self.targets, strict=True)
        ]

    def targets_of(self, sample: Sample) -> list[Target]:
        """A sample's distinct units, pruned by the model's rules."""
        distinct = {(target.regions, target.text): target for target in units_of(sample, self.rules)}
        return [target for target in distinct.values() if target.regions and target.text]


def shuffled(samples: Iterable[Sample], seed: int) -> list[Sample]:
    """By a hash of the patient, so that a smaller --limit takes the start of a larger one's images."""
    return sorted(samples, key=lambda sample: (digest(seed, sample.patient), sample.id))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
