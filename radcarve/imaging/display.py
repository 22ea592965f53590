"""Stored values to displayed brightness: the greyscale pipeline of DICOM PS3.4 N.2, then scaled to [0, 1]."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pydicom import Dataset

from radcarve.errors import InputRejected
from radcarve.imaging.attributes import numbers, text
from radcarve.imaging.radiograph import Notice
from radcarve.imaging.tags import pixel_aspect

Levels = NDArray[np.float64]
Mask = NDArray[np.bool_]

_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)
_MAX_TABLE = 2**16
_MAX_CLIPPED = 0.9
"""A window that turns more of the image than this to pure black or white was meant for other data."""
PHOTOGRAPH = Notice(
    code="photograph",
    message="This may be a photograph of a film or a screen, whose glare and shadows can mimic or hide findings.",
)


_EDGES = ("LeftVertical", "RightVertical", "UpperHorizontal", "LowerHorizontal")
_MIN_OPEN = 0.1
"""A shutter that leaves less of the image than this was meant for other pixels, or is a placeholder."""
_SHUTTER_IGNORED = Notice(code="shutter", message="The declared shutter does not fit the image, and was ignored.")


def to_grey(stored: NDArray, failed_if_colour: bool = False) -> NDArray:
    """One sample a pixel. Tinted film and coloured annotations pass; a colour picture does not."""
    if stored.ndim == 2:
        return stored
    if (stored[..., 0] == stored[..., 1]).all() and (stored[..., 1] == stored[..., 2]).all():
        return stored[..., 0]
    colours = _some_colours(stored)
    # A tint is a smooth function of brightness, so what a cubic in the luma cannot explain is real colour.
    scale = max(colours.max(), 1)
    basis = np.vander(colours @ _LUMA / scale, 4)
    residual = np.abs(colours - basis @ np.linalg.lstsq(basis, colours, rcond=None)[0]).max(axis=1)
    if (residual > 0.06 * scale).mean() > 0.25:
        raise InputRejected("colour", "a colour picture, not a radiograph", failed=failed_if_colour)
    return np.rint(sum(stored[..., channel] * _LUMA[channel] for channel in range(3))).astype(stored.dtype)


def is_tinted(stored: NDArray) -> bool:
    """Whether over a quarter of the image is visibly not grey. A detector gives no colour, but a camera does."""
    if stored.ndim == 2:
        return False
    colours = _some_colours(stored)
    return bool((np.ptp(colours, axis=1) > 0.04 * colours.max()).mean() > 0.25)


def _some_colours(stored: NDArray) -> NDArray[np.float64]:
    step = max(1, max(stored.shape) // 256)
    return stored[::step, ::step].reshape(-1, 3).astype(np.float64)


def render(
    stored: NDArray, header: Dataset | None = None, hidden: Mask | None = None
) -> tuple[NDArray[np.float32], list[Notice]]:
    """(rows, columns) stored values to [0, 1] with bone bright. Padding and `hidden` pixels become black."""
    header = Dataset() if header is None else header
    levels, index = _tabulate(stored)
    counts = _count(index if hidden is None else index[~hidden], len(levels))
    padding = _padding(levels, header)
    counts[padding] = 0
    if np.count_nonzero(counts) < 2:
        raise InputRejected("blank", "every pixel has the same value", failed=True)
    counts[_strays(levels, counts)] = 0

    values = np.asarray(_modality(levels, header), dtype=np.float64)
    shown, warnings = _voi(values, header), []
    if shown is None or (shown is not values and _clipped_share(shown, counts) > _MAX_CLIPPED):
        shown = values
        warnings.append(Notice(code="window", message="The stored window does not fit the pixels, and was ignored."))
    low, high = shown[counts > 0].min(), shown[counts > 0].max()
    if not low < high:
        raise InputRejected("blank", "the modality LUT gives every pixel the same value", failed=True)
    table = np.clip((shown - low) / (high - low), 0, 1)

    # PresentationLUTShape INVERSE restates MONOCHROME1; it is not a second inversion (PS3.3 C.8.11.3.1.2).
    inverted = text(header, "PhotometricInterpretation") == "MONOCHROME1"
    if text(header, "PresentationLUTShape") == ("IDENTITY" if inverted else "INVERSE"):
        message = "The presentation LUT shape contradicts the photometric interpretation, which was followed."
        warnings.append(Notice(code="lut-shape", message=message))
    if inverted:
        table = 1 - table
    table[padding] = 0
    pixels = table.astype(np.float32)[index]
    if hidden is not None:
        pixels[hidden] = 0
    return pixels, warnings


def _tabulate(stored: NDArray) -> tuple[NDArray, NDArray[np.uint16]]:
    """The possible values and each pixel's place among them, so that the transforms run on a table, not an image."""
    if stored.dtype.kind in "iub":
        low, high = int(stored.min()), int(stored.max())
        if high - low < _MAX_TABLE:
            # The subtraction wraps round in 16 bits, which is exact for a range that fits them.
            return np.arange(low, high + 1), stored.astype(np.uint16) - np.uint16(low % _MAX_TABLE)
    values = np.nan_to_num(stored.astype(np.float32), posinf=0, neginf=0)
    levels = np.linspace(float(values.min()), float(values.max()), _MAX_TABLE)
    step = float(levels[1] - levels[0]) or 1.0
    return levels, np.rint((values - float(levels[0])) / step).clip(0, _MAX_TABLE - 1).astype(np.uint16)


