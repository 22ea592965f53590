"""The worst reports, for a person to read."""

from collections.abc import Iterator
from typing import NamedTuple

from radcarve.language.vocabulary import Vocabulary
from radcarve.scoring.comparison import Comparison, Findings, compare, match_sides
from radcarve_training.data import mesh
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import lesions_of
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.reference import (
    Reference,
    Truth,
    families,
    family_sides,
    findings_of,
    flags_lungs,
)
from radcarve_training.evaluation.results import WorstCase
from radcarve_training.evaluation.trial import Trial

FAULTS = ("false normal", "wrong side", "missed finding", "false finding", "refused")
"""Worst first."""
_EACH = 6


def worst_cases(trial: Trial, reference: Reference) -> list[WorstCase]:
    """A few of each fault, those with the most findings wrong first. An image is listed under its worst fault."""
    found: dict[str, list[tuple[int, WorstCase]]] = {fault: [] for fault in FAULTS}
    vocabulary = trial.cohort.vocabulary
    for sample, prediction, truth in zip(trial.cohort.frontals, trial.predictions, reference.truths, strict=True):
        said = findings_of(prediction, vocabulary)
        expected = _from_report(sample, truth, said, vocabulary) if truth else _from_labels(sample, said, vocabulary)
        if expected and (worst := next(_faults(prediction, said, expected, vocabulary), None)):
            fault, details = worst
            case = WorstCase(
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


class _Expected(NamedTuple):
    """What an image's reference says, and how the stated findings differ from it."""

    text: str
    comparison: Comparison
    sides: Findings


def _from_report(sample: Sample, truth: Truth, said: Findings, vocabulary: Vocabulary) -> _Expected:
    ours, theirs = (dict.fromkeys(mesh.groups_of(each)) for each in (truth.scored(said, vocabulary), truth.findings))
    impression = " ".join(statement.text for statement in sample.impression)
    text = f"{sample.report} Impression: {impression}" if impression else sample.report
    return _Expected(text, compare(ours, theirs, vocabulary), family_sides(truth.findings, vocabulary))


def _from_labels(sample: Sample, said: Findings, vocabulary: Vocabulary) -> _Expected | None:
    """By people's labels alone, since a mined label is too often the one at fault."""
    labels = {name: label.present for name, label in sample.findings.items() if label.source == "people"}
    if not labels:
        return None
    present, absent = ({name for name in labels if labels[name] is value} for value in (True, False))
    ours = dict.fromkeys(families(said, vocabulary) & labels.keys())
    lists = (
        f"{title}: {', '.join(sorted(names))}." for title, names in (("Present", present), ("Absent", absent)) if names
    )
    sides = {each.finding: each.side for each in lesions_of(sample)}
    return _Expected(" ".join(lists), compare(ours, dict.fromkeys(present), vocabulary), sides)


def _faults(
    prediction: Prediction, said: Findings, expected: _Expected, vocabulary: Vocabulary
) -> Iterator[tuple[str, list[str]]]:
    if prediction.refused:
        yield "refused", [prediction.refused]
    missed, false = expected.comparison.missed, expected.comparison.false
    heart_marked = "cardiomegaly" in said or "cardiac silhouette" in prediction.review_regions
    if missed and not heart_marked and not flags_lungs(prediction, vocabulary):
        yield "false normal", sorted(missed)
    wrong = {
        f"{name} is on the {expected.sides[name]}, not the {side}"
        for name, side in family_sides(said, vocabulary).items()
        if match_sides(side, expected.sides.get(name)) == "opposite"
    }
    for fault, details in (("wrong side", wrong), ("missed finding", missed), ("false finding", false)):
        if details:
            yield fault, sorted(details)
