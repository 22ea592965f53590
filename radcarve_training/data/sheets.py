"""The CSV files in which a corpus accounts for its source. They are made for a spreadsheet."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from radcarve.anatomy.regions import ordered
from radcarve.language.documents.addenda import ReadSentence

FINDINGS = "findings.csv"
FINDINGS_HEADER = ("image", "accession", "finding", "status", "side", "regions", "sentence")
NORMAL = "normal"
"""Stands in the column `finding` for a sentence that calls a part normal, where that denies no finding by name."""


def finding_rows(entry: ReadSentence) -> Iterator[tuple[str, ...]]:
    """A sentence's finding, status, side, regions and text, for each of its findings."""
    for each in entry.mentions:
        yield each.finding, each.status, each.side or "", "; ".join(ordered(each.regions)), entry.written
    if entry.normal and not entry.mentions:
        yield NORMAL, "present", "", "; ".join(ordered(entry.normal)), entry.written


def digest(path: Path) -> str:
    """The file's SHA-256, which shows later whether someone has edited it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