def _count(index: NDArray[np.uint16], size: int) -> NDArray[np.int64]:
    # In blocks, because bincount copies its input to 64 bits.
    flat, counts = index.ravel(), np.zeros(size, dtype=np.int64)
    for start in range(0, flat.size, 2**20):
        counts += np.bincount(flat[start : start + 2**20], minlength=size)
    return counts


def _padding(levels: NDArray, header: Dataset) -> Mask:
    """PS3.3 C.7.5.1.1.2."""
    ends = numbers(header, "PixelPaddingValue")[:1]
    if not ends:
        return np.zeros(len(levels), dtype=bool)
    ends += numbers(header, "PixelPaddingRangeLimit")[:1]
    if numbers(header, "PixelRepresentation") == [1]:
        # Writers often store a negative padding value as unsigned.
        ends = [end - 2**16 if end >= 2**15 else end for end in ends]
    return (levels >= min(ends)) & (levels <= max(ends))


def _strays(levels: NDArray, counts: NDArray[np.int64]) -> list[int]:
    """An end value further from the data than the data is wide: undeclared padding, or a burnt-in marker."""
    used = np.flatnonzero(counts)
    if len(used) < 16:
        return []
    width = levels[used[-2]] - levels[used[1]]
    ends = ((used[0], used[1]), (used[-1], used[-2]))
    return [int(end) for end, neighbour in ends if abs(levels[end] - levels[neighbour]) > width]


def _modality(levels: NDArray, header: Dataset) -> NDArray:
    """PS3.3 C.11.1."""
    if table := _first_table(header, "ModalityLUTSequence"):
        return _look_up(levels, table, header)
    slope, intercept = numbers(header, "RescaleSlope"), numbers(header, "RescaleIntercept")
    return levels * (slope[0] if slope and slope[0] else 1.0) + (intercept[0] if intercept else 0.0)


def _voi(values: Levels, header: Dataset) -> Levels | None:
    """PS3.3 C.11.2: the first table, else the first window, else `values` itself. None when it is malformed."""
    try:
        if table := _first_table(header, "VOILUTSequence"):
            return _look_up(values, table, header)
    except (AttributeError, IndexError, TypeError, ValueError):
        return None
    centres, widths = numbers(header, "WindowCenter"), numbers(header, "WindowWidth")
    if not (centres and widths):
        return values
    centre, width, function = centres[0], widths[0], text(header, "VOILUTFunction")
    if function not in ("SIGMOID", "LINEAR_EXACT"):
        centre, width = centre - 0.5, width - 1
    if width <= 0:
        return None
    position = (values - centre) / width
    return np.tanh(2 * position) if function == "SIGMOID" else np.clip(position, -0.5, 0.5)


