"""The best fixed box for each region."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from scipy.optimize import minimize

from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.bootstrap import Array
from radcarve_training.evaluation.localisation import Boxes, as_fractions, box_iou, size_of

_IMAGES = 200  # Each is opened for its size.


def fixed_boxes(train: Sequence[Sample]) -> Boxes:
    examples: dict[str, list[Array]] = {}
    for sample in islice((sample for sample in train if sample.boxes), _IMAGES):
        for region, box in as_fractions(sample.boxes, size_of(sample)).items():
            examples.setdefault(region, []).append(box)
    return {region: best_box(np.stack(boxes)) for region, boxes in examples.items()}


def best_box(boxes: Array) -> Array:
    """The mean of (N, 4) boxes, moved to where its mean IoU with them is highest."""
    return minimize(lambda box: -box_iou(box, boxes).mean(), boxes.mean(axis=0), method="Nelder-Mead").x
