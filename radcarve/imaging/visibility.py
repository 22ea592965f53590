"""Which anatomy the picture holds but does not show (safety rule 5).

The detector gives nearly every region a box, even where disease hides it, and may then put that box anywhere. So a box
counts only in its anatomical place, and the pixels decide whether a lung holds air. The limits were chosen on
validation images.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.typing import NDArray

from radcarve.anatomy.regions import BASE, HEART, LUNGS, REGIONS, SIDES, Box, RegionSet, Side, opposite, side_of

LARGE_HEART = 0.5
"""The usual upper limit of the cardiothoracic ratio."""

_MIDLINE = ("spine", "trachea", "carina", "upper mediastinum", "mediastinum")
_HIGH = ("apical zone", "upper lung zone", "clavicle", "trachea", "aortic arch", "upper mediastinum")
_LOW = (*BASE, HEART, "right atrium", "abdomen")
_SLACK = 0.1
"""How far a box may lie from the organ that it belongs to, as a share of that organ's size."""

_ZONES = {"upper lung zone": (0.15, 0.4), "mid lung zone": (0.4, 0.62), "lower lung zone": (0.62, 0.85)}
"""Where each zone's density is read, as shares of the lung's height."""
_WHITE_BASE = 0.8
"""The density from which a lower zone hides what lies in it, and the heart's border beside it."""
_DENSER, _WHITE = 0.4, 0.6
"""By how much two of a lung's zones must pass the other lung's for it to count as hidden, and as an opacity."""
_SAMPLES = 48
"""About how many pixels are read along each side of a zone."""


@dataclass(frozen=True)
class Visibility:
    """What an image does not show."""

    outside: RegionSet = frozenset()
    """The regions that it cuts off."""
    missing: RegionSet = frozenset()
    """Those with no box, or with one that is out of place."""
    hidden: RegionSet = frozenset()
    """Those that an opacity covers, and the heart when one of its borders is lost."""
    white_lung: Side | None = None
    """The side on which most of the lung is nearly as dense as the mediastinum, while the other holds air."""
    wide_heart: bool = False
    """Its box is more than half as wide as the chest, so that the image does not show a heart of normal size."""

    @classmethod
    def of(cls, pixels: NDArray[np.float32], boxes: Mapping[str, Box], outside: RegionSet) -> "Visibility":
        """`boxes` are those of the regions that were found in their places, in the coordinates of `pixels`."""
        density, hidden, white = _densities(pixels, boxes), set(), None
        for side in SIDES if density else ():
            if f"{side} lung" in outside:
                continue
            lead = median(density[f"{side} {zone}"] - density[opposite(f"{side} {zone}")] for zone in _ZONES)
            base = f"{side} lower lung zone"
            if density[base] >= _WHITE_BASE and base not in outside:
                hidden |= {HEART, *(f"{side} {part}" for part in BASE)}
            if lead >= _DENSER and opposite(f"{side} lung") not in outside:
                hidden |= {HEART, f"{side} lung"}
                white = side if lead >= _WHITE else None
        if not boxes.keys() >= LUNGS:
            hidden.add(HEART)
        wide = (cardiothoracic_ratio(boxes) or 0) > LARGE_HEART
        return cls(outside, frozenset(REGIONS).difference(boxes, outside), frozenset(hidden), white, wide)


def cardiothoracic_ratio(boxes: Mapping[str, Box]) -> float | None:
    """The heart's width over that of both lungs. None if one is missing, or the heart is not between them."""
    if not boxes.keys() >= {HEART, *LUNGS}:
        return None
    (left, _, right, _), edges = boxes[HEART], [edge for lung in LUNGS for edge in boxes[lung][::2]]
    return round((right - left) / (max(edges) - min(edges)), 2) if min(edges) < left < right < max(edges) else None


def misplaced_regions(boxes: Mapping[str, Box]) -> RegionSet:
    """The regions whose box is on the wrong side, away from its lung or the mediastinum, or in its wrong half."""
    middle = midline(boxes)

    def is_misplaced(region: str, box: Box) -> bool:
        side, (x, y) = side_of(region), _centre(box)
        if side and middle is not None and (x < middle) != (side == "right"):
            return True
        if (organ := boxes.get(f"{side} lung" if side else "mediastinum")) is None:
            return False
        x0, y0, x1, y1 = organ
        across, down = _SLACK * (x1 - x0), _SLACK * (y1 - y0)
        touches = box[0] < x1 + across and box[2] > x0 - across and box[1] < y1 + down and box[3] > y0 - down
        return not touches or region.endswith(_HIGH if y > _centre(organ)[1] else _LOW)

    return frozenset(region for region, box in boxes.items() if is_misplaced(region, box))


def _densities(pixels: NDArray[np.float32], boxes: Mapping[str, Box]) -> dict[str, float]:
    """How dense the darkest fifth of each lung zone is, where 0 is the darkest zone and 1 the mediastinum.

    The pixels are as displayed, since equalising would darken a white lung again. Such a lung often gets a short box or
    none, so both sides are read at the levels of the taller one. Empty where the boxes give no chest to read.
    """
    middle, lungs = midline(boxes), {side: boxes[lung] for side in SIDES if (lung := f"{side} lung") in boxes}
    if middle is None or not lungs:
        return {}
    taller = max(lungs.values(), key=lambda box: box[3] - box[1])
    top, height = taller[1], taller[3] - taller[1]

    def level(across: tuple[float, float], down: tuple[float, float], percentile: float) -> float:
        box = (min(across), top + down[0] * height, max(across), top + down[1] * height)
        x0, y0, x1, y1 = np.clip(box, 0, [pixels.shape[1] - 1, len(pixels) - 1] * 2).astype(int)
        step = 1 + (y1 - y0) // _SAMPLES
        return float(np.percentile(pixels[y0 : y1 + 1 : step, x0 : x1 + 1 : step], percentile))

    levels = {}
    for side, outwards in zip(SIDES, (-1, 1), strict=True):
        width = outwards * max(abs(edge - middle) for edge in lungs.get(side, taller)[::2])
        for zone, down in _ZONES.items():
            levels[f"{side} {zone}"] = level((middle + 0.25 * width, middle + 0.85 * width), down, 20)
    air, solid = min(levels.values()), level((middle - 0.06 * height, middle + 0.06 * height), (0.45, 0.85), 50)
    return {zone: (each - air) / (solid - air) for zone, each in levels.items() if solid > air}


def midline(boxes: Mapping[str, Box]) -> float | None:
    """The x of the patient's midline, or None where no region on it was found."""
    centres = [_centre(boxes[region])[0] for region in _MIDLINE if region in boxes]
    return median(centres) if centres else None


def _centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
