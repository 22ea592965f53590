"""The intervention protocol: how likely a target text is under its own set, and under others."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np
from PIL import Image

from radcarve.anatomy.regions import RegionSet
from radcarve.imaging.radiograph import ImageInfo, Radiograph
from radcarve.scoring.statistics import Tally, ratio
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import Cohort, open_image
from radcarve_training.evaluation.observer import (
    ImageRequest,
    Intervention,
    Observation,
    Observer,
    Question,
    identity,
    interventions,
)
from radcarve_training.evaluation.protocols.texts import NO_TRUE_BOXES
from radcarve_training.evaluation.results import Column, ScoreRow, ScoreTable
from radcarve_training.evaluation.trial import Trial

Answers = Mapping[Question, float]
_ALTERNATIVES: dict[str, tuple[Callable[[Intervention], list[RegionSet]], Callable[[list[float]], float]]] = {
    "best single region": (lambda each: each.singles, max),
    "leave-one-out mean": (lambda each: each.left_out, fmean),
    "random sets": (lambda each: each.random, fmean),
}


def intervention(trial: Trial, own: Sequence[Answers], fixed: Answers) -> list[ScoreTable]:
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
            ScoreRow(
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


_CANDIDATES, _AVERAGED, _PAIRS, _SIDE = 7, 64, 128, 256


def fixed_image_likelihoods(observer: Observer, cohort: Cohort, questions: Sequence[Question]) -> dict[Question, float]:
    """Under the mean image or one of a few training images, whichever makes training pairs likeliest."""
    if not cohort.train:
        return {}
    training = [(each.regions, each.text) for targets in cohort.training_targets for each in targets]
    training = [question for question in training if len(question[0]) > 1][:_PAIRS]
    candidates = [cohort.train[:_AVERAGED], *([sample] for sample in cohort.train[:_CANDIDATES])]

    def ask(samples: Sequence[Sample], purpose: str, asked: Sequence[Question]) -> Observation:
        key = (purpose, *map(identity, samples))
        return observer.image(key, lambda: _mean_image(samples), ImageRequest(questions=asked, check=False))

    def score(samples: Sequence[Sample]) -> tuple[int, float]:
        values = [each.value for each in ask(samples, "choice", training).likelihoods]
        return len(values), fmean(values or [0])

    return ask(max(candidates, key=score), "control", questions).answers()


def _mean_image(samples: Sequence[Sample]) -> Radiograph:
    if len(samples) == 1:
        return open_image(samples[0])
    squares = [
        np.asarray(Image.fromarray(open_image(sample).pixels).resize((_SIDE, _SIDE), Image.Resampling.BOX))
        for sample in samples
    ]
    return Radiograph(np.mean(squares, axis=0, dtype=np.float32), ImageInfo(id="mean", rows=_SIDE, columns=_SIDE))
