"""Which anatomy lies outside the picture (safety rule 5).

A detector that was trained on whole chests squeezes every region into whatever it is shown, so a region's own box
does not say that the region is there. Two other signs do. A lung is clipped when its box reaches an edge of the
picture and the pixels along that edge are as dark as the lung. Much more is gone when a landmark that the detector
still places well, the heart or the other lung, is too near that edge.

Distances are shares of a lung's size. The limits were chosen on training images of Open-i and NIH ChestX-ray14.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from radcarve.anatomy.regions import BASE, HEART, SIDES, Box, RegionSet, Side, opposite, ordered, side_of
from radcarve.imaging.preprocess import Frame
from radcarve.imaging.radiograph import Notice

_Edge = Literal["top", "bottom", "outer"]

CUT_OFF = "cut-off"

_TOP = ("apical zone", "upper lung zone", "clavicle")
_WITH_LUNG = ("apical zone", "upper lung zone", "mid lung zone", *BASE)

_REACHES, _CLEAR = 0.01, 0.15
"""A box that comes this near to an edge reaches it, and one that stays this far away is clear of it."""
_ABOVE_APEX = 0.02
"""A lung's box starts a little above its apex, and so may pass the top edge by this much."""
_AERATED = 0.5
"""The brightest that aerated lung is, where 0 is the middle of the lung and 1 is the mediastinum."""
_BELOW_HEART, _ABOVE_HEART = 0.02, 0.38
"""The least room that a whole chest leaves between the heart and the bottom and top edges, in lung heights."""
_BESIDE_LUNG = 0.85
"""The least room that it leaves for one lung, from the inner edge of the other, in widths of that other."""

_PLAIN_NAMES = {"apical zone": ("lung apex", "lung apices"), HEART: ("heart", "hearts")}


def outside_regions(square: NDArray[np.float32], frame: Frame, boxes: Mapping[str, Box]) -> RegionSet:
    """The regions that are missing from the picture, in whole or in large part.

    Args:
        square: The model's square, from `to_square`.
        frame: Its frame.
        boxes: The detected regions, in the square's pixels. Do not clip them to the picture: how far a box runs
            into the padding is evidence.
    """
    pixels = square[frame.top : frame.top + frame.height, frame.left : frame.left + frame.width]
    shifted = {
        region: (x0 - frame.left, y0 - frame.top, x1 - frame.left, y1 - frame.top)
        for region, (x0, y0, x1, y1) in boxes.items()
        if x1 > x0 and y1 > y0
    }
    views = [_View.of(side, pixels, shifted) for side in SIDES]
    return frozenset({*_clipped(views), *_ends(views), *_flank(views)})


def cut_off_warning(regions: RegionSet) -> Notice:
    """Names the regions that `outside_regions` found. There must be at least one."""
    names = []
    for region in ordered(regions):
        side = side_of(region)
        part = region.removeprefix(f"{side} ")
        one, two = _PLAIN_NAMES.get(part, (part, f"{part}s"))
        if side is None:
            names.append(f"the {one}")
        elif opposite(region) in regions:
            names.append(f"both {two}")
        elif part not in _WITH_LUNG or f"{side} lung" not in regions:
            names.append(f"the {side} {one}")
    *others, last = dict.fromkeys(names)
    listed = f"{', '.join(others)} and {last}" if others else last
    message = f"The image cuts off all or part of {listed}. The report says nothing about what is cut off."
    return Notice(code=CUT_OFF, message=message)


