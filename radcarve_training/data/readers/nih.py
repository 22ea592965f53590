"""NIH ChestX-ray14: mined labels, a radiologist's boxes, and the adjudicated labels of Majkowska et al."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from radcarve.errors import RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS
from radcarve.language.table_words import number
from radcarve.util.keys import without_extension
from radcarve.util.tables import Columns, Row, read_rows
from radcarve_training.data.readers.archive import Archive
from radcarve_training.data.readers.columns import attributes_of
from radcarve_training.data.readers.common import Item, Skipped
from radcarve_training.data.readers.lesions import PUBLISHED_SIZE, corners, identify_by_stem, published_table, scaled
from radcarve_training.data.sample import EXPERT_SET, FindingLabel
from radcarve_training.data.splits import SplitList

FAMILIES = {
    "atelectasis": "opacity",
    "consolidation": "opacity",
    "infiltrate": "opacity",
    "infiltration": "opacity",
    "pneumonia": "opacity",
    "nodule": "nodule or mass",
    "mass": "nodule or mass",
    "pneumothorax": "pneumothorax",
    "effusion": "pleural effusion",
    "cardiomegaly": "cardiomegaly",
    "edema": "edema",
    "emphysema": "hyperinflation",
    "fibrosis": "scarring",
    "pleural_thickening": "pleural thickening",
    "hernia": "hiatal hernia",
}
"""NIH's labels, and the family that each counts towards."""

_IMAGE = {"image": ("image index",)}
# The published headers have commas inside their brackets, so each half is a header of its own.
_ENTRIES = {
    **_IMAGE,
    "labels": ("finding labels",),
    "patient": ("patient id",),
    "width": ("OriginalImage[Width",),
    "height": (),
}
_BOXES = {**_IMAGE, "label": ("finding label",), "x": ("Bbox [x",), "y": (), "width": ("w",), "height": ("h",)}
_EXPERTS = {"fracture": (), "pneumothorax": (), "opacity": ("airspace opacity",), "nodule or mass": ("nodule/mass",)}
_EXPERT_FILES = (
    "expert_labels.csv",
    *(
        f"{prefix}{part}_labels.csv"
        for prefix in ("", "four_findings_expert_labels_", "four_findings_expert_labels/")
        for part in ("validation", "test")
    ),
)


def read_nih(source: Path, images: Path, splits: SplitList | None, notes: list[str]) -> Iterator[Item]:
    """`source` is the folder of the published tables. Only the images in `splits` are opened."""
    entries = published_table(source, "Data_Entry_2017*.csv")
    boxes = _by_image([published_table(source, "BBox_List_2017.csv")], _BOXES)
    experts = _by_image([source / name for name in _EXPERT_FILES if (source / name).is_file()], _IMAGE | _EXPERTS)
    if not experts:
        notes.append(f"{source} has no expert labels (four_findings_expert_labels), so only the boxes are people's.")
    archive = Archive(images)
    for row in read_rows(entries, _ENTRIES | ATTRIBUTE_COLUMNS, required=list(_ENTRIES)):
        if splits and row["image"] not in splits:
            continue
        stem = without_extension(row["image"])
        try:
            sample, radiograph = identify_by_stem(row, archive)
            update = {
                "findings": _mined(row) | _adjudicated(experts[stem]) | _boxed(boxes[stem], radiograph),
                "pixel_aspect": _pixel_aspect(row, radiograph),
                "attributes": attributes_of(row.cells, ATTRIBUTE_COLUMNS)
                | ({EXPERT_SET: "yes"} if experts[stem] else {}),
            }
        except ValueError as error:
            yield Skipped(row.line, row["image"], str(error))
        else:
            yield sample.model_copy(update=update)


def _by_image(paths: Iterable[Path], columns: Columns) -> dict[str, list[Row]]:
    rows = defaultdict(list)
    for path in paths:
        for row in read_rows(path, columns, required=list(columns)):
            rows[without_extension(row["image"])].append(row)
    return rows


def _family(label: str) -> str:
    if (key := label.strip().lower().replace(" ", "_")) not in FAMILIES:
        raise RadCarveError(f"{label!r} is not one of NIH's labels; `radcarve prepare labels` reads other tables")
    return FAMILIES[key]


def _mined(row: Row) -> dict[str, FindingLabel]:
    if not row["labels"]:
        raise ValueError("the row has no labels, not even No Finding")
    present = {_family(label) for label in row["labels"].split("|") if label.lower() != "no finding"}
    return {family: FindingLabel(present=family in present, source="mined") for family in FAMILIES.values()}


def _adjudicated(rows: Sequence[Row]) -> dict[str, FindingLabel]:
    answers = {family: row[family].lower() for row in rows for family in _EXPERTS}
    return {family: FindingLabel(present=said == "yes") for family, said in answers.items() if said in ("yes", "no")}


def _boxed(rows: Sequence[Row], radiograph: Radiograph) -> dict[str, FindingLabel]:
    """Each label has one box at most, however many lesions there are, so none is complete."""
    boxes = defaultdict(list)
    for row in rows:
        boxes[_family(row["label"])].append(scaled(corners(row), PUBLISHED_SIZE, radiograph))
    return {family: FindingLabel(present=True, boxes=tuple(found)) for family, found in boxes.items()}


def _pixel_aspect(row: Row, radiograph: Radiograph) -> float:
    """The published images are films squashed to a square."""
    width, height = number(row, "width"), number(row, "height")
    if min(width, height) <= 0:
        raise ValueError(f"the original image is {width:g} by {height:g} pixels")
    return (height / radiograph.info.rows) / (width / radiograph.info.columns)
