"""General Blockchain's lung boxes on the COVID-19 image data collection, which are published in the COCO format."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, PositiveInt, ValidationError

from radcarve.anatomy.regions import Region, ordered
from radcarve.errors import RadCarveError
from radcarve.util.files import read_text
from radcarve.util.record import explain
from radcarve.util.tables import Row
from radcarve_training.data.readers.archive import Archive
from radcarve_training.data.readers.common import Item, Skipped, identify
from radcarve_training.data.readers.lesions import published_table, scaled
from radcarve_training.data.splits import SplitList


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
    """An image's id is its place among the sorted file names, from 0000, which is how the starter's list names it."""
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
