"""The intervention protocol: how likely a target text is under its own set, and under others."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np
from PIL import Image

from radcarve.imaging.radiograph import ImageInfo, Radiograph
from radcarve.scoring.statistics import ratio
from radcarve_training.data.sample import Sample, open_image
from radcarve_training.evaluation.cohort import Cohort
from radcarve_training.evaluation.observer import ImageRequest, Observer, Question, identity, interventions
from radcarve_training.evaluation.protocols.texts import NO_TRUE_BOXES
from radcarve_training.evaluation.results import ScoreRow, ScoreTable
from radcarve_training.evaluation.trial import NEEDS_MODEL, Trial

Answers = Mapping[Question, float]
_ALTERNATIVES: dict[str, Callable[[list[float]], float]] = {
    "best single region": max,
    "leave-one-out mean": fmean,
    "random sets": fmean,
}
"""How the likelihoods under each kind of `interventions` become one."""
_CANDIDATES, _AVERAGED, _PAIRS, _SIDE = 7, 64, 128, 256


def intervention(trial: Trial) -> list[ScoreTable]:
    if not trial.observer:
        return [trial.table("intervention", "Intervention", unavailable=NEEDS_MODEL)]
    own = [observation.answers() for observation in trial.observations]
    answers = trial.with_controls(own, fixed_image_likelihoods(trial.observer, trial.cohort) or None)
    cases = [interventions(trial.cohort, at, each, trial.seed) for at, each in enumerate(trial.localised["system"])]
    paired = [
        [question for question in each if all(question in column[at] for column in answers.values())]
        for at, each in enumerate(cases)
    ]
    title = "Log-likelihood a token, full set"
    rows = [
        trial.mean("Full set", lambda known, own: map(known.get, own), answers, paired, counted="pairs", headline=title)
    ]
    for kind, (name, reduce) in enumerate(_ALTERNATIVES.items()):
        full, altered, counts = np.zeros((3, len(own)))
        for at, known in enumerate(own):
            for regions, text in paired[at]:
                questions = [(other, text) for other in cases[at][regions, text][kind]]
                if questions and known.keys() >= set(questions):
                    full[at] += known[regions, text]
                    altered[at] += reduce([known[each] for each in questions])
                    counts[at] += 1
        alternative, title = ratio(altered, counts), f"Full set minus {name}"
        gain = trial.bootstrap.difference(ratio(full, counts), alternative)
        rows += [
            trial.row(name.capitalize(), {"system": alternative}, counts, counted="pairs", better=None),
            ScoreRow.alone(title, gain, int(counts.sum()), counted="pairs", headline=None if kind else title),
        ]
    lost = sum(map(len, cases)) - sum(map(len, paired))
    notes = (
        "The target text's mean log-likelihood for a token, with no set token, over well-localised multi-region pairs. "
        "The control that ignores the image is the model on one fixed image, chosen on the training split.",
        "" if "boxes" in trial.cohort.contents else NO_TRUE_BOXES,
        f"Pairs left out because a control's image was refused or had no member detected: {lost}." if lost else "",
    )
    return [trial.table("intervention", "Intervention", rows, *notes)]


def fixed_image_likelihoods(observer: Observer, cohort: Cohort) -> Answers:
    """Of the cohort's pairs, under the mean image or one of a few training images: the best for training pairs."""
    if not cohort.train:
        return {}
    scored, training = (
        [(each.regions, each.text) for targets in images for each in targets if len(each.regions) > 1]
        for images in (cohort.pairs, cohort.training_targets)
    )
    candidates = [cohort.train[:_AVERAGED], *([sample] for sample in cohort.train[:_CANDIDATES])]

    def ask(samples: Sequence[Sample], purpose: str, questions: Sequence[Question]) -> Answers:
        key, request = (purpose, *map(identity, samples)), ImageRequest(questions=questions, check=False)
        return observer.image(key, lambda: _mean_image(samples), request).answers()

    def score(samples: Sequence[Sample]) -> tuple[int, float]:
        values = ask(samples, "choice", training[:_PAIRS]).values()
        return len(values), fmean(values or [0])

    return ask(max(candidates, key=score), "control", scored)


def _mean_image(samples: Sequence[Sample]) -> Radiograph:
    if len(samples) == 1:
        return open_image(samples[0])
    squares = [
        np.asarray(Image.fromarray(open_image(sample).pixels).resize((_SIDE, _SIDE), Image.Resampling.BOX))
        for sample in samples
    ]
    return Radiograph(np.mean(squares, axis=0, dtype=np.float32), ImageInfo(id="mean", rows=_SIDE, columns=_SIDE))
