"""Images that a model should refuse or warn about: the input check, and how much it says about a black image."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from radcarve.imaging.radiograph import ImageInfo, Radiograph
from radcarve.language.sentences import split_sentences
from radcarve.scoring.statistics import Bootstrap, Estimate, ratio, share
from radcarve.util.progress import track
from radcarve_training.data.sample import Sample, open_image
from radcarve_training.evaluation.cohort import digest
from radcarve_training.evaluation.observer import ImageRequest, Observer, identity
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.reference import findings_of
from radcarve_training.evaluation.results import Column, ScoreRow, ScoreTable
from radcarve_training.evaluation.scorers import LABELS
from radcarve_training.evaluation.trial import NEEDS_MODEL, Trial

ROTATIONS = ("rotated 90°", "rotated 180°", "rotated 270°")
_SIDE = 512
_BLURS = (0, 0, 1, 2, 4, 8, 16, 32)
_LEVELS = (0.0, 0.5, 1.0)
_REFUSED, _WARNED = {"refused"}, {"orientation"}


def altered(radiograph: Radiograph, kind: str) -> Radiograph:
    """A mirrored, negative or rotated copy, without tags, so that the pixels alone decide."""
    pixels, aspect = radiograph.pixels, radiograph.pixel_aspect
    if kind not in ROTATIONS:
        return _bare(pixels[:, ::-1] if kind == "mirrored" else 1 - pixels, aspect)
    turns = ROTATIONS.index(kind) + 1
    return _bare(np.rot90(pixels, turns), 1 / aspect if turns % 2 else aspect)


def noise(blur: float, seed: int) -> Radiograph:
    pixels = ndimage.gaussian_filter(np.random.default_rng(seed).random((_SIDE, _SIDE)), blur)
    return _bare((pixels - pixels.min()) / np.ptp(pixels))


def blank(level: float) -> Radiograph:
    return _bare(np.full((_SIDE, _SIDE), level))


def _bare(pixels: ArrayLike, aspect: float = 1.0) -> Radiograph:
    array = np.ascontiguousarray(pixels, dtype=np.float32)
    return Radiograph(array, ImageInfo(id="altered", rows=array.shape[0], columns=array.shape[1]), aspect)


def input_check(trials: Sequence[Trial], copies: int) -> ScoreTable:
    observer, row = trials[0].observer, partial(_caught, trials[0].seed)
    donated = {trial: trial.with_controls(trial.predictions)["other"] for trial in trials}
    frontals = [pair for trial in trials for pair in zip(trial.cohort.frontals, donated[trial], strict=True)]
    # Seeded by image, so that the copies are drawn evenly from all the corpora's frontals.
    frontals.sort(key=lambda pair: digest(trials[0].seed, pair[0].id))
    others, rows = [other for _, other in frontals], []
    for trial in trials:
        corpus, own, other = trial.cohort.name, trial.predictions, donated[trial]
        if own:
            rows.append(row(f"Frontals refused ({corpus})", own, other, better="lower", headline=True))
            rows.append(row(f"Frontals with an orientation warning ({corpus})", own, other, _WARNED, better="lower"))
        if trial.lateral_predictions:
            rows.append(row(f"Laterals refused ({corpus})", trial.lateral_predictions, others, headline=True))
    if not any(trial.lateral_predictions for trial in trials):
        rows.append(ScoreRow(name="Laterals refused", unavailable="no corpus has a lateral image in this split"))
    if observer:
        rows += _made_up_rows(observer, [sample for sample, _ in frontals[:copies]], others)
    else:
        rows.append(ScoreRow(name="Altered copies, noise and blanks", unavailable="they need a model"))
    note = (
        "A check that ignores the image accepts everything. The other patient's image is always an unaltered frontal, "
        "so that column is the rate of false alarms."
    )
    return ScoreTable(id="input-check", title="Input check", rows=tuple(rows), notes=(note,))


def _made_up_rows(observer: Observer, samples: Sequence[Sample], others: Sequence[Prediction]) -> Iterator[ScoreRow]:
    """For a negative, a rotated and a mirrored copy of each sample, and for noise and blanks. The angles take turns."""

    def see(key: object, make: Callable[..., Radiograph], *arguments: object) -> Prediction:
        return observer.image(key, partial(make, *arguments), ImageRequest()).prediction

    def copy(sample: Sample, kind: str) -> Radiograph:
        return altered(open_image(sample), kind)

    def copies(*kinds: str) -> list[Prediction]:
        turns = track(zip(samples, cycle(kinds)), "Reading altered copies", len(samples))
        return [see((kind, identity(sample)), copy, sample, kind) for sample, kind in turns]

    row = partial(_caught, observer.seed)
    if samples:
        rotated, mirrored = copies(*ROTATIONS), copies("mirrored")
        yield row("Negative copies refused", copies("negative"), others, headline=True)
        yield row("Rotated copies refused", rotated, others, headline=True)
        for at, angle in enumerate(ROTATIONS[: len(samples)]):
            yield row(f"Copies {angle} refused", rotated[at :: len(ROTATIONS)], others[at :: len(ROTATIONS)])
        yield row("Mirrored copies refused or warned of", mirrored, others, _REFUSED | _WARNED, headline=True)
        yield row("Mirrored copies refused", mirrored, others)
    noises = [see(("noise", at), noise, blur, observer.seed + at) for at, blur in enumerate(_BLURS)]
    yield row("Noise images refused", noises, others, headline=True)
    blanks = [see(("blank", at), blank, level) for at, level in enumerate(_LEVELS)]
    yield row("Blank images refused", blanks, others, headline=True)


def _caught(
    seed: int,
    name: str,
    own: Sequence[Prediction],
    others: Sequence[Prediction],
    signs: Collection[str] = _REFUSED,
    **fields: Any,
) -> ScoreRow:
    """The share of images that got one of these signs: "refused", or a warning's code."""

    def caught(each: Prediction) -> bool:
        return not {*each.warnings, each.refused and "refused"}.isdisjoint(signs)

    hits: dict[Column, list[bool]] = {"system": list(map(caught, own)), "fixed": [False] * len(own)}
    if others:
        hits["other"] = list(map(caught, islice(cycle(others), len(own))))
    shares = {column: share(each) for column, each in hits.items()}
    return ScoreRow.of(Bootstrap(len(own), seed), name, shares, len(own), **fields)


