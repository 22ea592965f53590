"""What the readers of finding labels share: a source's tables, its images by name, and lesion boxes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from radcarve.anatomy.regions import Box
from radcarve.errors import RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.table_words import number
from radcarve.util.keys import without_extension
from radcarve.util.tables import Row
from radcarve_training.data.readers.archive import Archive
from radcarve_training.data.readers.common import identify
from radcarve_training.data.sample import Sample

PUBLISHED_SIZE = (1024, 1024)
"""The rows and columns of the images that NIH and RSNA publish, and that their boxes refer to."""
_MARGIN = 0.05  # People draw a little past the edge.


def published_table(source: Path, pattern: str) -> Path:
    """The table in a data set's folder. Of several releases, the latest sorts last."""
    if not source.is_dir():
        raise RadCarveError(f"{source} is not a folder; give the folder that holds {pattern}")
    if not (found := sorted(source.glob(pattern))):
        raise RadCarveError(f"{source} holds no {pattern}")
    return found[-1]


def identify_by_stem(row: Row, archive: Archive) -> tuple[Sample, Radiograph]:
    """The image in any format and folder. Its id is the table's name for it, and so the same in every copy."""
    name = archive.named(without_extension(row["image"]))
    sample, radiograph = identify(Row(row.line, {**row.cells, "image": name}), archive.root)
    return sample.model_copy(update={"id": row["image"]}), radiograph


def corners(row: Row) -> Box:
    """The box in a row's `x`, `y`, `width` and `height`."""
    x, y, width, height = (number(row, column) for column in ("x", "y", "width", "height"))
    return x, y, x + width, y + height


def scaled(box: Sequence[float], size: tuple[int, int], radiograph: Radiograph) -> Box:
    """A box on an image of `size` rows and columns, in the file's pixels. Raises ValueError if it cannot be one."""
    x0, y0, x1, y1 = fractions = np.divide(box, [size[1], size[0]] * 2)
    if max(x0, 0) >= min(x1, 1) or max(y0, 0) >= min(y1, 1) or min(x0, y0) < -_MARGIN or max(x1, y1) > 1 + _MARGIN:
        shown = ", ".join(f"{value:g}" for value in box)
        raise ValueError(f"the box with the corners {shown} is empty, or not within {size[1]} by {size[0]} pixels")
    left, top, right, bottom = (fractions.clip(0, 1) * ([radiograph.info.columns, radiograph.info.rows] * 2)).round(2)
    return float(left), float(top), float(right), float(bottom)