@dataclass(frozen=True)
class _View:
    """The picture as seen from one side: mirrored for the left, so that the side's outer edge is always at x = 0."""

    side: Side
    pixels: NDArray[np.float32]
    lung: Box | None
    other_lung: Box | None
    heart: Box | None

    @classmethod
    def of(cls, side: Side, pixels: NDArray[np.float32], boxes: Mapping[str, Box]) -> "_View":
        if side == "left":
            width = pixels.shape[1]
            boxes = {region: (width - x1, y0, width - x0, y1) for region, (x0, y0, x1, y1) in boxes.items()}
            pixels = pixels[:, ::-1]
        lung = f"{side} lung"
        return cls(side, pixels, boxes.get(lung), boxes.get(opposite(lung)), boxes.get(HEART))

    def named(self, *parts: str) -> list[str]:
        return [f"{self.side} {part}" for part in parts]

    def gap(self, box: Box | None, edge: _Edge, lung: Box | None = None) -> float:
        """From a box to an edge, in sizes of `lung` or else of this side's. Infinite when either was not detected."""
        lung = lung or self.lung
        if box is None or lung is None:
            return math.inf
        if edge == "outer":
            return box[0] / (lung[2] - lung[0])
        return (box[1] if edge == "top" else len(self.pixels) - box[3]) / (lung[3] - lung[1])

    def runs_off(self, edge: _Edge) -> bool:
        """Whether aerated lung runs into an edge."""
        if self.lung is None or self.gap(self.lung, edge) > (-_ABOVE_APEX if edge == "top" else _REACHES):
            return False
        x0, y0, x1, y1 = self.lung
        width, height, rows = x1 - x0, y1 - y0, len(self.pixels)
        # The outermost pixels are passed over, since they may hold what is left of a border.
        near, far = 0.006 * max(self.pixels.shape), 0.024 * max(self.pixels.shape)
        strip = {
            "top": (x0 + 0.15 * width, near, x1 - 0.15 * width, far),
            "bottom": (x0 + 0.1 * width, rows - far, x1 - 0.1 * width, rows - near),
            "outer": (near, y0 + 0.4 * height, far, y1 - 0.1 * height),
        }[edge]
        lung = self._level((x0 + 0.25 * width, y0 + 0.25 * height, x1 - 0.25 * width, y0 + 0.6 * height), 50)
        mediastinum = self._level((x1 - 0.1 * width, y0 + 0.3 * height, x1 + 0.25 * width, y0 + 0.8 * height), 75)
        return self._level(strip, 30) < lung + _AERATED * (mediastinum - lung)

    def _level(self, box: Box, percentile: float) -> float:
        """A percentile of the brightness in a box, which is moved into the picture if it lies outside."""
        rows, columns = self.pixels.shape
        x0, y0, x1, y1 = np.clip(box, 0, [columns - 1, rows - 1] * 2).astype(int)
        return float(np.percentile(self.pixels[y0 : y1 + 1, x0 : x1 + 1], percentile))


def _clipped(views: list[_View]) -> Iterator[str]:
    """The tips of the lungs, which are the first to go."""
    for view in views:
        if view.runs_off("top"):
            yield from view.named("apical zone")
        if view.runs_off("bottom") or view.runs_off("outer"):
            yield from view.named("costophrenic angle")


def _ends(views: list[_View]) -> Iterator[str]:
    """The bottom or the top of the chest. The edge is straight, so both sides go, however opaque they are."""

    def is_cut(edge: _Edge, room: float) -> bool:
        return any(view.gap(view.lung, edge) <= _REACHES and view.gap(view.heart, edge) < room for view in views)

    if is_cut("bottom", _BELOW_HEART):
        yield from (region for view in views for region in view.named(*BASE))
        yield HEART
    if is_cut("top", _ABOVE_HEART):
        yield from (region for view in views for region in view.named(*_TOP))


def _flank(views: list[_View]) -> Iterator[str]:
    """Much of one lung. It is judged by the other lung's box, since half a lung often gets none."""
    for view in views:
        # A box for half a lung may also span the whole chest, which must not count against the lung that is whole.
        stands_clear = view.lung is not None and view.gap(view.lung, "outer") > _CLEAR
        if not stands_clear and view.gap(view.other_lung, "outer", view.other_lung) < _BESIDE_LUNG:
            yield from view.named("lung", *_WITH_LUNG)
            if view.gap(view.heart, "outer", view.other_lung) <= _REACHES:
                yield HEART
