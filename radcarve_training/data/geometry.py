"""The 29 boxes from outlines of the lungs and the heart.

Heights are fractions of the chest's, from the lung apices (0) to the diaphragm's domes (1). Widths are fractions of
the distance between the lungs' outer edges. docs/reference/geometry.md outlines the rules.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radcarve.anatomy.regions import REGIONS, Box, Side

Mask = NDArray[np.bool_]
OUTLINED = ("right lung", "left lung", "cardiac silhouette")


@dataclass(frozen=True)
class _Lung:
    side: Side
    mask: Mask
    box: Box
    dome: float

    @classmethod
    def measure(cls, side: Side, mask: Mask, heart: Mask) -> "_Lung":
        x0, _, x1, _ = box = _bounds(mask)
        # The heart hides part of the dome, and rests on it there.
        columns = (mask | heart)[:, round(x0 + 0.3 * (x1 - x0)) : round(x0 + 0.7 * (x1 - x0)) + 1]
        floors = len(mask) - columns[::-1].argmax(axis=0)
        return cls(side, mask, box, min(float(np.percentile(floors, 20)), box[3]))

    @property
    def outward(self) -> int:
        return -1 if self.side == "right" else 1

    def level(self, fraction: float) -> float:
        return self.box[1] + fraction * (self.dome - self.box[1])

    def band(self, top: float, bottom: float) -> Box:
        """The bounds of the lung between two rows."""
        x0, _, x1, _ = _bounds(self.mask[int(top) : int(bottom) + 1])
        return x0, top, x1, bottom

    def medial_edge(self, top: float, bottom: float) -> float:
        """The median position of the edge that faces the mediastinum, between two levels."""
        rows = self.mask[int(self.level(top)) : int(self.level(bottom)) + 1]
        rows = rows[rows.any(axis=1)]
        edges = rows.shape[1] - rows[:, ::-1].argmax(axis=1) if self.side == "right" else rows.argmax(axis=1)
        return float(np.median(edges))


def derive_boxes(right_lung: Mask, left_lung: Mask, heart: Mask) -> dict[str, Box]:
    """All 29 boxes, in the masks' pixels. Raises ValueError on outlines that cannot be a chest's."""
    for name, mask in zip(OUTLINED, (right_lung, left_lung, heart), strict=True):
        if not mask.any():
            raise ValueError(f"the mask has no {name}")
    right, left = _Lung.measure("right", right_lung, heart), _Lung.measure("left", left_lung, heart)
    check_sides(right.box, left.box)
    if _bounds(heart)[1] <= max(right.box[1], left.box[1]):
        raise ValueError("the heart reaches above a lung's apex: the mask is not upright")
    width = left.box[2] - right.box[0]
    boxes = _midline_boxes(right, left, _bounds(heart), width)
    for lung in (right, left):
        boxes |= {f"{lung.side} {part}": box for part, box in _lung_boxes(lung, right, left, width).items()}
    rows, columns = heart.shape
    return {region: _clip(boxes[region], rows, columns) for region in REGIONS}


def check_sides(right: Box | None, left: Box | None) -> None:
    """Raises ValueError if the boxes of the right and the left lung are the wrong way round."""
    if right and left and right[0] + right[2] >= left[0] + left[2]:
        raise ValueError("the right lung is on the right of the image: the sides are swapped, or the image is mirrored")


def _lung_boxes(lung: _Lung, right: _Lung, left: _Lung, width: float) -> dict[str, Box]:
    x0, top, x1, bottom = lung.box
    level, out, height = lung.level, lung.outward * width, lung.dome - top
    outer, centre = (x0 if lung.side == "right" else x1), (right.box[0] + left.box[2]) / 2
    neck, hilum = _neck(right, left), lung.medial_edge(0.42, 0.55)
    lift = 0.03 if lung.side == "left" else 0.0  # The left hilum lies higher.
    angle = lung.band(bottom - 0.08 * height, bottom)[0 if lung.side == "right" else 2]
    return {
        "lung": lung.box,
        "upper lung zone": lung.band(top, level(0.38)),
        "mid lung zone": lung.band(level(0.38), level(0.68)),
        "lower lung zone": (x0, level(0.68), x1, bottom),  # Whole width, to take in the lung behind the heart.
        "apical zone": lung.band(top, level(0.22)),
        "hilar structures": (hilum - 0.03 * out, level(0.38 - lift), hilum + 0.14 * out, level(0.72 - lift)),
        "costophrenic angle": (angle - 0.12 * out, bottom - 0.14 * width, angle + 0.05 * out, bottom + 0.04 * width),
        "hemidiaphragm": (centre + 0.05 * out, level(0.94), outer, max(bottom + 0.02 * height, level(1.1))),
        "clavicle": (neck + 0.05 * out, level(0.0), neck + 0.48 * out, level(0.26)),
    }


def _midline_boxes(right: _Lung, left: _Lung, heart: Box, width: float) -> dict[str, Box]:
    def level(fraction: float) -> float:
        return (right.level(fraction) + left.level(fraction)) / 2

    neck, centre = _neck(right, left), (right.box[0] + left.box[2]) / 2
    heart_x0, heart_top, heart_x1, heart_bottom = heart
    junction = max(heart_top + 0.3 * (heart_bottom - heart_top), level(0.52))
    cava, knob = right.medial_edge(0.3, 0.5), max(left.medial_edge(0.28, 0.38), neck + 0.08 * width)
    upper = (cava - 0.02 * width, level(0.1), knob + 0.03 * width, max(heart_top, level(0.5)))
    return {
        "trachea": (neck - 0.06 * width, level(-0.1), neck + 0.05 * width, level(0.46)),
        "carina": (neck - 0.055 * width, level(0.35), neck + 0.055 * width, level(0.48)),
        "spine": (min(neck, centre) - 0.08 * width, level(-0.15), max(neck, centre) + 0.08 * width, level(1.45)),
        "aortic arch": (neck, level(0.22), knob + 0.02 * width, level(0.42)),
        "upper mediastinum": upper,
        "mediastinum": (min(upper[0], heart_x0), upper[1], max(upper[2], heart_x1), heart_bottom),
        "svc": (cava - 0.02 * width, level(0.25), cava + 0.08 * width, junction),
        "cardiac silhouette": heart,
        "cavoatrial junction": (heart_x0, junction - 0.05 * width, heart_x0 + 0.14 * width, junction + 0.06 * width),
        "right atrium": (heart_x0, junction, heart_x0 + 0.35 * (heart_x1 - heart_x0), heart_bottom),
        "abdomen": (right.box[0], min(right.dome, left.dome), left.box[2], level(1.6)),
    }


def _neck(right: _Lung, left: _Lung) -> float:
    """The midline at the thoracic inlet."""
    return (right.medial_edge(0.08, 0.2) + left.medial_edge(0.08, 0.2)) / 2


def _bounds(mask: Mask) -> Box:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not len(rows):
        raise ValueError("a lung's outline has a gap from side to side")
    return float(columns[0]), float(rows[0]), float(columns[-1] + 1), float(rows[-1] + 1)


def _clip(box: Box, rows: int, columns: int) -> Box:
    """Order the corners, and keep at least a pixel inside the image."""
    (x0, x1), (y0, y1) = sorted(box[0::2]), sorted(box[1::2])
    x0, y0 = min(max(x0, 0), columns - 1), min(max(y0, 0), rows - 1)
    return round(x0, 1), round(y0, 1), round(min(max(x1, x0 + 1), columns), 1), round(min(max(y1, y0 + 1), rows), 1)
