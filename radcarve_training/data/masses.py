"""Synthetic nodules and masses, painted on normal films. Few real ones have boxes, and none has every lesion boxed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from radcarve.anatomy.regions import Box

MASS = "nodule or mass"
Pixels = NDArray[np.float32]

_RADII = (0.045, 0.27)
"""The least and the greatest, over a lung's width: about 6 and 33 mm."""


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
