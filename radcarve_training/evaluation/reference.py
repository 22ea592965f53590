"""The findings that a cohort is scored against."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from radcarve_training.data import mesh
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import Cohort
from radcarve_training.evaluation.labeller import Findings, Truth, coded_truth, written_truth

Labels = frozenset[str]


@dataclass(frozen=True, eq=False)
class Reference:
    cohort: Cohort
    coded: bool
    """True for the corpus's own codes; False for the rule-based labeller's reading of its reports."""

    @classmethod
    def best(cls, cohort: Cohort) -> "Reference":
        return cls(cohort, coded=any(sample.codes is not None for sample in cohort.frontals))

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
    def known(self) -> list[bool]:
        return [truth is not None for truth in self.truths]

    def covering(self, family: str) -> "Reference":
        """The codes have no term for some findings. Those are scored against the report."""
        is_coded = self.cohort.vocabulary.family_of(family) in self.coded_families
        return self._written if self.coded and not is_coded else self

    @cached_property
    def coded_families(self) -> Labels:
        """The families that the codes have a term for."""
        return frozenset(map(self.cohort.vocabulary.family_of, mesh.CODED))

    def labels(self, select: Callable[[Findings], Labels]) -> Sequence[Labels | None]:
        return [select(truth.findings) if truth else None for truth in self.truths]

    @cached_property
    def _written(self) -> "Reference":
        return Reference(self.cohort, coded=False)

    def truth(self, sample: Sample) -> Truth | None:
        """None for an image that has no reference."""
        return coded_truth(sample) if self.coded else written_truth(sample, self.cohort.vocabulary)
