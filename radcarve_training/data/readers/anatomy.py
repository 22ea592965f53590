"""Images with outlines of the lungs and heart, or with boxes for some regions."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, PositiveInt, ValidationError

from radcarve.anatomy.regions import Box, Region, ordered
from radcarve.errors import RadCarveError
from radcarve.util.files import read_text
from radcarve.util.record import explain
from radcarve.util.tables import Row, read_rows
from radcarve_training.data.geometry import OUTLINED, check_sides, derive_boxes
from radcarve_training.data.readers.common import (
    IDENTITY_COLUMNS,
    Item,
    Skipped,
)
from radcarve_training.data.readers.source import (
    Source,
    scaled,
)
from radcarve_training.data.sample import Sample


class _BoxesLine(BaseModel):
    boxes: dict[Region, Box]


def read_outlines(source: Source) -> Iterator[Item]:
    """A table of images and masks, in which 1 is the right lung, 2 the left lung and 3 the heart."""

    def read(row: Row) -> Sample:
        sample, radiograph = source.identify(row)
        if (path := (source.images / row["mask"].replace("\\", "/")).resolve()) == sample.image:
            raise ValueError("the only file of that name is its mask")
        with Image.open(path) as file:
            mask = np.asarray(file if len(file.getbands()) == 1 else file.getchannel(0))
        if mask.shape != radiograph.pixels.shape:
            raise ValueError(f"the mask's size is {mask.shape} and the image's {radiograph.pixels.shape}")
        return sample.model_copy(update={"boxes": derive_boxes(mask == 1, mask == 2, mask == 3), "outlined": OUTLINED})

    return source.each(read_rows(source.path, {**IDENTITY_COLUMNS, "mask": ()}, ["image", "mask"]), read)


def read_boxes(source: Source) -> Iterator[Item]:
    """JSON Lines, each with an image and the boxes of any regions, as fractions of its width and height."""

    def read(row: Row) -> Sample:
        fractions = _BoxesLine.model_validate_json(row["json"]).boxes
        sample, radiograph = source.identify(row)
        for region, (x0, y0, x1, y1) in fractions.items():
            if not (-0.05 <= x0 < x1 <= 1.05 and -0.05 <= y0 < y1 <= 1.05):
                raise ValueError(f"the box of the {region} is not x0, y0, x1, y1 as fractions of the image")
        scale = [radiograph.info.columns, radiograph.info.rows] * 2
        return _boxed(
            sample, {name: tuple((np.clip(box, 0, 1) * scale).round(1).tolist()) for name, box in fractions.items()}
        )

    for number, line in enumerate(read_text(source.path).splitlines(), start=1):
        try:
            record = json.loads(line)
            cells = {key: str(record[key]).strip() for key in IDENTITY_COLUMNS if record.get(key) is not None}
        except (ValueError, AttributeError) as error:
            if line.strip():
                yield Skipped(number, "", f"the line is not a JSON object: {error}")
        else:
            yield from source.each([Row(number, cells | {"json": line})], read)


def _boxed(sample: Sample, boxes: dict[str, Box]) -> Sample:
    if not boxes:
        raise ValueError("the image has no boxes")
    check_sides(boxes.get("right lung"), boxes.get("left lung"))
    return sample.model_copy(update={"boxes": boxes, "outlined": ordered(boxes)})


def read_wingspan(source: Source) -> Iterator[Item]:
    """The Extended Wingspan data set's repository: 512-pixel images, and a mask for each lung and the heart.

    An image's id is its place among the sorted file names, from 000, which is how the starter's list names it.
    """
    if (source.images / "wingspan").is_dir():
        source = replace(source, images=source.images / "wingspan")
    if not (files := sorted(path.name for path in source.images.glob("png/[!.]*.png"))):
        raise RadCarveError(f"{source.path} holds no wingspan/png/*.png; give the folder of the data set's repository")

    def read(row: Row) -> Sample:
        sample, radiograph = source.identify(row)
        paths = (
            source.images / "mask" / part / Path(row["file"]).name for part in ("right_lung", "left_lung", "heart")
        )
        *lungs, heart = (_mask(path, radiograph.pixels.shape) for path in paths)
        # The data set does not say whose right its folders mean. The patient's is on the left of the image.
        right, left = sorted(lungs, key=lambda mask: mask.nonzero()[1].mean())
        return sample.model_copy(update={"boxes": derive_boxes(right, left, heart), "outlined": OUTLINED})

    rows = (Row(at + 1, {"image": f"{at:03}", "file": f"png/{file}"}) for at, file in enumerate(files))
    return source.each(rows, read)


def _mask(path: Path, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    with Image.open(path) as file:
        values = np.asarray(file.convert("L"))
    if values.shape != shape or not values.any():
        raise ValueError(f"the {path.parent.name} mask is empty, or not of the image's size")
    return values > values.max() / 2


class _Metadata(BaseModel):
    patientid: str | int = ""


class _Image(BaseModel):
    id: int
    file_name: str
    height: PositiveInt
    width: PositiveInt
    metadata: _Metadata = _Metadata()


class _Category(BaseModel):
    id: int
    name: Region


class _Annotation(BaseModel):
    image_id: int
    category_id: int
    bbox: tuple[float, float, float, float]


class _Coco(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read_covid_lungs(source: Source) -> Iterator[Item]:
    """General Blockchain's lung boxes on the COVID-19 image data collection, which are published in the COCO format.

    An image's id is its place among the sorted file names, from 0000, which is how the starter's list names it.
    """
    path = source.table("annotations/annotations.json")
    try:
        coco = _Coco.model_validate_json(read_text(path))
    except ValidationError as error:
        raise RadCarveError(f"{path} is not a COCO file of lung boxes: {explain(error)[:300]}") from None
    drawn: defaultdict[int, dict[str, list[float]]] = defaultdict(dict)
    regions = {category.id: category.name for category in coco.categories}
    for each in coco.annotations:
        if region := regions.get(each.category_id):
            x, y, width, height = each.bbox
            drawn[each.image_id][region] = [x, y, x + width, y + height]
    images, rows = sorted(coco.images, key=lambda image: image.file_name), []
    for place, image in enumerate(images):
        name, patient = f"{place:04}", str(image.metadata.patientid)
        # One image more or fewer would shift every place, and put images of other licences in training.
        if (listed := source.splits and source.splits.find(name)) and listed["patient"] not in ("", patient):
            raise RadCarveError(
                f"the split list has image {name} as patient {listed['patient']}, but in {path} it is "
                f"{image.file_name}, of patient {patient}; this is not the release that the list was made from"
            )
        rows.append(Row(place + 1, {"image": name, "file": image.file_name, "patient": patient}))

    def read(row: Row) -> Sample:
        (sample, radiograph), image = source.identify(row), images[row.line - 1]
        if not drawn[image.id].keys() >= {"right lung", "left lung"}:
            raise ValueError("it needs a box for each lung")
        size = (image.height, image.width)
        return _boxed(sample, {region: scaled(box, size, radiograph) for region, box in drawn[image.id].items()})

    return source.each(rows, read)
