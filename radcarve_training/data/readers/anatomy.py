"""Images with outlines of the lungs and heart, or with boxes for some regions."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from pydantic import TypeAdapter, ValidationError

from radcarve.anatomy.regions import Box, Region, ordered
from radcarve.util.files import read_text
from radcarve.util.record import explain
from radcarve.util.tables import Row, read_rows
from radcarve_training.data.geometry import OUTLINED, derive_boxes
from radcarve_training.data.readers.common import IDENTITY_COLUMNS, Item, Skipped, identify, resolve
from radcarve_training.data.sample import Sample

_BOXES = TypeAdapter(dict[Region, Box])


def read_outlines(source: Path, images: Path) -> Iterator[Item]:
    """A table of images and masks, in which 1 is the right lung, 2 the left lung and 3 the heart."""
    for row in read_rows(source, {**IDENTITY_COLUMNS, "mask": ()}, required=["image", "mask"]):
        try:
            sample, radiograph = identify(row, images)
            with Image.open(resolve(images, row["mask"])) as file:
                mask = np.asarray(file if len(file.getbands()) == 1 else file.getchannel(0))
            if mask.shape != radiograph.pixels.shape:
                raise ValueError(f"the mask's size is {mask.shape} and the image's {radiograph.pixels.shape}")
            boxes = derive_boxes(mask == 1, mask == 2, mask == 3)
        except (ValueError, OSError) as error:
            yield Skipped(row.line, row["image"], str(error))
        else:
            yield sample.model_copy(update={"boxes": boxes, "outlined": OUTLINED})


def read_boxes(source: Path, images: Path) -> Iterator[Item]:
    """JSON Lines, each with an image and the boxes of any regions, as fractions of its width and height."""
    for number, line in enumerate(read_text(source).splitlines(), start=1):
        if not line.strip():
            continue
        name = ""
        try:
            record = json.loads(line)
            if not isinstance(record, dict):
                raise ValueError("the line is not a JSON object")
            row = Row(number, {key: str(record[key]) for key in IDENTITY_COLUMNS if record.get(key) is not None})
            name = row["image"]
            yield _boxed(row, images, _BOXES.validate_python(record.get("boxes")))
        except ValidationError as error:
            yield Skipped(number, name, f"boxes: {explain(error)}")
        except ValueError as error:
            yield Skipped(number, name, str(error))


def _boxed(row: Row, images: Path, fractions: dict[str, Box]) -> Sample:
    sample, radiograph = identify(row, images)
    if not fractions:
        raise ValueError("the image has no boxes")
    for region, (x0, y0, x1, y1) in fractions.items():
        if not (-0.05 <= x0 < x1 <= 1.05 and -0.05 <= y0 < y1 <= 1.05):
            raise ValueError(f"the box of the {region} is not x0, y0, x1, y1 as fractions of the image")
    right, left = fractions.get("right lung"), fractions.get("left lung")
    if right and left and right[0] + right[2] >= left[0] + left[2]:
        raise ValueError("the right lung is on the right of the image: the sides are swapped, or the image is mirrored")
    scale = [radiograph.info.columns, radiograph.info.rows] * 2
    boxes = {region: tuple((np.clip(box, 0, 1) * scale).round(1).tolist()) for region, box in fractions.items()}
    return sample.model_copy(update={"boxes": boxes, "outlined": ordered(boxes)})
