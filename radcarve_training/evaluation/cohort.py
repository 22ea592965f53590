"""The images of one corpus that are evaluated, with their boxes and lesions and each one's other patient."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from radcarve.anatomy.pruning import Rule
from radcarve.anatomy.regions import Box, RegionSet
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.reading import MentionSide, joint_side
from radcarve.language.vocabulary import Vocabulary, load_vocabulary
from radcarve.scoring.statistics import Array, divide
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.sample import Sample, load_radiograph
from radcarve_training.data.supervision import Target, units_of
from radcarve_training.evaluation.settings import Scope

TRAINING_IMAGES = 3000
"""The most training images on which a control is chosen."""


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


WELL_LOCALISED = 0.5 - 1e-9
"""An IoU of exactly a half passes, however its fractions round."""
Boxes = dict[str, Array]


def open_image(sample: Sample) -> Radiograph:
    """`prepare` has read the file before, so a failure now is the corpus's fault and not a system's refusal."""
    try:
        return load_radiograph(sample)
    except InputRejected as rejection:
        raise RadCarveError(f"cannot read {sample.image} ({rejection}); prepare the corpus again") from None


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


def well_localised(predicted: Mapping[str, ArrayLike], true: Mapping[str, ArrayLike] | None) -> RegionSet:
    """In a corpus without true boxes, every detected region."""
    if true is None:
        return frozenset(predicted)
    return frozenset(name for name, overlap in overlaps(predicted, true).items() if overlap >= WELL_LOCALISED)


@dataclass(frozen=True, eq=False)
class LabelledLesion:
    """One finding of one image, with a side or boxes."""

    finding: str
    side: MentionSide | None
    boxes: Array
    """(boxes, 4), as fractions of the image."""
    complete: bool
    """The finding is known not to be on any other side."""

    def holds(self, point: Array) -> bool:
        """Whether x and y, as fractions, are inside one of the boxes."""
        return bool(((self.boxes[:, :2] <= point) & (point <= self.boxes[:, 2:])).all(axis=1).any())


def lesions_of(sample: Sample) -> list[LabelledLesion]:
    """A side that the source states stands. Otherwise each box is on the side of the midline that its centre is on."""
    placed = {name: label for name, label in sample.findings.items() if label.present and (label.boxes or label.side)}
    size = size_of(sample) if any(label.boxes for label in placed.values()) else (1, 1)
    lesions = []
    for name, label in placed.items():
        boxes = np.reshape(label.boxes, (-1, 4)) / (size[::-1] * 2)
        # The patient's right is on the left of the image.
        side = label.side or joint_side("right" if x0 + x1 < 1 else "left" for x0, _, x1, _ in boxes)
        lesions.append(LabelledLesion(name, side, boxes, label.complete or label.side is not None))
    return lesions
