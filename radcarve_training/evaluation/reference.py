"""The findings that a text states, and those that a cohort is scored against."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np

from radcarve.anatomy.regions import LUNG_REGIONS
from radcarve.language.documents.findings import read_findings
from radcarve.language.reading import MentionSide, joint_side, read
from radcarve.language.vocabulary import Vocabulary
from radcarve.scoring.comparison import Findings, by_family, stated_in
from radcarve.scoring.statistics import Array
from radcarve_training.data import mesh
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import Cohort, size_of
from radcarve_training.evaluation.predictions import Prediction

T = TypeVar("T")


@dataclass(frozen=True)
class Truth:
    """The findings that an image is held to."""

    findings: Findings
    normal: bool
    unknown: tuple[str, ...] = ()
    """The families that the report only calls unchanged."""

    def scored(self, said: Findings, vocabulary: Vocabulary) -> Findings:
        """The stated findings that this can show to be right or wrong."""
        return {name: side for name, side in said.items() if vocabulary.family_of(name) not in self.unknown}


@lru_cache(maxsize=8192)
def stated(text: str, vocabulary: Vocabulary) -> Findings:
    """What someone else's text says is, or may be, present."""
    return stated_in(read_findings(text, vocabulary).exact)


def findings_of(prediction: Prediction, vocabulary: Vocabulary) -> Findings:
    """What a system states. Its text is read only if it does not list them."""
    return stated(prediction.claims, vocabulary) if prediction.stated is None else prediction.stated


def families(findings: Findings, vocabulary: Vocabulary) -> frozenset[str]:
    return frozenset(map(vocabulary.family_of, findings))


def group_by_family(values: Mapping[str, T], vocabulary: Vocabulary) -> dict[str, dict[str, T]]:
    """What a system gives for each finding, grouped by family, since it may score nodules and masses apart."""
    grouped: dict[str, dict[str, T]] = {}
    for name, value in values.items():
        grouped.setdefault(vocabulary.family_of(name), {})[name] = value
    return grouped


def family_sides(findings: Findings, vocabulary: Vocabulary) -> Findings:
    """The side of each family that commonly has one."""
    sided = {name: side for name, side in findings.items() if is_sided(name, vocabulary)}
    return by_family(sided, vocabulary)


def is_sided(finding: str, vocabulary: Vocabulary) -> bool:
    return finding in vocabulary.findings and vocabulary.findings[finding].sided


def flags_lungs(prediction: Prediction, vocabulary: Vocabulary) -> bool:
    """Whether the report states a lung finding or marks a lung region for review."""
    named = (read(sentence, vocabulary).regions for sentence in prediction.review_sentences)
    marked = frozenset(prediction.review_regions).union(*named)
    return bool(marked & LUNG_REGIONS) or states_lungs(findings_of(prediction, vocabulary), vocabulary)


def states_lungs(findings: Iterable[str], vocabulary: Vocabulary) -> bool:
    return any(vocabulary.findings[name].lung for name in findings if name in vocabulary.findings)


def coded_truth(sample: Sample) -> Truth | None:
    if sample.codes is None:
        return None
    return Truth(mesh.sides(sample.codes), normal=[code.lower() for code in sample.codes] == ["normal"])


def written_truth(sample: Sample, vocabulary: Vocabulary) -> Truth | None:
    """The rule-derived reading of the radiologist's Findings and Impression."""
    if not sample.report:
        return None
    findings = stated("\n\n".join([sample.report, *(each.text for each in sample.impression)]), vocabulary)
    return Truth(findings, normal=not (findings or sample.unknown), unknown=sample.unknown)


@dataclass(frozen=True, eq=False)
class Reference:
    """A cohort's truths, from its codes or from its reports."""

    cohort: Cohort
    coded: bool
    """True for the corpus's own codes; False for the rule-based labeller's reading of its reports."""

    @property
    def name(self) -> str:
        return "the corpus's MeSH codes" if self.coded else "rule-derived labels of the radiologist's report"

    @cached_property
    def truths(self) -> list[Truth | None]:
        """None for an image that has no reference."""
        return [self.truth(sample) for sample in self.cohort.frontals]

    @cached_property
    def training(self) -> list[Truth]:
        return [truth for sample in self.cohort.train if (truth := self.truth(sample))]

    @cached_property
    def written(self) -> "Reference":
        return Reference(self.cohort, coded=False) if self.coded else self

    def covering(self, finding: str) -> "Reference":
        """The codes have no term for some findings. Those are scored against the report."""
        family_of = self.cohort.vocabulary.family_of
        return self if family_of(finding) in map(family_of, mesh.CODED) else self.written

    def truth(self, sample: Sample) -> Truth | None:
        return coded_truth(sample) if self.coded else written_truth(sample, self.cohort.vocabulary)


@dataclass(frozen=True, eq=False)
class LabelledLesion:
    """One finding of one image, with a side or boxes."""

    finding: str
    side: MentionSide | None
    boxes: Array
    """(boxes, 4), as fractions of the image."""
    complete: bool
    """The finding is known not to be on any other side."""


def lesions_of(sample: Sample) -> list[LabelledLesion]:
    """A side that the source states stands. Otherwise each box is on the side of the midline that its centre is on."""
    stated = {name: label for name, label in sample.findings.items() if label.present and label.source != "model"}
    placed = {name: label for name, label in stated.items() if label.boxes or label.side}
    size = size_of(sample) if any(label.boxes for label in placed.values()) else (1, 1)
    lesions = []
    for name, label in placed.items():
        boxes = np.reshape(label.boxes, (-1, 4)) / (size[::-1] * 2)
        # The patient's right is on the left of the image.
        side = label.side or joint_side("right" if x0 + x1 < 1 else "left" for x0, _, x1, _ in boxes)
        lesions.append(LabelledLesion(name, side, boxes, label.complete or label.side is not None))
    return lesions
