"""What training paints on a normal film: masses, a pneumothorax, a device, opacity, ECG leads and grid lines.

Few real masses have boxes, and no image has every one boxed. Nearly every real pneumothorax in the public data has a
drain, and painting each without the other keeps them apart.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.interpolate import make_interp_spline

from radcarve.anatomy.regions import Box
from radcarve.imaging.preprocess import Pixels
from radcarve_training.data.sample import FindingLabel

MASS = "nodule or mass"
OTHERS = ("pneumothorax", "opacity", "support device")
_RADII = (0.045, 0.27)
"""A mass's least and greatest, over a lung's width: about 6 and 33 mm."""
_ZOOM = 3
"""A device is drawn this much larger and then reduced, as its line may be thinner than a pixel."""


def choose_masses(square: Pixels, lungs: NDArray[np.float32], rng: np.random.Generator) -> list[Box]:
    """One lesion, a few, or many, centred on aerated lung. The (2, 4) `lungs` and the result are in the square."""
    count = rng.choice([1, rng.integers(2, 5), rng.integers(5, 21)], p=[0.55, 0.25, 0.2])
    smooth, usual, boxes = ndimage.gaussian_filter(square, 3), rng.uniform(*np.log(_RADII)), []
    for _ in range(count):
        x0, y0, x1, y1 = lungs[rng.integers(2)]
        # A lung's box also holds ribs, heart and diaphragm, which are brighter, and air beside the neck.
        points = np.clip([x0, y0] + rng.uniform(0.1, 0.9, (24, 2)) * [x1 - x0, y1 - y0], 0, len(square) - 1)
        brightness = smooth[points[:, 1].astype(int), points[:, 0].astype(int)]
        x, y = points[rng.choice(brightness.argsort()[1:15])]
        radii = (x1 - x0) * np.exp(np.clip(usual + rng.normal(0, 0.3), *np.log(_RADII))) * rng.uniform(0.85, 1.15, 2)
        boxes.append((x - radii[0], y - radii[1], x + radii[0], y + radii[1]))
    return boxes


def paint_masses(pixels: Pixels, boxes: Sequence[Box], rng: np.random.Generator, strength: float = 1) -> Pixels:
    """A lobulated sphere in each box."""
    rows, columns = np.mgrid[: pixels.shape[0], : pixels.shape[1]] + 0.5
    depth = np.zeros_like(pixels)
    for x0, y0, x1, y1 in boxes:
        x, y = (2 * columns - x0 - x1) / (x1 - x0), (2 * rows - y0 - y1) / (y1 - y0)
        angle, roughness = np.arctan2(y, x), rng.uniform(0.02, 0.12)
        edge = 1 + sum(rng.normal(0, roughness / n**0.5) * np.cos(n * angle + rng.uniform(0, 7)) for n in range(2, 8))
        thickness = np.clip(1 - (x**2 + y**2) / edge**2, 0, None) ** rng.uniform(0.35, 0.8)
        size = (x1 - x0) / pixels.shape[1]
        blurred = ndimage.gaussian_filter(thickness, (x1 - x0) * rng.uniform(0.02, 0.08))
        depth += rng.uniform(0.3, 0.9) * (size / 0.12) ** 0.6 * blurred
    return with_tissue(pixels, strength * depth)


def with_tissue(pixels: Pixels, depth: NDArray[np.floating]) -> Pixels:
    """The film behind this optical depth of soft tissue, which dims the detail while it whitens."""
    white = np.percentile(pixels, 92)
    return (pixels + np.clip(white - pixels, 0.05, None) * (1 - np.exp(-depth))).clip(0, 1).astype(np.float32)


def choose_others(lungs: NDArray[np.float32], rng: np.random.Generator) -> dict[str, list[Box]]:
    """Where to paint each finding, if any. `lungs` is (2, 4), the right one first."""

    def part(side: int, top: float, bottom: float, outer: float = 0, inner: float = 1) -> Box:
        """Of a lung's box, measured from its top and from the chest wall."""
        x0, y0, x1, y1 = lungs[side]
        left, right = (1 - inner, 1 - outer) if side else (outer, inner)
        return x0 + left * (x1 - x0), y0 + top * (y1 - y0), x0 + right * (x1 - x0), y0 + bottom * (y1 - y0)

    found, chance = {}, rng.random()
    if chance < 0.45:
        found["pneumothorax"] = [part(rng.integers(2), 0, rng.uniform(0.3, 0.8), inner=0.85)]
    elif chance < 0.7:
        top = rng.choice([0, 0, rng.uniform(0, 0.45)])
        bottom, sides = min(top + rng.uniform(0.4, 1.1), 0.95), [[0], [1], [0, 1]][rng.integers(3)]
        found["opacity"] = [part(side, top, bottom) for side in sides]
    if rng.random() < 0.45:
        found["support device"] = [part(rng.integers(2), rng.uniform(0, 0.1), rng.uniform(0.4, 0.6), 0.1, 1.05)]
    return found


