"""The intervention protocol: how likely a target text is under its own set, and under others."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np

from radcarve.anatomy.regions import RegionSet
from radcarve_training.evaluation.bootstrap import Tally, ratio
from radcarve_training.evaluation.interventions import Intervention, interventions
from radcarve_training.evaluation.observation import Question
from radcarve_training.evaluation.protocols.given_sets import NO_TRUE_BOXES
from radcarve_training.evaluation.results import Column, Row, Table
from radcarve_training.evaluation.trial import Trial

Answers = Mapping[Question, float]
_ALTERNATIVES: dict[str, tuple[Callable[[Intervention], list[RegionSet]], Callable[[list[float]], float]]] = {
    "best single region": (lambda each: each.singles, max),
    "leave-one-out mean": (lambda each: each.left_out, fmean),
    "random sets": (lambda each: each.random, fmean),
}


def intervention(trial: Trial, own: Sequence[Answers], fixed: Answers) -> list[Table]:
    answers: dict[Column, Sequence[Answers]] = {"system": own, "other": [own[donor] for donor in trial.cohort.donors]}
    if fixed:
        answers["fixed"] = [fixed] * len(own)
    localised = [
        list(interventions(trial.cohort, image, regions, trial.seed))
        for image, regions in enumerate(trial.localised["system"])
    ]
    paired = [
        [each for each in cases if all(_question(each) in column[image] for column in answers.values())]
        for image, cases in enumerate(localised)
    ]

    def full(cases: Sequence[Sequence[Intervention]], known: Sequence[Answers]) -> Tally:
        sums = [sum(one[_question(each)] for each in image) for image, one in zip(cases, known, strict=True)]
        return ratio(sums, [len(image) for image in cases])

    tallies = {column: full(paired, known) for column, known in answers.items()}
    counts = [len(cases) for cases in paired]
    rows = [trial.row("Full set", tallies, counts, counted="pairs", headline="Log-likelihood a token, full set")]
    for name, (sets, reduce) in _ALTERNATIVES.items():
        cases = [
            [each for each in image if sets(each) and all((one, each.pair.text) in known for one in sets(each))]
            for image, known in zip(paired, own, strict=True)
        ]
        sums = [
            sum(reduce([known[regions, each.pair.text] for regions in sets(each)]) for each in image)
            for image, known in zip(cases, own, strict=True)
        ]
        counts = [len(image) for image in cases]
        alternative, gain = ratio(sums, counts), f"Full set minus {name}"
        rows += [
            trial.row(name.capitalize(), {"system": alternative}, counts, counted="pairs", better=None),
            Row(
                name=gain,
                count=sum(counts),
                counted="pairs",
                scores={"system": trial.bootstrap.difference(full(cases, own), alternative)},
                headline=gain if name == "best single region" else None,
            ),
        ]
    lost = int(np.sum([len(cases) for cases in localised]) - np.sum([len(cases) for cases in paired]))
    notes = (
        "The target text's mean log-likelihood for a token, with no set token, over well-localised multi-region pairs. "
        "The control that ignores the image is the model on one fixed image, chosen on the training split.",
        "" if trial.cohort.has_boxes else NO_TRUE_BOXES,
        f"Pairs left out because a control's image was refused or had no member detected: {lost}." if lost else "",
    )
    return [trial.table("intervention", "Intervention", rows, *notes)]


def _question(case: Intervention) -> Question:
    return case.pair.regions, case.pair.text
