"""NIH ChestX-ray14, and the RSNA Pneumonia Detection Challenge, whose images are among NIH's.

NIH has mined labels, a radiologist's boxes, and the adjudicated labels of Majkowska et al. RSNA has radiologists'
boxes round every airspace opacity.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from radcarve.anatomy.regions import Box
from radcarve.errors import RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS
from radcarve.language.table_words import number
from radcarve.util.keys import without_extension
from radcarve.util.tables import Columns, Row, read_rows
from radcarve_training.data.readers.archive import Archive
from radcarve_training.data.readers.common import Item, Skipped, attributes_of, identify, published_table, scaled
from radcarve_training.data.sample import EXPERT_SET, FindingLabel, Sample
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

_PUBLISHED_SIZE = (1024, 1024)
"""The rows and columns of the images that NIH and RSNA publish, and that their boxes refer to."""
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
_NORMAL_RULES_OUT = (
    "opacity",
    "nodule or mass",
    "pneumothorax",
    "pleural effusion",
    "edema",
    "hyperinflation",
    "scarring",
    "pleural thickening",
)
"""RSNA's readers judged the lungs and pleura, so their "Normal" is not taken to speak for the heart or the bones."""
_RSNA_IMAGE = {"image": ("patient id",)}
_RSNA_LABELS = {**_RSNA_IMAGE, "x": (), "y": (), "width": (), "height": (), "target": ()}
_CLASSES = {**_RSNA_IMAGE, "class": ()}
_TAGS = {"view": "ViewPosition", "age": "PatientAge", "sex": "PatientSex"}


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
            sample, radiograph = _identify_by_stem(row, archive)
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
        boxes[_family(row["label"])].append(_box(row, radiograph))
    return {family: FindingLabel(present=True, boxes=tuple(found)) for family, found in boxes.items()}


def _pixel_aspect(row: Row, radiograph: Radiograph) -> float:
    """The published images are films squashed to a square."""
    width, height = number(row, "width"), number(row, "height")
    if min(width, height) <= 0:
        raise ValueError(f"the original image is {width:g} by {height:g} pixels")
    return (height / radiograph.info.rows) / (width / radiograph.info.columns)


def read_rsna(source: Path, images: Path, splits: SplitList | None) -> Iterator[Item]:
    """`source` is the folder of the published tables. Only the images in `splits` are opened."""
    by_image = defaultdict(list)
    for row in read_rows(published_table(source, "stage_2_train_labels.csv"), _RSNA_LABELS, list(_RSNA_LABELS)):
        by_image[row["image"]].append(row)
    details = published_table(source, "stage_2_detailed_class_info.csv")
    classes = {row["image"]: row["class"] for row in read_rows(details, _CLASSES, list(_CLASSES))}
    archive = Archive(images)
    for name, rows in by_image.items():
        if splits and name not in splits:
            continue
        try:
            sample, radiograph = _identify_by_stem(Row(rows[0].line, {"image": name, "patient": name}), archive)
            findings = _rsna_findings(rows, classes.get(name, ""), radiograph)
        except ValueError as error:
            yield Skipped(rows[0].line, name, str(error))
            continue
        cells = {key: str(getattr(radiograph.header, tag, None) or "") for key, tag in _TAGS.items()}
        attributes = attributes_of(cells | {"class": classes.get(name, "")}, (*_TAGS, "class"))
        yield sample.model_copy(update={"findings": findings, "attributes": attributes})


def _rsna_findings(rows: Sequence[Row], verdict: str, radiograph: Radiograph) -> dict[str, FindingLabel]:
    if boxes := tuple(_box(row, radiograph) for row in rows if number(row, "target")):
        return {"opacity": FindingLabel(present=True, boxes=boxes, complete=True)}
    return dict.fromkeys(
        _NORMAL_RULES_OUT if verdict.lower() == "normal" else ("opacity",), FindingLabel(present=False)
    )


def _identify_by_stem(row: Row, archive: Archive) -> tuple[Sample, Radiograph]:
    """The image in any format and folder. Its id is the table's name for it, and so the same in every copy."""
    name = archive.named(without_extension(row["image"]))
    sample, radiograph = identify(Row(row.line, {**row.cells, "image": name}), archive.root)
    return sample.model_copy(update={"id": row["image"]}), radiograph


def _box(row: Row, radiograph: Radiograph) -> Box:
    """The box in a row's `x`, `y`, `width` and `height`."""
    x, y, width, height = (number(row, column) for column in ("x", "y", "width", "height"))
    return scaled((x, y, x + width, y + height), _PUBLISHED_SIZE, radiograph)