def paint_others(pixels: Pixels, labels: Mapping[str, FindingLabel], rng: np.random.Generator) -> Pixels:
    """Each finding in its boxes."""
    for name, paint in zip(OTHERS, (_pneumothorax, _opacity, _device), strict=True):
        for box in labels[name].boxes if name in labels else ():
            rows, columns = np.mgrid[: pixels.shape[0], : pixels.shape[1]] + 0.5
            x, y = (columns - box[0]) / (box[2] - box[0]), (rows - box[1]) / (box[3] - box[1])
            # Each painter's x runs across the box from the chest wall to the midline.
            pixels = paint(pixels, x if box[0] + box[2] < pixels.shape[1] else 1 - x, y, rng)
    return pixels


def paint_clutter(pixels: Pixels, is_bare: bool, rng: np.random.Generator) -> Pixels:
    """ECG leads and grid lines, which are no finding. They are likelier on a film that has nothing else painted."""
    if rng.random() < (0.7 if is_bare else 0.4):
        pixels = _leads(pixels, rng)
    if rng.random() < (0.5 if is_bare else 0.1):
        along = np.indices(pixels.shape)[rng.integers(2)]
        lines = np.sin(2 * np.pi * along / (len(pixels) * rng.uniform(0.008, 0.03)))
        pixels = pixels + rng.uniform(0.01, 0.06) * lines * pixels ** rng.uniform(0, 1)
    return pixels.clip(0, 1).astype(np.float32)


