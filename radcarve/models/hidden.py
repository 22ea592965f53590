"""Boxes for the regions that disease hides from the detector. This is not in the paper.

An undetected region can be in no unit. So a large effusion, which hides its costophrenic angle, would go unreported.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from radcarve.anatomy.regions import REGIONS, SIDES, Box, opposite
from radcarve.imaging.visibility import misplaced_regions
from radcarve.models.detector import Detections, Detector
from radcarve.models.encoder import Features

# Medians of the starter's boxes on its training images, as fractions of the lung's box or the mediastinum's.
_IN_RIGHT_LUNG = {
    "upper lung zone": (0.2, 0.02, 0.97, 0.32),
    "mid lung zone": (0.13, 0.32, 0.93, 0.56),
    "lower lung zone": (0.02, 0.56, 0.97, 0.98),
    "hilar structures": (0.6, 0.32, 0.95, 0.59),
    "apical zone": (0.31, 0.02, 0.96, 0.19),
    "costophrenic angle": (-0.08, 0.81, 0.28, 1.03),
    "hemidiaphragm": (0.03, 0.78, 0.97, 1.0),
    "clavicle": (0.06, 0.02, 0.97, 0.22),
}
_IN_MEDIASTINUM = {
    "trachea": (0.19, -0.2, 0.43, 0.36),
    "aortic arch": (0.32, 0.12, 0.6, 0.32),
    "upper mediastinum": (0.12, 0.0, 0.62, 0.42),
    "svc": (0.12, 0.15, 0.33, 0.6),
    "cardiac silhouette": (0.0, 0.41, 1.0, 1.0),
    "cavoatrial junction": (0.0, 0.51, 0.29, 0.68),
    "right atrium": (0.0, 0.59, 0.35, 0.99),
    "carina": (0.21, 0.25, 0.44, 0.38),
}
_USUAL: dict[str, dict[str, Box]] = {
    "right lung": {f"right {part}": box for part, box in _IN_RIGHT_LUNG.items()},
    "left lung": {f"left {part}": (1 - x1, y0, 1 - x0, y1) for part, (x0, y0, x1, y1) in _IN_RIGHT_LUNG.items()},
    "mediastinum": {**_IN_MEDIASTINUM},
}


def usual_places(boxes: Mapping[str, Box]) -> dict[str, Box]:
    """Where each region without a box usually lies in its organ. A lost lung mirrors the other about the spine."""
    places = dict(boxes)
    for lung in (f"{side} lung" for side in SIDES):
        if lung not in boxes and boxes.keys() >= {opposite(lung), "spine"}:
            (x0, y0, x1, y1), across = boxes[opposite(lung)], sum(boxes["spine"][::2])
            places[lung] = (across - x1, y0, across - x0, y1)
    for organ in _USUAL.keys() & places.keys():
        low, high = np.reshape(places[organ], (2, 2))
        for region, shares in _USUAL[organ].items():
            places.setdefault(region, tuple((low + np.reshape(shares, (2, 2)) * (high - low)).flatten().tolist()))
    return {region: box for region, box in places.items() if region not in boxes}


def place_hidden(detector: Detector, squares: Tensor | None, features: Features, found: Detections) -> Detections:
    """One image's detections, with each lost or misplaced region in its usual place, where it has a score of 0."""
    boxes = found.by_name()
    misplaced = misplaced_regions(boxes)
    if not (places := usual_places({region: box for region, box in boxes.items() if region not in misplaced})):
        return found
    given = found.boxes.new_tensor([places.get(region, (torch.nan,) * 4) for region in REGIONS])
    moved = detector.move(squares, features, found, given.clamp(0, detector.size / detector.scale))
    return replace(moved, scores=found.scores * given[:, 0].isnan())
