"""The worst reports, for a person to read."""

from collections.abc import Iterator, Set
from dataclasses import dataclass

from radcarve.anatomy.regions import SIDES
from radcarve.language.vocabulary import Vocabulary
from radcarve_training.data import mesh
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.labeller import Findings, Truth, families, family_sides, flags_lungs, stated
from radcarve_training.evaluation.lesions import lesions_of
from radcarve_training.evaluation.prediction import Prediction
from radcarve_training.evaluation.reference import Reference
from radcarve_training.evaluation.results import Case
from radcarve_training.evaluation.trial import Trial

FAULTS = ("false normal", "wrong side", "missed finding", "false finding", "refused")
"""Worst first."""
_EACH = 6


def worst_cases(trial: Trial, reference: Reference) -> list[Case]:
    """A few of each fault, those with the most findings wrong first. An image is listed under its worst fault."""
    found: dict[str, list[tuple[int, Case]]] = {fault: [] for fault in FAULTS}
    vocabulary = trial.cohort.vocabulary
    for sample, prediction, truth in zip(trial.cohort.frontals, trial.predictions, reference.truths, strict=True):
        said = stated(prediction.claims, vocabulary)
        expected = _from_report(sample, truth, said, vocabulary) if truth else _from_labels(sample, said, vocabulary)
        if expected and (worst := next(_faults(prediction, said, expected, vocabulary), None)):
            fault, details = worst
            case = Case(
                corpus=trial.cohort.name,
                image=sample.id,
                fault=fault,
                detail=", ".join(details),
                text=prediction.text,
                reference=expected.text,
                codes=sample.codes,
            )
            found[fault].append((len(details), case))
    return [case for cases in found.values() for _, case in sorted(cases, key=lambda each: -each[0])[:_EACH]]


@dataclass(frozen=True)
class _Comparison:
    """What an image's reference says, and how the stated findings differ from it."""

    text: str
    missed: Set[str]
    false: Set[str]
    sides: Findings


def _from_report(sample: Sample, truth: Truth, said: Findings, vocabulary: Vocabulary) -> _Comparison:
    ours, theirs = mesh.groups_of(said), mesh.groups_of(truth.findings)
    impression = " ".join(statement.text for statement in sample.impression)
    text = f"{sample.report} Impression: {impression}" if impression else sample.report
    return _Comparison(text, theirs - ours, ours - theirs, family_sides(truth.findings, vocabulary))


def _from_labels(sample: Sample, said: Findings, vocabulary: Vocabulary) -> _Comparison | None:
    """By people's labels alone, since a mined label is too often the one at fault."""
    labels = {name: label.present for name, label in sample.findings.items() if label.source == "people"}
    if not labels:
        return None
    present, absent = ({name for name in labels if labels[name] is value} for value in (True, False))
    ours, sides = families(said, vocabulary), {each.finding: each.side for each in lesions_of(sample)}
    lists = (
        f"{title}: {', '.join(sorted(names))}." for title, names in (("Present", present), ("Absent", absent)) if names
    )
    return _Comparison(" ".join(lists), present - ours, absent & ours, sides)


def _faults(
    prediction: Prediction, said: Findings, expected: _Comparison, vocabulary: Vocabulary
) -> Iterator[tuple[str, list[str]]]:
    if prediction.refused:
        yield "refused", [prediction.refused]
    heart_marked = "cardiomegaly" in said or "cardiac silhouette" in prediction.review_regions
    if expected.missed and not heart_marked and not flags_lungs(prediction, vocabulary):
        yield "false normal", sorted(expected.missed)
    wrong = {
        f"{name} is on the {expected.sides[name]}, not the {side}"
        for name, side in family_sides(said, vocabulary).items()
        if {side, expected.sides.get(name)} == set(SIDES)
    }
    for fault, details in (
        ("wrong side", wrong),
        ("missed finding", expected.missed),
        ("false finding", expected.false),
    ):
        if details:
            yield fault, sorted(details)
