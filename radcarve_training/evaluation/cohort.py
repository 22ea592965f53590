"""The images of one corpus that are evaluated, with their boxes and each one's other patient."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from radcarve.anatomy.pruning import Rule
from radcarve.anatomy.regions import Box, RegionSet
from radcarve.errors import RadCarveError
from radcarve.language.vocabulary import Vocabulary, load_vocabulary
from radcarve.scoring.statistics import Array, divide
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.readers.common import default_split
from radcarve_training.data.sample import Sample, open_image
from radcarve_training.data.supervision import Target, units_of
from radcarve_training.evaluation.settings import Scope

TRAINING_IMAGES = 3000
"""The most training images on which a control is chosen."""
WELL_LOCALISED = 0.5 - 1e-9
"""An IoU of exactly a half passes, however its fractions round."""
Boxes = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Cohort:
    """The images of one corpus that are scored, and those on which its controls are chosen."""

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
        # By a hash of the patient, so that a smaller --limit takes the start of a larger one's images.
        samples.sort(key=lambda sample: (digest(seed, sample.patient), sample.id))
        frontals, laterals = (
            [each for each in samples if each.view == view][:limit] for view in ("frontal", "lateral")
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

    @property
    def samples(self) -> list[Sample]:
        return [*self.frontals, *self.laterals]

    @cached_property
    def contents(self) -> set[str]:
        """Which of these fields some frontal image fills."""
        return {name for name in ("report", "findings", "boxes") if any(getattr(each, name) for each in self.frontals)}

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
            [target for target in targets if "boxes" not in self.contents or target.regions <= sample.boxes.keys()]
            for sample, targets in zip(self.frontals, self.targets, strict=True)
        ]

    def targets_of(self, sample: Sample) -> list[Target]:
        """A sample's distinct units, pruned by the model's rules."""
        distinct = {(target.regions, target.text): target for target in units_of(sample, self.rules)}
        return [target for target in distinct.values() if target.regions and target.text]


def default_scope(corpora: Sequence[Corpus]) -> Scope:
    """It rests on the corpora alone, so that every system is scored on the same images."""
    patients = set()
    for sample in (sample for corpus in corpora for sample in corpus.samples()):
        if sample.split != default_split(sample.patient):
            return "val"
        if sample.split == "val":
            patients.add(sample.patient)
    if len(patients) < 2:
        print("The table gave no splits, and a tenth of it is too few, so every image is scored.")
        return "all"
    print("The table gave no splits, so a tenth of its patients are scored. `--split all` scores every image.")
    return "val"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def size_of(sample: Sample) -> tuple[int, int]:
    info = open_image(sample).info
    return info.rows, info.columns


def as_fractions(boxes: Mapping[str, Box], size: tuple[int, int]) -> Boxes:
    rows, columns = size
    return {region: np.divide(box, [columns, rows] * 2) for region, box in boxes.items()}


def box_iou(first: ArrayLike, second: ArrayLike) -> Array:
    """Of (..., 4) boxes, which broadcast."""
    a, b = np.asarray(first, dtype=np.float64), np.asarray(second, dtype=np.float64)
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(axis=-1)
    areas = sum((box[..., 2:] - box[..., :2]).clip(0).prod(axis=-1) for box in (a, b))
    return divide(shared, areas - shared, otherwise=0.0)


def overlaps(predicted: Mapping[str, ArrayLike], true: Mapping[str, ArrayLike]) -> dict[str, float]:
    """Each true box's IoU, 0 when its region was not detected."""
    return {name: float(box_iou(predicted[name], box)) if name in predicted else 0.0 for name, box in true.items()}


def well_localised(predicted: Mapping[str, ArrayLike], true: Mapping[str, ArrayLike]) -> RegionSet:
    return frozenset(name for name, overlap in overlaps(predicted, true).items() if overlap >= WELL_LOCALISED)
