"""The findings that a text states, and those that a cohort is scored against."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

from radcarve.anatomy.regions import LUNG_REGIONS
from radcarve.language.documents.findings import read_findings
from radcarve.language.reading import Mention, read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve.scoring.comparison import Findings, by_family, stated_in
from radcarve_training.data import mesh
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import Cohort
from radcarve_training.evaluation.predictions import Prediction

T = TypeVar("T")
Labels = frozenset[str]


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


def mentions(text: str, vocabulary: Vocabulary) -> list[Mention]:
    return [mention for sentence in split_sentences(text) for mention in read(sentence, vocabulary).mentions]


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


def calls_lungs_clear(text: str, vocabulary: Vocabulary) -> bool:
    """Whether it calls the chest, a lung or a part of one clear or normal. Denying a finding by name does not."""
    claims = (claim for sentence in split_sentences(text) for claim in read(sentence, vocabulary).claims)
    return any(each.implied and each.finding == "opacity" for claim in claims for each in claim.mentions)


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

    @cached_property
    def _written(self) -> "Reference":
        return Reference(self.cohort, coded=False)

    def truth(self, sample: Sample) -> Truth | None:
        """None for an image that has no reference."""
        return coded_truth(sample) if self.coded else written_truth(sample, self.cohort.vocabulary)
