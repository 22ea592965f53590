"""Altered copies of a training image: augmentations, and the bad inputs that the input check learns from."""

import hashlib
import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
from scipy import ndimage

from radcarve.anatomy.regions import INDEX, REGIONS
from radcarve.bundle.backbones import file_sha256
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging.preprocess import Pixels, PreprocessConfig, to_square
from radcarve_training.data.augmentation import Augmentation, Boxes, augment
from radcarve_training.data.painting import MASS, paint_clutter, paint_masses, paint_others
from radcarve_training.data.sample import Sample, load_radiograph

Kind = Literal["plain", "jittered", "mirrored", "negative", "rotated", "fragment", "noise", "painted", "others"]
_SAMPLED = 2**16


@dataclass(frozen=True)
class Variant:
    """The same sample, kind and draw always give the same pixels, so their features can be cached."""

    sample: Sample
    kind: Kind = "plain"
    draw: int = 0
    augmented: tuple[Augmentation, int] | None = None
    """Further changes, and their seed. Such a variant is seen once, so it is never cached."""

    def __hash__(self) -> int:
        return hash((self.sample.image, self.kind, self.draw, self.augmented))

    @property
    def key(self) -> tuple[object, ...]:
        """All that decides its pixels and boxes, if it is not augmented."""
        sample, is_painted = self.sample, self.kind in ("painted", "others")
        painted = [box for label in sample.findings.values() for box in label.boxes] if is_painted else ()
        image = sample.id, image_sha256(sample.image), sample.pixel_aspect
        return *image, sorted(sample.boxes.items()), self.kind, self.draw, *painted

    def render(self, config: PreprocessConfig) -> tuple[Pixels, Boxes]:
        """The model's square, and the (29, 4) boxes in it, NaN where unknown. Only plain and jittered keep boxes."""
        try:
            radiograph = load_radiograph(self.sample)
        except InputRejected as rejection:
            raise RadCarveError(f"cannot read {self.sample.image} ({rejection}); prepare the corpus again") from None
        pixels, aspect = radiograph.pixels, radiograph.pixel_aspect
        boxes = np.full((len(REGIONS), 4), np.nan)
        if self.kind in ("plain", "jittered"):
            for region, box in self.sample.boxes.items():
                boxes[INDEX[region]] = box
        rng = np.random.default_rng([zlib.crc32(f"{self.sample.id} {self.kind}".encode()), self.draw])
        match self.kind:
            case "jittered":
                pixels, boxes = _jitter(pixels, boxes, rng)
                aspect *= rng.uniform(0.88, 1.14)
            case "mirrored":
                pixels = pixels[:, ::-1]
            case "negative":
                pixels = 1 - pixels
            case "rotated":
                turns = int(rng.integers(1, 4))
                pixels, aspect = np.rot90(pixels, turns), 1 / aspect if turns % 2 else aspect
            case "fragment":
                pixels = _fragment(pixels, rng)
            case "painted":
                pixels = paint_masses(pixels, self.sample.findings[MASS].boxes, rng)
            case "others":
                is_bare = not any(label.boxes for label in self.sample.findings.values())
                pixels = paint_clutter(paint_others(pixels, self.sample.findings, rng), is_bare, rng)
            case "noise":
                pixels = _noise(rng)
        square, frame = to_square(np.ascontiguousarray(pixels, dtype=np.float32), aspect, config)
        boxes = frame.to_model(boxes)
        if self.augmented:  # The image alone, so that its padding stays black.
            image = square[frame.top : frame.top + frame.height, frame.left : frame.left + frame.width]
            corner = (frame.left, frame.top) * 2
            image[:], boxes = augment(image, boxes - corner, *self.augmented)
            boxes = boxes + corner
        return square, boxes


def _jitter(pixels: Pixels, boxes: Boxes, rng: np.random.Generator) -> tuple[Pixels, Boxes]:
    """Tilt by up to 3 degrees, shade unevenly, then crop or pad each edge, never into a known lung."""
    from radcarve_training.data.monai_parts import spatial_crop_boxes

    extent = np.array(pixels.shape[::-1], dtype=np.float64)
    degrees = rng.uniform(-3, 3)
    pixels = ndimage.rotate(pixels, degrees, reshape=False, order=1, mode="nearest")
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    centres = (boxes[:, :2] + boxes[:, 2:] - extent) / 2
    boxes = boxes + np.tile(centres @ np.array([[cos, -sin], [sin, cos]]) - centres, 2)
    shading = ndimage.zoom(rng.uniform(0.8, 1.0, (4, 4)), np.array(pixels.shape) / 4, order=1)
    pixels = (pixels * shading).astype(np.float32)

    lungs = boxes[[INDEX["right lung"], INDEX["left lung"]]]
    room = np.concatenate([lungs[:, :2].min(axis=0), extent - lungs[:, 2:].max(axis=0)])
    room = np.nan_to_num(room, nan=0.06 * extent.min()).clip(min=0)
    cuts = np.round(rng.uniform(-0.07 * np.tile(extent, 2), room)).astype(int)
    pads = (-cuts).clip(min=0)
    pixels = np.pad(pixels, [pads[1::2], pads[0::2]])
    left, top, right, bottom = cuts.clip(min=0)
    pixels = pixels[top : len(pixels) - bottom, left : pixels.shape[1] - right]
    boxes = np.asarray(spatial_crop_boxes(boxes, cuts[:2], extent - cuts[2:], remove_empty=False)[0])
    boxes[(boxes[:, 2:] - boxes[:, :2] < 2).any(axis=1)] = np.nan
    return pixels, boxes


def _fragment(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """A small piece, such as a shoulder or a flank: a radiograph, but of no chest."""
    size = (np.array(pixels.shape) * rng.uniform(0.2, 0.45, 2)).astype(int).clip(min=1)
    top, left = (rng.beta(0.4, 0.4, 2) * (pixels.shape - size)).astype(int)
    return np.rot90(pixels[top : top + size[0], left : left + size[1]], int(rng.integers(4)))


def _noise(rng: np.random.Generator) -> Pixels:
    """Anything from white noise to a smooth gradient."""
    field = ndimage.gaussian_filter(rng.normal(size=rng.integers(160, 256, 2)), 2 ** rng.uniform(-2, 6))
    return ((field - field.min()) / np.ptp(field)).astype(np.float32)


@lru_cache(maxsize=8192)
def image_sha256(path: Path) -> str:
    """Of a large file's size, start, middle and end, so that a run need not first read a whole archive."""
    size = path.stat().st_size
    if size <= 16 * _SAMPLED:
        return file_sha256(path)
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as stream:
        for offset in (0, size // 2, size - _SAMPLED):
            stream.seek(offset)
            digest.update(stream.read(_SAMPLED))
    return digest.hexdigest()
