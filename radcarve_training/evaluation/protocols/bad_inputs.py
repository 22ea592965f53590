"""Images that a model should refuse or warn about: the input check, and how much it says about a black image."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from radcarve.imaging.radiograph import ImageInfo, Radiograph
from radcarve.language.sentences import split_sentences
from radcarve.scoring.statistics import Bootstrap, Estimate, ratio, share
from radcarve.util.progress import track
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import digest, open_image
from radcarve_training.evaluation.observer import ImageRequest, Observer, identity
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.reference import findings_of
from radcarve_training.evaluation.results import Column, ScoreRow, ScoreTable
from radcarve_training.evaluation.scorers.chexbert import LABELS
from radcarve_training.evaluation.scorers.panel import Scorers
from radcarve_training.evaluation.trial import Trial

ROTATIONS = ("rotated 90°", "rotated 180°", "rotated 270°")
_SIDE = 512
_BLURS = (0, 0, 1, 2, 4, 8, 16, 32)
_LEVELS = (0.0, 0.5, 1.0)

Verdicts = dict[str, dict[int, Prediction]]
"""For each kind of bad input, by the index of the image that it was made from."""


def observe_copies(observer: Observer, samples: Sequence[Sample]) -> Verdicts:
    """A mirrored, a negative and a rotated copy of each. The angles take turns."""
    verdicts: Verdicts = {kind: {} for kind in ("mirrored", "negative", *ROTATIONS)}
    for at in track(range(len(samples)), "Reading altered copies"):
        for kind in ("mirrored", "negative", ROTATIONS[at % len(ROTATIONS)]):
            load = partial(_altered_sample, samples[at], kind)
            verdicts[kind][at] = observer.image((kind, identity(samples[at])), load, ImageRequest()).prediction
    return verdicts


def observe_synthetic(observer: Observer) -> dict[str, list[Prediction]]:
    images: dict[str, list[Callable[[], Radiograph]]] = {
        "noise": [partial(noise, blur, observer.seed + at) for at, blur in enumerate(_BLURS)],
        "blank": [partial(blank, level) for level in _LEVELS],
    }
    return {
        kind: [observer.image((kind, at), load, ImageRequest()).prediction for at, load in enumerate(loads)]
        for kind, loads in images.items()
    }


def altered(radiograph: Radiograph, kind: str) -> Radiograph:
    """Without tags, so that the pixels alone decide."""
    pixels, aspect = radiograph.pixels, radiograph.pixel_aspect
    if kind == "mirrored":
        return _bare(pixels[:, ::-1], aspect)
    if kind == "negative":
        return _bare(1 - pixels, aspect)
    turns = ROTATIONS.index(kind) + 1
    return _bare(np.rot90(pixels, turns), 1 / aspect if turns % 2 else aspect)


def noise(blur: float, seed: int) -> Radiograph:
    pixels = ndimage.gaussian_filter(np.random.default_rng(seed).random((_SIDE, _SIDE)), blur)
    return _bare((pixels - pixels.min()) / np.ptp(pixels))


def blank(level: float) -> Radiograph:
    return _bare(np.full((_SIDE, _SIDE), level))


def _altered_sample(sample: Sample, kind: str) -> Radiograph:
    return altered(open_image(sample), kind)


def _bare(pixels: ArrayLike, aspect: float = 1.0) -> Radiograph:
    array = np.ascontiguousarray(pixels, dtype=np.float32)
    return Radiograph(array, ImageInfo(id="altered", rows=array.shape[0], columns=array.shape[1]), aspect)


Test = Callable[[Prediction], bool]


def input_check(trials: Sequence[Trial], observer: Observer | None, copies: int, seed: int) -> list[ScoreTable]:
    # Seeded by image, so that the copies are drawn evenly from all the corpora's frontals.
    frontals = sorted(
        (
            (sample, own, other)
            for trial in trials
            for sample, own, other in zip(trial.cohort.frontals, trial.predictions, trial.outputs["other"], strict=True)
        ),
        key=lambda each: digest(seed, each[0].id),
    )
    others = [other for *_, other in frontals]

    def row(
        name: str, own: Sequence[Prediction], other: Sequence[Prediction], test: Test = _refused, **fields: Any
    ) -> ScoreRow:
        hits: dict[Column, list[bool]] = {"system": list(map(test, own)), "fixed": [False] * len(own)}
        if other:
            hits["other"] = [test(other[at % len(other)]) for at in range(len(own))]
        return ScoreRow.of(
            Bootstrap(len(own), seed), name, {column: share(each) for column, each in hits.items()}, len(own), **fields
        )

    def copy_rows(verdicts: Mapping[str, Mapping[int, Prediction]]) -> Iterator[ScoreRow]:
        rotated = {at: prediction for kind in ROTATIONS for at, prediction in verdicts[kind].items()}
        for name, kind, test, headline in (
            ("Negative copies refused", verdicts["negative"], _refused, True),
            ("Rotated copies refused", rotated, _refused, True),
            *((f"Copies {angle} refused", verdicts[angle], _refused, False) for angle in ROTATIONS),
            ("Mirrored copies refused or warned of", verdicts["mirrored"], _refused_or_warned, True),
            ("Mirrored copies refused", verdicts["mirrored"], _refused, False),
        ):
            if kind:
                yield row(
                    name, list(kind.values()), [others[at] for at in kind], test, headline=name if headline else None
                )

    rows = []
    for trial in trials:
        corpus, own, other = trial.cohort.name, trial.predictions, trial.outputs["other"]
        if own:
            name = f"Frontals refused ({corpus})"
            rows.append(row(name, own, other, better="lower", headline=name))
            rows.append(row(f"Frontals with an orientation warning ({corpus})", own, other, _warned, better="lower"))
        if trial.lateral_predictions:
            name = f"Laterals refused ({corpus})"
            rows.append(row(name, trial.lateral_predictions, others, headline=name))
    if not any(trial.lateral_predictions for trial in trials):
        rows.append(ScoreRow(name="Laterals refused", unavailable="no corpus has a lateral image in this split"))
    if observer is None:
        rows.append(ScoreRow(name="Altered copies, noise and blanks", unavailable="they need a model"))
    else:
        rows += copy_rows(observe_copies(observer, [sample for sample, *_ in frontals[:copies]]))
        for kind, predictions in observe_synthetic(observer).items():
            name = f"{kind.capitalize()} images refused"
            rows.append(row(name, predictions, others, headline=name))
    note = (
        "A check that ignores the image accepts everything. The other patient's image is always an unaltered frontal, "
        "so that column is the rate of false alarms."
    )
    return [ScoreTable(id="input-check", title="Input check", rows=tuple(rows), notes=(note,))]


def _refused(prediction: Prediction) -> bool:
    return bool(prediction.refused)


def _warned(prediction: Prediction) -> bool:
    return "orientation" in prediction.warnings


def _refused_or_warned(prediction: Prediction) -> bool:
    return _refused(prediction) or _warned(prediction)


def black_image(trial: Trial, observer: Observer, scorers: Scorers) -> list[ScoreTable]:
    checked, unchecked = (
        observer.image(("black", check), lambda: blank(0), ImageRequest(report=True, check=check)).prediction
        for check in (True, False)
    )
    counters: dict[str, Callable[[Prediction], int]] = {
        "Boxes": lambda each: len(each.boxes),
        "Units": lambda each: len(each.units),
        "Sentences": lambda each: len(split_sentences(each.text)),
        "Rule-derived findings": lambda each: len(findings_of(each, trial.cohort.vocabulary)),
    }
    if not isinstance(chexbert := scorers.chexbert, str):
        counters["CheXbert observations"] = lambda each: len(
            chexbert.label([each.claims], by_sentence=True, uncertain=True)[0] - {LABELS[-1]}
        )
    rows = []
    for name, count in counters.items():
        real = ratio([count(prediction) for prediction in trial.predictions])
        rows.append(trial.row(f"{name}, mean of real images", {"system": real}, len(trial.predictions), better=None))
        for label, prediction in (("black image", checked), ("black image, input check off", unchecked)):
            rows.append(
                ScoreRow(
                    name=f"{name}, {label}", count=1, scores={"system": Estimate(value=count(prediction))}, better=None
                )
            )
    if isinstance(chexbert, str):
        rows.append(ScoreRow(name="CheXbert observations", unavailable=chexbert))
    verdict = f"refuses it ({checked.refused})" if checked.refused else "accepts it"
    return [
        trial.table(
            "black-image", "Black image", rows, f"An all-zero image is itself the control. The input check {verdict}."
        )
    ]
