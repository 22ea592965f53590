"""A radiograph to the square that the networks read."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import PositiveInt

from radcarve.imaging.frame import Frame
from radcarve.imaging.margins import crop, inside_margins
from radcarve.util.record import Record

_LEVELS = 1024


class PreprocessConfig(Record):
    size: PositiveInt = 518
    """The side of the square in pixels. The detector and the encoder both read this square."""
    equalise: bool = True
    """Equalise the image's histogram."""
    detail: PositiveInt | None = None
    """Reduce each axis to this many pixels first, so that a model trained on small copies sees nothing sharper."""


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
