"""Boxes as fractions of their image, so that a control's boxes can be laid on any image."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from radcarve.anatomy.regions import Box, RegionSet
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve_training.data.sample import Sample, load_radiograph
from radcarve_training.evaluation.bootstrap import Array, divide

WELL_LOCALISED = 0.5 - 1e-9
"""An IoU of exactly a half passes, however its fractions round."""
Boxes = dict[str, Array]


def open_image(sample: Sample) -> Radiograph:
    """`prepare` has read the file before, so a failure now is the corpus's fault and not a system's refusal."""
    try:
        return load_radiograph(sample)
    except InputRejected as rejection:
        raise RadCarveError(f"cannot read {sample.image} ({rejection}); prepare the corpus again") from None


def size_of(sample: Sample) -> tuple[int, int]:
    info = open_image(sample).info
    return info.rows, info.columns


def as_fractions(boxes: Mapping[str, Box], size: tuple[int, int]) -> Boxes:
    rows, columns = size
    return {region: np.divide(box, [columns, rows] * 2) for region, box in boxes.items()}


def box_iou(first: ArrayLike, second: ArrayLike) -> Array:
    """Of (..., 4) boxes, which broadcast."""
    a, b = np.asarray(first, dtype=np.float64), np.asarray(second, dtype=np.float64)
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(axis=-1)
    areas = sum((box[..., 2:] - box[..., :2]).clip(0).prod(axis=-1) for box in (a, b))
    return divide(shared, areas - shared, otherwise=0.0)


def overlaps(predicted: Mapping[str, ArrayLike], true: Mapping[str, ArrayLike]) -> dict[str, float]:
    """Each true box's IoU, 0 when its region was not detected."""
    return {name: float(box_iou(predicted[name], box)) if name in predicted else 0.0 for name, box in true.items()}


def well_localised(predicted: Mapping[str, ArrayLike], true: Mapping[str, ArrayLike] | None) -> RegionSet:
    """In a corpus without true boxes, every detected region."""
    if true is None:
        return frozenset(predicted)
    return frozenset(name for name, overlap in overlaps(predicted, true).items() if overlap >= WELL_LOCALISED)