def black_image(trial: Trial) -> list[ScoreTable]:
    if not trial.observer:
        return [trial.table("black-image", "Black image", unavailable=NEEDS_MODEL)]
    checked, unchecked = (
        trial.observer.image(("black", check), lambda: blank(0), ImageRequest(report=True, check=check)).prediction
        for check in (True, False)
    )
    counters: dict[str, Callable[[Prediction], int]] = {
        "Boxes": lambda each: len(each.boxes),
        "Units": lambda each: len(each.units),
        "Sentences": lambda each: len(split_sentences(each.text)),
        "Rule-derived findings": lambda each: len(findings_of(each, trial.vocabulary)),
    }
    if not isinstance(chexbert := trial.scorers.chexbert, str):
        counters["CheXbert observations"] = lambda each: len(
            chexbert.label([each.claims], by_sentence=True, uncertain=True)[0] - {LABELS[-1]}
        )
    rows = []
    for name, count in counters.items():
        real = ratio(list(map(count, trial.predictions)))
        rows.append(trial.row(f"{name}, mean of real images", {"system": real}, len(trial.predictions), better=None))
        for label, prediction in (("black image", checked), ("black image, input check off", unchecked)):
            rows.append(ScoreRow.alone(f"{name}, {label}", Estimate(value=count(prediction)), 1, better=None))
    if isinstance(chexbert, str):
        rows.append(ScoreRow(name="CheXbert observations", unavailable=chexbert))
    verdict = f"refuses it ({checked.refused})" if checked.refused else "accepts it"
    note = f"An all-zero image is itself the control. The input check {verdict}."
    return [trial.table("black-image", "Black image", rows, note)]
