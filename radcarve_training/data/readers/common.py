"""What the readers share: a source's files, and an image's patient, split, attributes and boxes."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from radcarve.anatomy.regions import Box
from radcarve.errors import InputRejected, RadCarveError
from radcarve.imaging.loader import load
from radcarve.imaging.radiograph import Radiograph
from radcarve.language.documents.table import COLUMNS, PATIENT_COLUMNS, patient_of
from radcarve.language.table_words import MISSING
from radcarve.util.keys import IMAGE_COLUMNS
from radcarve.util.tables import Row
from radcarve_training.data.linking import Linked
from radcarve_training.data.sample import Sample, Split

IDENTITY_COLUMNS = {
    "image": IMAGE_COLUMNS["image"],
    **PATIENT_COLUMNS,
    "patient name": COLUMNS["patient name"],
    "study": ("study id",),
    "split": (),
}
PSEUDONYM = "patient:"
"""How the name begins that a corpus has for a patient, in place of their own name or number."""
_SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validate": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
LATERAL_VIEWS = frozenset({"lateral", "lat", "ll", "rl"})
_MARGIN = 0.05  # People draw a little past the edge.


@dataclass(frozen=True)
class Skipped:
    """A row of the source that gave no sample, and why."""

    line: int
    item: str
    reason: str


@dataclass(frozen=True)
class Reported:
    """What was made of each sentence of an image's report. It comes just before that image's sample."""

    item: str
    accession: str
    linked: Linked


Item = Sample | Skipped | Reported


def resolve(folder: Path, name: str) -> Path:
    return (folder / name.replace("\\", "/")).resolve()


def identify(row: Row, images: Path) -> tuple[Sample, Radiograph]:
    """The row's bare sample, and its image. Raises ValueError with the reason to skip the row."""
    if not row["image"]:
        raise ValueError("the row names no image")
    path = resolve(images, row["image"])
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    try:
        radiograph = load(path)
    except InputRejected as rejection:
        raise ValueError(str(rejection)) from rejection
    name = row["image"].replace("\\", "/")
    known = patient_of(row.cells) or str(getattr(radiograph.header, "PatientID", None) or "") or row["patient name"]
    patient = _pseudonym(known) if known else row["study"] or name
    return Sample(id=name, image=path, patient=patient, split=_split(row, patient)), radiograph


def _pseudonym(patient: str) -> str:
    """A hash of the patient's number, and then the tenth of all patients that the number itself falls in."""
    return f"{PSEUDONYM}{hashlib.sha256(patient.encode()).hexdigest()[:16]}{_tenth(patient)}"


def _tenth(patient: str) -> int:
    return int(patient[-1]) if re.fullmatch(rf"{PSEUDONYM}\w{{16}}\d", patient) else zlib.crc32(patient.encode()) % 10


def default_split(patient: str) -> Split:
    """The split of a patient in a table that gives none."""
    tenth = _tenth(patient)
    return "train" if tenth < 8 else "val" if tenth == 8 else "test"


def _split(row: Row, patient: str) -> Split:
    if "split" not in row.cells:
        return default_split(patient)
    if row["split"].lower() not in _SPLITS:
        raise ValueError(f"the split is {row['split']!r}, not train, val or test")
    return _SPLITS[row["split"].lower()]


def attributes_of(cells: Mapping[str, str], columns: Iterable[str]) -> dict[str, str]:
    """The filled cells of those columns. A view is put in capitals, so that "pa" and "PA" are one."""
    filled = (name for name in columns if cells.get(name, "").lower() not in MISSING)
    return {name: cells[name].upper() if name == "view" else cells[name] for name in filled}


def published_table(source: Path, pattern: str) -> Path:
    """The table in a data set's folder. Of several releases, the latest sorts last."""
    if not source.is_dir():
        raise RadCarveError(f"{source} is not a folder; give the folder that holds {pattern}")
    if not (found := sorted(source.glob(pattern))):
        raise RadCarveError(f"{source} holds no {pattern}")
    return found[-1]


def scaled(box: Sequence[float], size: tuple[int, int], radiograph: Radiograph) -> Box:
    """A box on an image of `size` rows and columns, in the file's pixels. Raises ValueError if it cannot be one."""
    x0, y0, x1, y1 = fractions = np.divide(box, [size[1], size[0]] * 2)
    if max(x0, 0) >= min(x1, 1) or max(y0, 0) >= min(y1, 1) or min(x0, y0) < -_MARGIN or max(x1, y1) > 1 + _MARGIN:
        shown = ", ".join(f"{value:g}" for value in box)
        raise ValueError(f"the box with the corners {shown} is empty, or not within {size[1]} by {size[0]} pixels")
    left, top, right, bottom = (fractions.clip(0, 1) * ([radiograph.info.columns, radiograph.info.rows] * 2)).round(2)
    return float(left), float(top), float(right), float(bottom)
