"""The worst reports, for a person to read."""

from collections.abc import Iterator

from radcarve.anatomy.regions import SIDES
from radcarve.language.vocabulary import Vocabulary
from radcarve_training.data import mesh
from radcarve_training.evaluation.labeller import Truth, family_sides, flags_lungs, stated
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
    for sample, prediction, truth in zip(trial.cohort.frontals, trial.predictions, reference.truths, strict=True):
        if truth and (worst := next(_faults(prediction, truth, trial.cohort.vocabulary), None)):
            fault, details = worst
            impression = " ".join(statement.text for statement in sample.impression)
            case = Case(
                corpus=trial.cohort.name,
                image=sample.id,
                fault=fault,
                detail=", ".join(details),
                text=prediction.text,
                reference=f"{sample.report} Impression: {impression}" if impression else sample.report,
                codes=sample.codes,
            )
            found[fault].append((len(details), case))
    return [case for cases in found.values() for _, case in sorted(cases, key=lambda each: -each[0])[:_EACH]]


def _faults(prediction: Prediction, truth: Truth, vocabulary: Vocabulary) -> Iterator[tuple[str, list[str]]]:
    if prediction.refused:
        yield "refused", [prediction.refused]
    said = stated(prediction.claims, vocabulary)
    ours, theirs = mesh.groups_of(said), mesh.groups_of(truth.findings)
    missed = sorted(theirs - ours)
    heart_marked = "cardiac silhouette" in prediction.review_regions
    if missed and not ours and not heart_marked and not flags_lungs(prediction, vocabulary):
        yield "false normal", missed
    sides = family_sides(truth.findings, vocabulary)
    wrong = [
        f"{name} is on the {sides[name]}, not the {side}"
        for name, side in family_sides(said, vocabulary).items()
        if {side, sides.get(name)} == set(SIDES)
    ]
    for fault, details in (("wrong side", wrong), ("missed finding", missed), ("false finding", sorted(ours - theirs))):
        if details:
            yield fault, details