def _aerated(pixels: Pixels, x: NDArray, y: NDArray) -> NDArray:
    """The lung in and just round the box, with a soft edge: the largest dark patch there that is not outside air."""
    smooth = ndimage.gaussian_filter(pixels, len(pixels) / 90)
    core, near = (abs(x - 0.6) < 0.3) & (abs(y - 0.6) < 0.35), (abs(x - 0.55) < 0.6) & (y > 0) & (y < 1.3)
    spots, _ = ndimage.label(near & (smooth < np.percentile(smooth[core], 80)))
    lung = spots == np.bincount(spots[core], minlength=2)[1:].argmax() + 1
    lung = ndimage.binary_closing(lung, iterations=len(pixels) // 40 + 1) & (np.hypot(1 - x, (1 - y) * 0.85) < 1.15)
    return ndimage.gaussian_filter(lung.astype(np.float32), len(pixels) / 130)


def _pneumothorax(pixels: Pixels, x: NDArray, y: NDArray, rng: np.random.Generator) -> Pixels:
    """Dark and without markings beyond a thin pleural edge. The lung within is a little denser."""
    lung, size = _aerated(pixels, x, y), len(pixels)
    reach = np.hypot((1.1 - x) / rng.uniform(0.7, 1.05), (1 - y).clip(min=0) / rng.uniform(0.45, 0.8))
    collapsed = ndimage.gaussian_filter((reach < 1).astype(np.float32), size / 400)
    lung = lung * ((1.3 - y) / 0.4).clip(0, 1)
    dark = np.percentile(pixels[lung >= lung.max() / 2], 2)
    bare = ndimage.median_filter(pixels, (3, size // 40 + 1))
    bare = bare - rng.uniform(0.2, 0.5) * (bare - 0.7 * dark)
    edge = rng.uniform(0.2, 0.6) * collapsed * (1 - collapsed) + rng.uniform(0, 0.12) * collapsed * reach**2
    return with_tissue(pixels + lung * (1 - collapsed) * (bare - pixels), lung * edge)


def _opacity(pixels: Pixels, x: NDArray, y: NDArray, rng: np.random.Generator) -> Pixels:
    """From a patchy haze to a white-out."""
    noise = [ndimage.gaussian_filter(rng.normal(size=x.shape), len(x) / fine) for fine in (15, 80, 200)]
    broad, *fine = (each / each.std() for each in noise)
    reach = (abs(2 * x - 1) ** 3 + abs(2 * y - 1) ** 3) ** (1 / 3) + 0.08 * broad
    texture = 1 + 0.2 * broad + sum(rng.uniform(0, 0.18) * each for each in fine)
    depth = np.exp(rng.uniform(-0.9, 1)) * ((1.2 - reach) / 0.4).clip(0, 1) * texture.clip(min=0)
    # Air that is replaced looks like the tissue round it, and no whiter.
    tissue = ndimage.gaussian_filter(ndimage.maximum_filter(ndimage.gaussian_filter(pixels, 3), len(x) // 4), 12)
    return pixels + (np.minimum(tissue, np.percentile(pixels, 80)) - pixels).clip(min=0) * (1 - np.exp(-depth))


def _device(pixels: Pixels, x: NDArray, y: NDArray, rng: np.random.Generator) -> Pixels:
    """A line from the arm or the chest wall to the mediastinum, perhaps from a port or a generator; or a drain."""
    kind = rng.choice(["line", "port", "generator", "drain"], p=[0.3, 0.3, 0.15, 0.25])
    start = (-0.4, 0.6) if kind == "line" else (rng.uniform(0.05, 0.45), rng.uniform(0.5, 0.85))
    course = [start, (0.5, 0.2), (0.85, 0.2), (0.98, 0.6), (0.98, 1.1)]
    course = [(-0.2, 1.4), (0.2, 1), (0.45, 0.5), (0.6, 0.1)] if kind == "drain" else course
    knots = np.add(course, rng.normal(0, 0.05, np.shape(course)))
    knots = (knots - [x[0, 0], y[0, 0]]) / [x[0, 1] - x[0, 0], y[1, 0] - y[0, 0]]
    sketch = _Sketch(pixels)
    sketch.curve(knots, rng.uniform(1.5, 4) if kind == "drain" else rng.uniform(0.8, 2), rng.uniform(0.25, 0.8))
    if kind in ("port", "generator"):
        radii = (rng.uniform(4, 7) if kind == "port" else rng.uniform(12, 18)) * rng.uniform(0.85, 1.15, 2)
        sketch.disc(knots[0], radii, rng.uniform(0.5, 3))
        sketch.disc(knots[0], rng.uniform(0.4, 0.7) * radii, rng.uniform(0.3, 1.5))
    return sketch.painted()


def _leads(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """ECG electrodes, whose wires wander out of the picture. A head that never sees them calls them a device."""
    sketch, size = _Sketch(pixels), np.array(pixels.shape[::-1])
    radius, depth, is_ring = rng.uniform(1.8, 3.8), rng.uniform(0.8, 4), rng.random() < 0.5
    wire = rng.uniform(0.6, 1.4), rng.uniform(0.2, 0.9) * (rng.random() < 0.8)
    end = [rng.uniform(0, 1), 1.1] if rng.random() < 0.7 else [rng.choice([-0.1, 1.1]), rng.uniform(0, 0.9)]
    for usual in [(0.27, 0.22), (0.73, 0.22), (0.8, 0.8), (0.2, 0.8), (0.55, 0.55)][: rng.integers(2, 6)]:
        start = rng.normal(usual, 0.07)
        knots = np.linspace(start, end, 5) + rng.normal(0, 0.09, (5, 2)) * (np.arange(5) > 0)[:, None]
        sketch.curve(knots * size, *wire)
        sketch.curve(np.linspace(start, start + 0.1 * (knots[1] - start), 4) * size, 2 * wire[0], 2 * wire[1])
        radii = radius * rng.uniform(0.75, 1.1, 2)
        sketch.disc(start * size, radii, depth)
        sketch.disc(start * size, 0.55 * radii, depth * (0.2 if is_ring else 1.5))
    return sketch.painted()


class _Sketch:
    """Plastic and metal over a film. Points are its pixels, and widths and radii 256ths of its height."""

    def __init__(self, pixels: Pixels) -> None:
        self.pixels, self.unit = pixels, _ZOOM * len(pixels) / 256
        self.canvas = Image.new("F", (_ZOOM * pixels.shape[1], _ZOOM * pixels.shape[0]))
        self.pen = ImageDraw.Draw(self.canvas)

    def curve(self, knots: NDArray, width: float, depth: float) -> None:
        points = make_interp_spline(np.linspace(0, 1, len(knots)), _ZOOM * knots)(np.linspace(0, 1, 60))
        self.pen.line(points.ravel().tolist(), depth, round(self.unit * width), "curve")

    def disc(self, centre: NDArray, radii: NDArray, depth: float) -> None:
        self.pen.ellipse([*(_ZOOM * centre - self.unit * radii), *(_ZOOM * centre + self.unit * radii)], depth)

    def painted(self) -> Pixels:
        thickness = np.asarray(self.canvas.reduce(_ZOOM))
        return (self.pixels + (1 - self.pixels) * (1 - np.exp(-0.6 * thickness))).astype(np.float32)
