"""The Extended Wingspan data set as its repository has it: 512-pixel images, and a mask for each lung and the heart."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from radcarve.errors import RadCarveError
from radcarve.util.tables import Row
from radcarve_training.data.geometry import OUTLINED, derive_boxes
from radcarve_training.data.readers.common import Item, Skipped, identify
from radcarve_training.data.splits import SplitList


def read_wingspan(source: Path, images: Path, splits: SplitList | None) -> Iterator[Item]:
    """An image's id is its place among the sorted file names, from 000, which is how the starter's list names it."""
    folder = images / "wingspan" if (images / "wingspan").is_dir() else images
    if not (files := sorted(path.name for path in folder.glob("png/[!.]*.png"))):
        raise RadCarveError(f"{source} holds no wingspan/png/*.png; give the folder of the data set's repository")
    for place, file in enumerate(files):
        name = f"{place:03}"
        if splits and name not in splits:
            continue
        try:
            sample, radiograph = identify(Row(place + 1, {"image": f"png/{file}"}), folder)
            *lungs, heart = (
                _mask(folder / "mask" / part / file, radiograph.pixels.shape)
                for part in ("right_lung", "left_lung", "heart")
            )
            # The data set does not say whose right its folders mean. The patient's is on the left of the image.
            right, left = sorted(lungs, key=lambda mask: mask.nonzero()[1].mean())
            boxes = derive_boxes(right, left, heart)
        except (ValueError, OSError) as error:
            yield Skipped(place + 1, name, f"{file}: {error}")
        else:
            yield sample.model_copy(update={"id": name, "boxes": boxes, "outlined": OUTLINED})


def _mask(path: Path, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    with Image.open(path) as file:
        values = np.asarray(file.convert("L"))
    if values.shape != shape or not values.any():
        raise ValueError(f"the {path.parent.name} mask is empty, or not of the image's size")
    return values > values.max() / 2
