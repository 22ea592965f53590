"""NIH ChestX-ray14, and the RSNA Pneumonia Detection Challenge, whose images are among NIH's.

NIH has mined labels, a radiologist's boxes, the adjudicated labels of Majkowska et al., five radiologists' readings by
Nabulsi et al., and our own model-labelled list of devices. RSNA has radiologists' boxes round every airspace opacity.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from radcarve.errors import RadCarveError
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS
from radcarve.language.table_words import number
from radcarve.util.keys import without_extension
from radcarve.util.tables import Columns, Row, read_rows
from radcarve_training.data.readers.common import (
    Item,
    attributes_of,
)
from radcarve_training.data.readers.source import (
    Source,
    pixel_aspect,
    rows_by_image,
    scaled,
    sized_box,
    tag_of,
)
from radcarve_training.data.sample import EXPERT_SET, PANEL, FindingLabel, Sample
from radcarve_training.data.splits import STARTER_SPLITS

FAMILIES = {
    **dict.fromkeys(("atelectasis", "consolidation", "infiltrate", "infiltration", "pneumonia"), "opacity"),
    **dict.fromkeys(("nodule", "mass"), "nodule or mass"),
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
_READER_FILES = (
    "all_findings_expert_labels/test_individual_readers.csv",
    "all_findings_expert_labels_test_individual_readers.csv",
    "../nih-readers/test_individual_readers.csv",
)
_READ = [label for label in FAMILIES if label != "infiltrate"]
_READERS = {"image": ("image id",), "reader": ("reader id",), **dict.fromkeys(_READ, ())}
_PANEL = ("4343882785", "4343883593", "4343883996")
"""The readers whose majority is the published label."""
_DEVICES = {"image": (), "devices": (), "side": ()}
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


def read_nih(source: Source) -> Iterator[Item]:
    """The source is the folder of the published tables."""
    entries = source.table("Data_Entry_2017*.csv")
    boxes = _by_image([source.table("BBox_List_2017.csv")], _BOXES)
    experts = _by_image(filter(Path.is_file, map(source.path.joinpath, _EXPERT_FILES)), _IMAGE | _EXPERTS)
    if not experts:
        source.notes.append(
            f"{source.path} has no expert labels (four_findings_expert_labels), so only the boxes are people's."
        )
    readers = _by_image([path for name in _READER_FILES if (path := source.path / name).is_file()][:1], _READERS)
    devices = _by_image([STARTER_SPLITS / "nih-devices.csv"], _DEVICES)

    def read(row: Row) -> Sample:
        (sample, radiograph), stem = source.identify(row), without_extension(row["image"])
        readings, voted = _read_by_five(readers[stem])
        by_people = voted | _adjudicated(experts[stem], voted) | _boxed(boxes[stem], radiograph)
        update = {
            "id": row["image"],  # The same in a copy of any format.
            "findings": _mined(row) | _devices(devices[stem]) | by_people,
            "readings": readings,
            "pixel_aspect": pixel_aspect(number(row, "height"), number(row, "width"), radiograph),
            "attributes": attributes_of(row.cells, ATTRIBUTE_COLUMNS) | ({EXPERT_SET: "yes"} if experts[stem] else {}),
        }
        return sample.model_copy(update=update)

    return source.each(read_rows(entries, _ENTRIES | ATTRIBUTE_COLUMNS, list(_ENTRIES)), read)


def _by_image(paths: Iterable[Path], columns: Columns) -> dict[str, list[Row]]:
    return rows_by_image((row for path in paths for row in read_rows(path, columns, list(columns))), without_extension)


def _family(label: str) -> str:
    if (key := label.strip().lower().replace(" ", "_")) not in FAMILIES:
        raise RadCarveError(f"{label!r} is not one of NIH's labels; `radcarve prepare labels` reads other tables")
    return FAMILIES[key]


def _mined(row: Row) -> dict[str, FindingLabel]:
    if not row["labels"]:
        raise ValueError("the row has no labels, not even No Finding")
    present = {_family(label) for label in row["labels"].split("|") if label.lower() != "no finding"}
    return {family: FindingLabel(present=family in present, source="mined") for family in FAMILIES.values()}


def _read_by_five(rows: Sequence[Row]) -> tuple[dict[str, tuple[str, ...]], dict[str, FindingLabel]]:
    """What the panel and each other reader saw, and the panel's labels with the votes of all."""
    seen = {row["reader"]: {label for label in _READ if row[label].lower() == "yes"} for row in rows}
    if not seen.keys() >= {*_PANEL}:
        return {}, {}
    seen[PANEL] = {label for label in _READ if sum(label in seen[reader] for reader in _PANEL) > len(_PANEL) / 2}
    found = {reader: tuple(sorted({FAMILIES[label] for label in own})) for reader, own in seen.items()}
    voters = [found[reader] for reader in found if reader != PANEL]
    labels = {
        family: FindingLabel(present=family in found[PANEL], votes=sum(family in own for own in voters) / len(voters))
        for family in FAMILIES.values()
    }
    return {reader: found[reader] for reader in sorted(found) if reader not in _PANEL}, labels


def _adjudicated(rows: Sequence[Row], voted: Mapping[str, FindingLabel]) -> dict[str, FindingLabel]:
    answers = {family: row[family].lower() for row in rows for family in _EXPERTS}
    return {
        family: FindingLabel(present=said == "yes", votes=voted[family].votes if family in voted else None)
        for family, said in answers.items()
        if said in ("yes", "no")
    }


def _devices(rows: Sequence[Row]) -> dict[str, FindingLabel]:
    if not rows:
        return {}
    label = {"present": rows[0]["devices"] != "none", "source": "model", "side": rows[0]["side"] or None}
    return {"support device": FindingLabel.model_validate(label)}


def _boxed(rows: Sequence[Row], radiograph: Radiograph) -> dict[str, FindingLabel]:
    """Each label has one box at most, however many lesions there are, so none is complete."""
    boxes = defaultdict(list)
    for row in rows:
        boxes[_family(row["label"])].append(scaled(sized_box(row), _PUBLISHED_SIZE, radiograph))
    return {family: FindingLabel(present=True, boxes=tuple(found)) for family, found in boxes.items()}


def read_rsna(source: Source) -> Iterator[Item]:
    """The source is the folder of the published tables."""
    labels = _by_image([source.table("stage_2_train_labels.csv")], _RSNA_LABELS)
    details = read_rows(source.table("stage_2_detailed_class_info.csv"), _CLASSES, list(_CLASSES))
    classes = {row["image"]: row["class"] for row in details}

    def read(row: Row) -> Sample:
        (sample, radiograph), name = source.identify(row), row["image"]
        cells = {key: tag_of(radiograph, tag) for key, tag in _TAGS.items()} | {"class": classes.get(name, "")}
        drawn = (sized_box(each) for each in labels[name] if number(each, "target"))
        if boxes := tuple(scaled(box, _PUBLISHED_SIZE, radiograph) for box in drawn):
            findings = {"opacity": FindingLabel(present=True, boxes=boxes, complete=True)}
        else:
            absent = _NORMAL_RULES_OUT if cells["class"].lower() == "normal" else ("opacity",)
            findings = dict.fromkeys(absent, FindingLabel(present=False))
        return sample.model_copy(update={"id": name, "findings": findings, "attributes": attributes_of(cells, cells)})

    return source.each((Row(rows[0].line, {"image": name, "patient": name}) for name, rows in labels.items()), read)
