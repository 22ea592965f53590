"""Images with a table of free-text reports, or a list of lateral images."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from radcarve.imaging.radiograph import Radiograph
from radcarve.language.documents.table import ATTRIBUTE_COLUMNS, COLUMNS, read_report_table
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.keys import KEYS
from radcarve.util.tables import Row, read_rows
from radcarve_training.data.readers.archive import Archive, require_frontal
from radcarve_training.data.readers.common import (
    IDENTITY_COLUMNS,
    LATERAL_VIEWS,
    Item,
    Skipped,
    attributes_of,
    identify,
)
from radcarve_training.data.readers.reports import with_report
from radcarve_training.data.sample import Sample

_IMAGE_COLUMNS = {**IDENTITY_COLUMNS, "rows": (), "columns": ()}
_NO_ATTRIBUTES = {*COLUMNS, *_IMAGE_COLUMNS, "mesh"} - {*ATTRIBUTE_COLUMNS, "exam", "procedure"}


def read_table(
    source: Path,
    images: Path,
    vocabulary: Vocabulary,
    fetched: bool = False,
    accession_prefix: str = "",
    notes: list[str] | None = None,
) -> Iterator[Item]:
    """The other columns become attributes. `fetched` images are not under the table's file names."""
    archive = Archive(images, accession_prefix)
    for report in read_report_table(source, accession_prefix, {**_IMAGE_COLUMNS, "mesh": ()}, notes):
        row = Row(report.row.line, {**report.row.cells, "image": ""}) if fetched else report.row
        if report.problem:
            yield Skipped(row.line, row["image"] or row["accession"] or row["study uid"], report.problem)
            continue
        attributes = attributes_of(row.cells, (name for name in row.cells if name not in _NO_ATTRIBUTES))
        listed = {"accession": report.accessions[0]} if len(report.accessions) == 1 else {}
        for item in _images_of(row, report.accessions, archive):
            if isinstance(item, Skipped):
                yield item
            elif row["image"] and attributes.get("view", "").lower() in LATERAL_VIEWS:
                yield Skipped(row.line, item.id, "its view is lateral")
            else:
                sample = item.model_copy(update={"attributes": item.attributes | listed | attributes})
                mesh = row["mesh"].split(";") if "mesh" in row.cells else None
                yield from with_report(sample, row.line, vocabulary, report.text, mesh)


def read_laterals(source: Path, images: Path) -> Iterator[Item]:
    for row in read_rows(source, _IMAGE_COLUMNS, required=["image"]):
        try:
            yield _identify(row, images).model_copy(update={"view": "lateral"})
        except ValueError as error:
            yield Skipped(row.line, row["image"], str(error))


def _images_of(row: Row, accessions: Sequence[str], archive: Archive) -> Iterator[Sample | Skipped]:
    """The image that the row names, or else each frontal image of its studies."""
    column = next((column for column in ("image", "sop uid", *KEYS) if row[column]), "image")
    for key in accessions if column == "accession" else [row[column]]:
        try:
            names = [archive.named(key)] if column == "image" else archive.with_key(column, key)
        except ValueError as error:
            yield Skipped(row.line, key, str(error))
            continue
        cells = {**row.cells, "study": row["study"] or (row[column] if column != "image" else "")}
        for name in names:
            try:
                yield _identify(Row(row.line, {**cells, "image": name}), archive.root, check_view=column in KEYS)
            except ValueError as error:
                yield Skipped(row.line, name, str(error))


def _identify(row: Row, images: Path, check_view: bool = False) -> Sample:
    sample, radiograph = identify(row, images)
    if check_view:
        require_frontal(radiograph)
    accession = str(getattr(radiograph.header, "AccessionNumber", None) or "")
    attributes = {"accession": accession} if accession else {}
    return sample.model_copy(update={"pixel_aspect": _pixel_aspect(row, radiograph), "attributes": attributes})


def _pixel_aspect(row: Row, radiograph: Radiograph) -> float | None:
    """`rows` and `columns` give the original's size, where the file is a resized copy."""
    if not row["rows"] and not row["columns"]:
        return None
    rows, columns = _count(row, "rows"), _count(row, "columns")
    return (rows / radiograph.info.rows) / (columns / radiograph.info.columns)


def _count(row: Row, column: str) -> int:
    """A whole number, perhaps with a thousands mark, an exponent or a spreadsheet's `.0`."""
    text = unicodedata.normalize("NFKC", row[column])
    if re.fullmatch(r"[1-9]([.,]\d+)?[eE]\+?0*\d", text):
        return round(float(text.replace(",", ".")))
    match = re.fullmatch(r"([1-9]\d*|[1-9]\d{0,2}(?:[.,'\s]\d{3})+)(?:[.,]0{1,2})?", text)
    if not match:
        raise ValueError(f"{column} is {row[column]!r}, not a number of pixels")
    return int(re.sub(r"\D", "", match[1]))
