"""The lesions of the benchmark: how often each is drawn, the sentence that states it, and how it is painted.

A plain film has strong lesions of clearly different sizes, each in a place of its own. A hard one also has faint
lesions, sizes and grades near their limits, lesions that overlap, and the rare kinds.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from radcarve.anatomy.regions import SIDES, Box
from radcarve.imaging.preprocess import Pixels
from radcarve_training.data.painting import paint_masses, with_tissue

Boxes = Mapping[str, Box]
Point = tuple[float, float]
_ZONES = ("upper", "mid", "lower")


@dataclass(frozen=True)
class Lesion:
    sentence: str
    paint: Callable[[Pixels, Boxes], Pixels]
    zones: frozenset[tuple[str, str]] = frozenset()
    """Each side and lung zone that it takes up."""


@dataclass(frozen=True)
class Painter:
    """Draws one film's lesions."""

    rng: Generator
    plain: bool

    def lesions(self) -> list[Lesion]:
        """The chances give about the paper's shares of Broad, Cross and Specific sets."""
        chances = {self.mass: 0.36, self.opacity: 0.62, self.effusion: 0.36, self.catheter: 0.26, self.tube: 0.06}
        if not self.plain:
            chances |= {self.plate: 0.05, self.apical_cap: 0.05, self.free_air: 0.03}
        kinds = [kind for kind, chance in chances.items() if self.rng.random() < chance]
        while True:
            drawn = [kind() for kind in kinds]
            if not self.plain or not any(one.zones & other.zones for one, other in combinations(drawn, 2)):
                return drawn

    def mass(self) -> Lesion:
        side, zone, large = self._side(), self.rng.choice(_ZONES, p=(0.28, 0.28, 0.44)), self.rng.random() < 0.5
        share = self._draw((0.23, 0.27), (0.18, 0.27)) if large else self._draw((0.1, 0.125), (0.07, 0.15))

        def paint(pixels: Pixels, boxes: Boxes) -> Pixels:
            # A zone's box also holds the heart or the diaphragm, so the centre is the darkest of a few.
            points = [
                _at(boxes[f"{side} {zone} lung zone"], *self.rng.uniform((0.25, 0.35), (0.75, 0.6))) for _ in range(5)
            ]
            smooth = ndimage.gaussian_filter(pixels, len(pixels) / 60)
            x, y = min(points, key=lambda point: smooth[int(point[1]), int(point[0])])
            radius = share * np.ptp(boxes[f"{side} lung"][::2])
            box = (x - radius, y - radius, x + radius, y + radius)
            return paint_masses(pixels, [box], self.rng, self._draw((3.5, 4.5), (0.8, 4)))

        sentence = f"{'Large' if large else 'Small'} mass in the {side} {zone} lung zone."
        return Lesion(sentence, paint, frozenset({(side, zone)}))

    def opacity(self) -> Lesion:
        one, dense = (self._side(),), self.rng.random() < 0.5
        extents = [(one, _ZONES[1:]), (one, _ZONES[2:]), (SIDES, _ZONES[2:]), (one, _ZONES[:2])]
        sides, zones = extents[self.rng.choice(4, p=(0.66, 0.13, 0.13, 0.08))]
        depth = self._draw((1.7, 2.2), (1.1, 2.2)) if dense else self._draw((0.45, 0.6), (0.2, 0.8))

        def paint(pixels: Pixels, boxes: Boxes) -> Pixels:
            for side in sides:
                top, bottom = (boxes[f"{side} {zone} lung zone"] for zone in (zones[0], zones[-1]))
                x, y = _shares(pixels, (min(top[0], bottom[0]), top[1], max(top[2], bottom[2]), bottom[3]))
                inside = ndimage.gaussian_filter(1.0 * ((2 * x - 1) ** 4 + (2.2 * y - 1) ** 4 < 0.6), len(pixels) / 50)
                grain = ndimage.gaussian_filter(self.rng.normal(size=pixels.shape), len(pixels) / 130)
                pixels = with_tissue(pixels, depth * inside * np.exp(0.4 * grain / grain.std() - 0.08))
            return pixels

        place = f"opacity in the {sides[0]} {' and '.join(zones)}" if len(sides) == 1 else "opacities in both lower"
        sentence = f"{'Dense' if dense else 'Mild'} {place} lung zone{'s' * (len(sides) + len(zones) > 2)}."
        return Lesion(sentence, paint, frozenset((side, zone) for side in sides for zone in zones))

    def effusion(self) -> Lesion:
        sides = SIDES if self.rng.random() < 0.35 else (self._side(),)
        large = {side: self.rng.random() < 0.45 for side in sides}

        def paint(pixels: Pixels, boxes: Boxes) -> Pixels:
            for side in sides:
                level = self._draw((0.42, 0.48), (0.33, 0.48)) if large[side] else self._draw((0.2, 0.24), (0.13, 0.27))
                x, y = _shares(pixels, boxes[f"{side} lung"])
                inwards = x if side == "right" else 1 - x
                meniscus = 1 - level + 0.16 * np.sqrt(inwards.clip(0, 1))
                fluid = ((y > meniscus) & (inwards > -0.02) & (inwards < 1)) * (5 * (1.15 - y)).clip(0, 1) ** 2
                pixels = with_tissue(
                    pixels, self._draw((3, 4), (1, 4)) * ndimage.gaussian_filter(fluid, len(pixels) / 120)
                )
            return pixels

        if len(set(large.values())) > 1:
            sentence = f"Bilateral pleural effusions, larger on the {max(large, key=large.__getitem__)}."
        else:
            which = f"{sides[0]} pleural effusion" if len(sides) == 1 else "bilateral pleural effusions"
            sentence = f"{'Large' if large[sides[0]] else 'Small'} {which}."
        return Lesion(sentence, paint, frozenset((side, "lower") for side in sides))

    def catheter(self) -> Lesion:
        deep = self.rng.random() < 0.8

        def paint(pixels: Pixels, boxes: Boxes) -> Pixels:
            neck = (_at(boxes["svc"], self.rng.uniform(-1, 0), 0)[0], 0)
            tip = [_at(boxes["right atrium"], self.rng.uniform(0.4, 0.7), self.rng.uniform(0.5, 0.8))] * deep
            return self._line(pixels, [neck, _at(boxes["svc"], 0.4, 0), _at(boxes["svc"], 0.3, 0.7), *tip], 3)

        return Lesion(f"Catheter in the superior vena cava{' ends in the right atrium' * deep}.", paint)

    def tube(self) -> Lesion:
        def paint(pixels: Pixels, boxes: Boxes) -> Pixels:
            tip = _at(boxes["trachea"], 0.5, self.rng.uniform(0.65, 0.85))
            return self._line(pixels, [(tip[0] + self.rng.uniform(-4, 8), 0), tip], 6)

        return Lesion("Endotracheal tube in the trachea.", paint)

    def plate(self) -> Lesion:
        side = self._side()
        ends = [(x if side == "right" else 1 - x, y) for x, y in ((0.25, 0.3), (0.75, 0.7))]

        def paint(pixels: Pixels, boxes: Boxes) -> Pixels:
            return self._line(pixels, [_at(boxes[f"{side} clavicle"], *end) for end in ends], 6)

        return Lesion(f"Surgical plate on the {side} clavicle.", paint)

    def apical_cap(self) -> Lesion:
        sides = SIDES if self.rng.random() < 0.4 else (self._side(),)

        def paint(pixels: Pixels, boxes: Boxes) -> Pixels:
            for side in sides:
                pixels = with_tissue(
                    pixels, self.rng.uniform(1, 3) * _crescent(pixels, boxes[f"{side} apical zone"], 0)
                )
            return pixels

        return Lesion(f"{'Bi' if len(sides) > 1 else sides[0].capitalize() + ' '}apical pleural thickening.", paint)

    def free_air(self) -> Lesion:
        side = self._side()

        def paint(pixels: Pixels, boxes: Boxes) -> Pixels:
            return pixels * (1 - self.rng.uniform(0.3, 0.6) * _crescent(pixels, boxes[f"{side} hemidiaphragm"], 0.45))

        return Lesion(f"Free air under the {side} hemidiaphragm.", paint)

    def _side(self) -> str:
        return SIDES[self.rng.integers(2)]

    def _draw(self, plain: Point, hard: Point) -> float:
        return self.rng.uniform(*(plain if self.plain else hard))

    def _line(self, pixels: Pixels, points: list[Point], width: int) -> Pixels:
        canvas = Image.new("F", pixels.shape[::-1])
        ImageDraw.Draw(canvas).line(points, 1, width, joint="curve")
        return (pixels + self._draw((0.35, 0.45), (0.1, 0.4)) * ndimage.gaussian_filter(canvas, 0.7)).clip(0, 1)


def _at(box: Box, across: float, down: float) -> Point:
    return box[0] + across * (box[2] - box[0]), box[1] + down * (box[3] - box[1])


def _shares(pixels: Pixels, box: Box) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each pixel's place across and down the box, from 0 to 1 inside it."""
    rows, columns = np.mgrid[: pixels.shape[0], : pixels.shape[1]]
    return (columns - box[0]) / (box[2] - box[0]), (rows - box[1]) / (box[3] - box[1])


def _crescent(pixels: Pixels, box: Box, top: float) -> NDArray[np.float32]:
    """A dome across the box, from `top` down, that tapers to each side."""
    x, y = _shares(pixels, box)
    bend = (2 * x - 1) ** 2
    return ndimage.gaussian_filter(np.float32((y > top + 0.6 * bend) & (y < top + 0.4 + 0.1 * bend)), 1.5)