def _first_table(header: Dataset, keyword: str) -> Dataset | None:
    """Some devices write an item with no data in it where they mean that there is no table."""
    items = header.get(keyword) or ()
    return next((item for item in items if "LUTData" in item and item.get_item("LUTData").value), None)


def _look_up(values: NDArray, item: Dataset, header: Dataset) -> Levels:
    """Ours, because pydicom's trusts the descriptor's bit depth, which devices get wrong, and wraps round."""
    entries, first = int(item.LUTDescriptor[0]) % 2**16 or 2**16, int(item.LUTDescriptor[1])
    if first >= 2**15 and values.min() < 0:
        first -= 2**16
    data = item.LUTData
    if isinstance(data, bytes):
        word = ">u2" if header.original_encoding[1] is False else "<u2"
        data = np.frombuffer(data, dtype=word if len(data) >= 2 * entries else "u1")
    table = np.asarray(data, dtype=np.float64)[:entries]
    return np.interp(values, first + np.arange(len(table)), table)


def _clipped_share(shown: Levels, counts: NDArray[np.int64]) -> float:
    shown, counts = shown[counts > 0], counts[counts > 0]
    return float(counts[(shown == shown.min()) | (shown == shown.max())].sum() / counts.sum())


def hidden_pixels(header: Dataset, rows: int, columns: int) -> tuple[Mask | None, list[Notice]]:
    """What the shutters (PS3.3 C.7.6.11) hide, or None without one. They count rows and columns from 1."""
    declared = text(header, "ShutterShape").split()
    shapes = [shape for name, shape in _SHAPES.items() if name in declared]
    if not shapes:
        return None, []
    try:
        shown = np.logical_and.reduce([shape(header, rows, columns) for shape in shapes])
    except ValueError:  # An attribute is missing, or has the wrong number of values.
        return None, [_SHUTTER_IGNORED]
    return (~shown, []) if shown.mean() >= _MIN_OPEN else (None, [_SHUTTER_IGNORED])


def _rectangle(header: Dataset, rows: int, columns: int) -> Mask:
    [left], [right], [upper], [lower] = (numbers(header, f"Shutter{edge}Edge") for edge in _EDGES)
    row, column = np.ogrid[1 : rows + 1, 1 : columns + 1]
    return ((upper <= row) & (row <= lower)) & ((left <= column) & (column <= right))


def _circle(header: Dataset, rows: int, columns: int) -> Mask:
    centre_row, centre_column = numbers(header, "CenterOfCircularShutter")
    [radius] = numbers(header, "RadiusOfCircularShutter")
    row, column = np.ogrid[1 : rows + 1, 1 : columns + 1]
    # The radius is in pixel widths, and the circle is round as displayed.
    height = (row - centre_row) * pixel_aspect(header)
    return np.square(column - centre_column) <= np.square(radius) - np.square(height)


def _polygon(header: Dataset, rows: int, columns: int) -> Mask:
    vertices = np.reshape(numbers(header, "VerticesOfThePolygonalShutter"), (-1, 2))
    if len(vertices) < 3 or np.abs(vertices).max() > 2**20:
        raise ValueError("not a polygon near the image")
    canvas = Image.new("1", (columns, rows))
    ImageDraw.Draw(canvas).polygon([(column - 1, row - 1) for row, column in vertices], fill=1)
    return np.asarray(canvas.convert("L")) > 0


_SHAPES = {"RECTANGULAR": _rectangle, "CIRCULAR": _circle, "POLYGONAL": _polygon}
