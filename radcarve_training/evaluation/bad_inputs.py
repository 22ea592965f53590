"""Images that a model should refuse or warn about."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from radcarve.imaging.radiograph import ImageInfo, Radiograph
from radcarve.util.progress import track
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.localisation import open_image
from radcarve_training.evaluation.observer import Observer, Request, identity
from radcarve_training.evaluation.prediction import Prediction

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
            verdicts[kind][at] = observer.image((kind, identity(samples[at])), load, Request()).prediction
    return verdicts


def observe_synthetic(observer: Observer) -> dict[str, list[Prediction]]:
    images: dict[str, list[Callable[[], Radiograph]]] = {
        "noise": [partial(noise, blur, observer.seed + at) for at, blur in enumerate(_BLURS)],
        "blank": [partial(blank, level) for level in _LEVELS],
    }
    return {
        kind: [observer.image((kind, at), load, Request()).prediction for at, load in enumerate(loads)]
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
