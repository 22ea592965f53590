"""The RSNA Pneumonia Detection Challenge: radiologists' boxes round every airspace opacity."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from radcarve.imaging.radiograph import Radiograph
from radcarve.language.table_words import number
from radcarve.util.tables import Row, read_rows
from radcarve_training.data.readers.archive import Archive
from radcarve_training.data.readers.columns import attributes_of
from radcarve_training.data.readers.common import Item, Skipped
from radcarve_training.data.readers.lesions import PUBLISHED_SIZE, corners, identify_by_stem, published_table, scaled
from radcarve_training.data.sample import FindingLabel
from radcarve_training.data.splits import SplitList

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
"""The readers judged the lungs and pleura, so their "Normal" is not taken to speak for the heart or the bones."""
_IMAGE = {"image": ("patient id",)}
_LABELS = {**_IMAGE, "x": (), "y": (), "width": (), "height": (), "target": ()}
_TAGS = {"view": "ViewPosition", "age": "PatientAge", "sex": "PatientSex"}


def read_rsna(source: Path, images: Path, splits: SplitList | None) -> Iterator[Item]:
    """`source` is the folder of the published tables. Only the images in `splits` are opened."""
    by_image = defaultdict(list)
    for row in read_rows(published_table(source, "stage_2_train_labels.csv"), _LABELS, required=list(_LABELS)):
        by_image[row["image"]].append(row)
    details = published_table(source, "stage_2_detailed_class_info.csv")
    classes = {row["image"]: row["class"] for row in read_rows(details, {**_IMAGE, "class": ()}, ["image", "class"])}
    archive = Archive(images)
    for name, rows in by_image.items():
        if splits and name not in splits:
            continue
        try:
            sample, radiograph = identify_by_stem(Row(rows[0].line, {"image": name, "patient": name}), archive)
            findings = _findings(rows, classes.get(name, ""), radiograph)
        except ValueError as error:
            yield Skipped(rows[0].line, name, str(error))
            continue
        cells = {key: str(getattr(radiograph.header, tag, None) or "") for key, tag in _TAGS.items()}
        attributes = attributes_of(cells | {"class": classes.get(name, "")}, (*_TAGS, "class"))
        yield sample.model_copy(update={"findings": findings, "attributes": attributes})


def _findings(rows: Sequence[Row], verdict: str, radiograph: Radiograph) -> dict[str, FindingLabel]:
    if boxes := tuple(scaled(corners(row), PUBLISHED_SIZE, radiograph) for row in rows if number(row, "target")):
        return {"opacity": FindingLabel(present=True, boxes=boxes, complete=True)}
    return dict.fromkeys(
        _NORMAL_RULES_OUT if verdict.lower() == "normal" else ("opacity",), FindingLabel(present=False)
    )
