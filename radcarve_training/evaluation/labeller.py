"""The rule-based labeller, and the findings that each image is held to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from radcarve.anatomy.regions import LUNG_REGIONS
from radcarve.language.reading import Mention, read
from radcarve.language.sentences import split_sentences
from radcarve.language.vocabulary import Vocabulary
from radcarve_training.data import mesh
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.prediction import Prediction

T = TypeVar("T")
Findings = Mapping[str, mesh.CodeSide | None]
"""Each finding that is present, with its side if one is given."""


@dataclass(frozen=True)
class Truth:
    findings: Findings
    normal: bool


def mentions(text: str, vocabulary: Vocabulary) -> list[Mention]:
    return [mention for sentence in split_sentences(text) for mention in read(sentence, vocabulary).mentions]


def stated(text: str, vocabulary: Vocabulary) -> Findings:
    """What the text says is, or may be, present."""
    positives = [mention for mention in mentions(text, vocabulary) if mention.status != "absent"]
    return {
        mention.finding: mesh.joint_side(other.side for other in positives if other.finding == mention.finding)
        for mention in positives
    }


def families(findings: Findings, vocabulary: Vocabulary) -> frozenset[str]:
    return frozenset(map(vocabulary.family_of, findings))


def by_family(values: Mapping[str, T], vocabulary: Vocabulary) -> dict[str, dict[str, T]]:
    """What a system gives for each finding, grouped by family, since it may score nodules and masses apart."""
    grouped: dict[str, dict[str, T]] = {}
    for name, value in values.items():
        grouped.setdefault(vocabulary.family_of(name), {})[name] = value
    return grouped


def family_sides(findings: Findings, vocabulary: Vocabulary) -> Findings:
    """The side of each family, over those of its findings that commonly have one."""
    sided = [name for name in findings if name in vocabulary.findings and vocabulary.findings[name].sided]
    return {
        family: mesh.joint_side(findings[name] for name in sided if vocabulary.family_of(name) == family)
        for family in map(vocabulary.family_of, sided)
    }


def calls_lungs_clear(text: str, vocabulary: Vocabulary) -> bool:
    """Whether it calls the chest, a lung or a part of one clear or normal. Denying a finding by name does not."""
    claims = (claim for sentence in split_sentences(text) for claim in read(sentence, vocabulary).claims)
    return any(each.implied and each.finding == "opacity" for claim in claims for each in claim.mentions)


def flags_lungs(prediction: Prediction, vocabulary: Vocabulary) -> bool:
    """Whether the report states a lung finding or marks a lung region for review."""
    named = (read(sentence, vocabulary).regions for sentence in prediction.review_sentences)
    marked = frozenset(prediction.review_regions).union(*named)
    return bool(marked & LUNG_REGIONS) or states_lungs(stated(prediction.claims, vocabulary), vocabulary)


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
    return Truth(findings, normal=not findings)
