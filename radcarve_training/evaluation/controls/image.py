"""The best fixed image, for the protocol that needs the model's own likelihoods."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from PIL import Image

from radcarve.imaging.radiograph import ImageInfo, Radiograph
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import Cohort
from radcarve_training.evaluation.localisation import open_image
from radcarve_training.evaluation.observation import Observation, Question
from radcarve_training.evaluation.observer import Observer, Request, identity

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
        return observer.image(key, lambda: _mean_image(samples), Request(questions=asked, check=False))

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
