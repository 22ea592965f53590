"""Display shutters (DICOM PS3.3 C.7.6.11), which tell a viewer to hide the pixels outside the exposed field."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from pydicom import Dataset

from radcarve.imaging import tags
from radcarve.imaging.radiograph import Notice

Mask = NDArray[np.bool_]

_EDGES = ("LeftVertical", "RightVertical", "UpperHorizontal", "LowerHorizontal")
_MIN_OPEN = 0.1
"""A shutter that leaves less of the image than this was meant for other pixels, or is a placeholder."""
_IGNORED = Notice(code="shutter", message="The declared shutter does not fit the image, and was ignored.")


def hidden_pixels(header: Dataset, rows: int, columns: int) -> tuple[Mask | None, list[Notice]]:
    """A (rows, columns) mask of what the shutters hide, or None without one. Several shapes each hide their part."""
    declared = tags.text(header, "ShutterShape").split()
    shapes = [shape for name, shape in _SHAPES.items() if name in declared]
    if not shapes:
        return None, []
    try:
        shown = np.logical_and.reduce([shape(header, rows, columns) for shape in shapes])
    except ValueError:  # An attribute is missing, or has the wrong number of values.
        return None, [_IGNORED]
    return (~shown, []) if shown.mean() >= _MIN_OPEN else (None, [_IGNORED])


def _positions(rows: int, columns: int) -> tuple[NDArray, NDArray]:
    """Shutters count rows and columns from 1."""
    return np.arange(1, rows + 1)[:, None], np.arange(1, columns + 1)[None, :]


def _rectangle(header: Dataset, rows: int, columns: int) -> Mask:
    [left], [right], [upper], [lower] = (tags.numbers(header, f"Shutter{edge}Edge") for edge in _EDGES)
    row, column = _positions(rows, columns)
    return ((upper <= row) & (row <= lower)) & ((left <= column) & (column <= right))


def _circle(header: Dataset, rows: int, columns: int) -> Mask:
    centre_row, centre_column = tags.numbers(header, "CenterOfCircularShutter")
    [radius] = tags.numbers(header, "RadiusOfCircularShutter")
    row, column = _positions(rows, columns)
    # The radius is in pixel widths, and the circle is round as displayed.
    height = (row - centre_row) * tags.pixel_aspect(header)
    return np.square(column - centre_column) <= np.square(radius) - np.square(height)


def _polygon(header: Dataset, rows: int, columns: int) -> Mask:
    vertices = np.reshape(tags.numbers(header, "VerticesOfThePolygonalShutter"), (-1, 2))
    if len(vertices) < 3 or np.abs(vertices).max() > 2**20:
        raise ValueError("not a polygon near the image")
    canvas = Image.new("1", (columns, rows))
    ImageDraw.Draw(canvas).polygon([(column - 1, row - 1) for row, column in vertices], fill=1)
    return np.asarray(canvas.convert("L")) > 0


_SHAPES = {"RECTANGULAR": _rectangle, "CIRCULAR": _circle, "POLYGONAL": _polygon}
