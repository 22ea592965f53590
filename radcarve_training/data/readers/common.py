"""What a reader gives, and how a row's cells become its patient, split and attributes."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from radcarve.language.documents.table import COLUMNS, PATIENT_COLUMNS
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
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
LATERAL_VIEWS = frozenset({"lateral", "lat", "ll", "rl"})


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


def pseudonym(patient: str) -> str:
    """A hash of the patient's number, and then the tenth of all patients that the number itself falls in."""
    return f"{PSEUDONYM}{hashlib.sha256(patient.encode()).hexdigest()[:16]}{_tenth(patient)}"


def _tenth(patient: str) -> int:
    return int(patient[-1]) if re.fullmatch(rf"{PSEUDONYM}\w{{16}}\d", patient) else zlib.crc32(patient.encode()) % 10


def default_split(patient: str) -> Split:
    """The split of a patient in a table that gives none."""
    tenth = _tenth(patient)
    return "train" if tenth < 8 else "val" if tenth == 8 else "test"


def split_of(row: Row, patient: str) -> Split:
    if "split" not in row.cells:
        return default_split(patient)
    if row["split"].lower() not in _SPLITS:
        raise ValueError(f"the split is {row['split']!r}, not train, val or test")
    return _SPLITS[row["split"].lower()]


def attributes_of(cells: Mapping[str, str], columns: Iterable[str]) -> dict[str, str]:
    """The filled cells of those columns. A view is put in capitals, so that "pa" and "PA" are one."""
    filled = (name for name in columns if cells.get(name, "").lower() not in MISSING)
    return {name: cells[name].upper() if name == "view" else cells[name] for name in filled}
