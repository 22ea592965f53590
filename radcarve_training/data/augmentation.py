"""RGRG's augmentation of the detector's images, made of MONAI's image and box transforms."""

import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field

from radcarve.imaging.preprocess import Pixels
from radcarve.util.record import Record

Boxes = NDArray[np.float64]


class Augmentation(Record):
    """Each image is changed afresh in every epoch. The defaults are RGRG's. Nothing mirrors an image, and the limits
    leave no way to turn one over or make it a negative."""

    probability: float = Field(default=0.5, ge=0, le=1)
    """The chance of each change: of brightness, of contrast, of noise, and of a shift with a rotation."""
    shift: float = Field(default=0.02, ge=0, le=0.2)
    """The largest shift, as a share of the image's width and height."""
    degrees: float = Field(default=2.0, ge=0, le=20)
    """The largest rotation."""
    brightness: float = Field(default=0.2, ge=0, lt=1)
    """The brightness changes by at most this share."""
    contrast: float = Field(default=0.2, ge=0, lt=1)
    """The contrast changes by at most this share."""
    noise: float = Field(default=0.028, ge=0, le=0.5)
    """The largest standard deviation of Gaussian noise, where white is 1."""


def augment(pixels: Pixels, boxes: Boxes, settings: Augmentation, seed: int) -> tuple[Pixels, Boxes]:
    """`boxes` is (N, 4), NaN where unknown or moved out of the image. If none would be left, nothing changes."""
    from radcarve_training.data import monai_parts as parts

    (known,) = np.nonzero(~np.isnan(boxes).any(axis=1))
    if not len(known):
        return pixels, boxes
    transforms, chance = parts.transforms, settings.probability
    changes = [
        transforms.RandScaleIntensityd("image", factors=settings.brightness, prob=chance),
        transforms.RandScaleIntensityFixedMeand("image", factors=settings.contrast, prob=chance),
        transforms.RandGaussianNoised("image", std=settings.noise, prob=chance),
        transforms.RandAffined(
            "image",
            prob=chance,
            rotate_range=math.radians(settings.degrees),
            translate_range=[settings.shift * side for side in pixels.shape[::-1]],
            padding_mode="zeros",
        ),
        # By all four corners. MONAI's `AffineBox` moves only two, so a rotation would narrow a tall box.
        transforms.ConvertBoxToPointsd("boxes", "corners"),
        transforms.ApplyTransformToPointsd("corners", refer_keys="image"),
        transforms.ConvertPointsToBoxesd("corners", "boxes"),
    ]
    # To MONAI, x is an array's first axis, and a pixel's centre has whole coordinates.
    image = parts.MetaTensor(pixels.T[None].copy())
    data: dict[Hashable, Any] = {"image": image, "boxes": boxes[known] - 0.5, "known": known}
    with _same_in_any_process():
        data = transforms.Compose(changes).set_random_state(seed)(data)
        data = parts.ClipBoxToImaged("boxes", "known", "image")(data | {"boxes": np.asarray(data["boxes"]) + 0.5})
    if not len(data["known"]):
        return pixels, boxes
    moved = np.full_like(boxes, np.nan)
    moved[data["known"]] = data["boxes"]
    return np.asarray(data["image"])[0].T.clip(0, 1), moved


@contextmanager
def _same_in_any_process() -> Iterator[None]:
    """As in a worker: in full precision, and in one thread, since a sum's rounding depends on their number."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.autocast("cpu", enabled=False):
            yield
    finally:
        torch.set_num_threads(threads)
