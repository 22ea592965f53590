"""A radiograph to the square that the networks read, and the one mapping between their pixels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from pydantic import PositiveInt

from radcarve.util.record import Record

_LEVELS = 1024

Pixels = NDArray[np.float32]
Window = tuple[int, int, int, int]
"""x0, y0, x1, y1 in whole pixels."""

_NOISE = 0.03
"""How far a margin's brightness may vary, as a share of the picture's range."""
_LETTERING = 3
"""The percentage of a margin's line that may be a side marker or a caption."""
_EXTREME = 0.1
"""How near to black or white a noisy margin is."""
_LIGHT, _GRAIN = 0.7, 0.12
"""The least brightness of a light frame, and how far its single pixels may vary."""
_SMALLEST = 32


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


def to_square(pixels: Pixels, pixel_aspect: float, config: PreprocessConfig) -> tuple[Pixels, Frame]:
    """Cut off the margins, resize, equalise and pad with black. Returns the square, in [0, 1], and its frame."""
    window = inside_margins(pixels)
    pixels = _crop(pixels, window)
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


def _resize(pixels: Pixels, rows: int, columns: int) -> Pixels:
    shrinks = rows <= pixels.shape[0] and columns <= pixels.shape[1]
    method = Image.Resampling.BOX if shrinks else Image.Resampling.BICUBIC
    return np.asarray(Image.fromarray(pixels).resize((columns, rows), method), dtype=np.float32).clip(0, 1)


def _equalise(pixels: Pixels) -> Pixels:
    """Histogram equalisation. The darkest level stays black, so a collimated border does not use up the range."""
    counts, edges = np.histogram(pixels, bins=_LEVELS)
    counts[0] = 0
    cumulative = np.cumsum(counts) / max(counts.sum(), 1)
    return np.interp(pixels, edges[1:], cumulative).astype(np.float32)


def inside_margins(pixels: Pixels) -> Window:
    """The picture inside a scanner's border, a collimated edge or a shutter: what is left without the flat edges.

    Lines of one exact value go first, so that an image gives the same window's content with any such margin as
    without. Then goes a grainy, light frame, and then the lines that are black or white but for noise and lettering.
    """
    exact = _trim(pixels, (0, 0, pixels.shape[1], pixels.shape[0]), lambda line: line.min() == line.max())
    inner = _crop(pixels, exact)
    black, span = inner.min(), np.ptp(inner) or 1

    def is_margin(line: Pixels) -> bool:
        darkest, low, high, brightest = (np.percentile(line, [0, _LETTERING, 100 - _LETTERING, 100]) - black) / span
        return (high < _EXTREME and high - darkest < _NOISE) or (low > 1 - _EXTREME and brightest - low < _NOISE)

    return _trim(pixels, _inside_light_frame(pixels, exact, float(black), float(span)), is_margin)


def _crop(pixels: Pixels, window: Window) -> Pixels:
    x0, y0, x1, y1 = window
    return pixels[y0:y1, x0:x1]


def _inside_light_frame(pixels: Pixels, window: Window, black: float, span: float) -> Window:
    """Without the paper or light box round a film. An abdomen can be as flat, so opposite edges go together."""
    inner = _crop(pixels, window)
    level = max(np.median(inner[0]), np.median(inner[:, 0]))

    def is_frame(line: Pixels) -> bool:
        stretches = np.array([np.median(stretch) for stretch in np.array_split(line, min(8, len(line)))])
        grain = np.ptp(np.percentile(line, [_LETTERING, 100 - _LETTERING]))
        return bool(np.abs(stretches - level).max() < _NOISE * span and grain < _GRAIN * span)

    edges = list(window)
    trimmed = _trim(pixels, window, is_frame) if level > black + _LIGHT * span else window
    for axis in (0, 1):
        if trimmed[axis] > window[axis] and trimmed[axis + 2] < window[axis + 2]:
            edges[axis::2] = trimmed[axis::2]
    return edges[0], edges[1], edges[2], edges[3]


def _trim(pixels: Pixels, window: Window, is_margin: Callable[[Pixels], bool]) -> Window:
    """Until nothing changes, since a row may be flat only once the columns beside it have gone."""
    (x0, y0, x1, y1), before = window, None
    while before != (x0, y0, x1, y1):
        before = x0, y0, x1, y1
        while y1 - y0 > _SMALLEST and is_margin(pixels[y0, x0:x1]):
            y0 += 1
        while y1 - y0 > _SMALLEST and is_margin(pixels[y1 - 1, x0:x1]):
            y1 -= 1
        while x1 - x0 > _SMALLEST and is_margin(pixels[y0:y1, x0]):
            x0 += 1
        while x1 - x0 > _SMALLEST and is_margin(pixels[y0:y1, x1 - 1]):
            x1 -= 1
    return x0, y0, x1, y1
