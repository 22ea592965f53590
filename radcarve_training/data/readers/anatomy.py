"""Images with outlines of the lungs and heart, or with boxes for some regions."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel, PositiveInt, TypeAdapter, ValidationError

from radcarve.anatomy.regions import Box, Region, ordered
from radcarve.errors import RadCarveError
from radcarve.util.files import read_text
from radcarve.util.record import explain
from radcarve.util.tables import Row, read_rows
from radcarve_training.data.geometry import OUTLINED, derive_boxes
from radcarve_training.data.readers.archive import Archive
from radcarve_training.data.readers.common import (
    IDENTITY_COLUMNS,
    Item,
    Skipped,
    identify,
    published_table,
    resolve,
    scaled,
)
from radcarve_training.data.sample import Sample
from radcarve_training.data.splits import SplitList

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


def read_wingspan(source: Path, images: Path, splits: SplitList | None) -> Iterator[Item]:
    """The Extended Wingspan data set's repository: 512-pixel images, and a mask for each lung and the heart.

    An image's id is its place among the sorted file names, from 000, which is how the starter's list names it.
    """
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


def read_covid_lungs(source: Path, images: Path, splits: SplitList | None) -> Iterator[Item]:
    """General Blockchain's lung boxes on the COVID-19 image data collection, which are published in the COCO format.

    An image's id is its place among the sorted file names, from 0000, which is how the starter's list names it.
    """
    path = published_table(source, "annotations/annotations.json")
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
    archive = Archive(images)
    for place, image in enumerate(sorted(coco.images, key=lambda image: image.file_name)):
        name, patient = f"{place:04}", str(image.metadata.patientid)
        listed = splits.find(name) if splits else None
        if splits and not listed:
            continue
        # One image more or fewer would shift every place, and put images of other licences in training.
        if listed and listed["patient"] not in ("", patient):
            raise RadCarveError(
                f"the split list has image {name} as patient {listed['patient']}, but in {path} it is "
                f"{image.file_name}, of patient {patient}; this is not the release that the list was made from"
            )
        try:
            row = Row(place + 1, {"image": archive.named(image.file_name), "patient": patient})
            sample, radiograph = identify(row, images)
            size = (image.height, image.width)
            boxes = {region: scaled(box, size, radiograph) for region, box in drawn[image.id].items()}
            right, left = boxes.get("right lung"), boxes.get("left lung")
            if not right or not left or right[0] + right[2] >= left[0] + left[2]:
                raise ValueError("it needs a box for each lung, with the right lung on the left of the image")
        except ValueError as error:
            yield Skipped(place + 1, name, f"{image.file_name}: {error}")
        else:
            yield sample.model_copy(update={"id": name, "boxes": boxes, "outlined": ordered(boxes)})
