"""Finding the picture inside its margins: a scanner's border, a collimated edge or a shutter."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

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


def inside_margins(pixels: Pixels) -> Window:
    """The window that is left when every flat line is taken off the four edges.

    Lines of one exact value go first, so that an image gives the same window's content with any such margin as
    without. Then goes a grainy, light frame, and then the lines that are black or white but for noise and lettering.
    """
    exact = _trim(pixels, (0, 0, pixels.shape[1], pixels.shape[0]), lambda line: line.min() == line.max())
    inner = crop(pixels, exact)
    black, span = inner.min(), np.ptp(inner) or 1

    def is_margin(line: Pixels) -> bool:
        darkest, low, high, brightest = (np.percentile(line, [0, _LETTERING, 100 - _LETTERING, 100]) - black) / span
        return (high < _EXTREME and high - darkest < _NOISE) or (low > 1 - _EXTREME and brightest - low < _NOISE)

    return _trim(pixels, _inside_light_frame(pixels, exact, float(black), float(span)), is_margin)


def crop(pixels: Pixels, window: Window) -> Pixels:
    x0, y0, x1, y1 = window
    return pixels[y0:y1, x0:x1]


def _inside_light_frame(pixels: Pixels, window: Window, black: float, span: float) -> Window:
    """Without the paper or light box round a film. An abdomen can be as flat, so opposite edges go together."""
    inner = crop(pixels, window)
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
