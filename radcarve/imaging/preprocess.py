"""A radiograph to the square that the networks read, and the one mapping between their pixels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from pydantic import PositiveInt

from radcarve.imaging.margins import crop, inside_margins
from radcarve.util.record import Record

_LEVELS = 1024


class PreprocessConfig(Record):
    """How an image becomes the model's square."""

    size: PositiveInt = 518
    """The side of the square in pixels. The detector and the encoder both read this square."""
    equalise: bool = True
    """Equalise the image's histogram."""
    detail: PositiveInt | None = None
    """Reduce each axis to this many pixels first, so that a model trained on small copies sees nothing sharper."""


@dataclass(frozen=True)
class Frame:
    """A letterbox: a window of the image at its true shape, as large as fits, centred in a square."""

    rows: int
    columns: int
    size: int
    height: int
    width: int
    origin: tuple[int, int] = (0, 0)
    """The window's first column and row in the source. `rows` and `columns` are the window's."""

    @classmethod
    def fit(
        cls, rows: int, columns: int, size: int, pixel_aspect: float = 1.0, origin: tuple[int, int] = (0, 0)
    ) -> "Frame":
        scale = size / max(rows * pixel_aspect, columns)
        height, width = max(1, round(rows * pixel_aspect * scale)), max(1, round(columns * scale))
        return cls(rows, columns, size, height, width, origin)

    @property
    def top(self) -> int:
        return (self.size - self.height) // 2

    @property
    def left(self) -> int:
        return (self.size - self.width) // 2

    def to_model(self, boxes: ArrayLike) -> NDArray[np.float64]:
        """(..., 4) boxes in source pixels, to the model's."""
        return (np.asarray(boxes, dtype=np.float64) - self.origin * 2) * self._scale + self._offset

    def to_source(self, boxes: ArrayLike) -> NDArray[np.float64]:
        """(..., 4) boxes in the model's pixels, to the source's, clipped to the window."""
        source = (np.asarray(boxes, dtype=np.float64) - self._offset) / self._scale
        return np.clip(source, 0, [self.columns, self.rows] * 2) + self.origin * 2

    @property
    def _scale(self) -> NDArray[np.float64]:
        return np.array([self.width / self.columns, self.height / self.rows] * 2)

    @property
    def _offset(self) -> NDArray[np.float64]:
        return np.array([self.left, self.top] * 2, dtype=np.float64)


def to_square(
    pixels: NDArray[np.float32], pixel_aspect: float, config: PreprocessConfig
) -> tuple[NDArray[np.float32], Frame]:
    """Cut off the margins, resize, equalise and pad with black. Returns the square, in [0, 1], and its frame."""
    window = inside_margins(pixels)
    pixels = crop(pixels, window)
    pixels = (pixels - pixels.min()) / (np.ptp(pixels) or 1)
    rows, columns = pixels.shape
    frame = Frame.fit(rows, columns, config.size, pixel_aspect, window[:2])
    if config.detail:
        pixels = _resize(pixels, min(rows, config.detail), min(columns, config.detail))
    pixels = _resize(pixels, frame.height, frame.width)
    square = np.zeros((config.size, config.size), dtype=np.float32)
    square[frame.top : frame.top + frame.height, frame.left : frame.left + frame.width] = (
        _equalise(pixels) if config.equalise else pixels
    )
    return square, frame


def _resize(pixels: NDArray[np.float32], rows: int, columns: int) -> NDArray[np.float32]:
    shrinks = rows <= pixels.shape[0] and columns <= pixels.shape[1]
    method = Image.Resampling.BOX if shrinks else Image.Resampling.BICUBIC
    return np.asarray(Image.fromarray(pixels).resize((columns, rows), method), dtype=np.float32).clip(0, 1)


def _equalise(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Histogram equalisation. The darkest level stays black, so a collimated border does not use up the range."""
    counts, edges = np.histogram(pixels, bins=_LEVELS)
    counts[0] = 0
    cumulative = np.cumsum(counts) / max(counts.sum(), 1)
    return np.interp(pixels, edges[1:], cumulative).astype(np.float32)
