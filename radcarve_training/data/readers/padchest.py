"""PadChest-GR's test split, the paper's external test."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from radcarve.errors import RadCarveError
from radcarve.language.documents.table import ReportText
from radcarve.language.vocabulary import Vocabulary
from radcarve.util.record import explain
from radcarve.util.tables import Row, read_rows, read_unzipped
from radcarve_training.data.readers.archive import Archive
from radcarve_training.data.readers.common import Item, Skipped, identify
from radcarve_training.data.readers.reports import with_report


class _Finding(BaseModel):
    sentence_en: str


class _Study(BaseModel):
    StudyID: str | int
    ImageID: str
    findings: list[_Finding]


def read_padchest(source: Path, images: Path, vocabulary: Vocabulary) -> Iterator[Item]:
    """`source` is the file of grounded reports, or its folder. master_table.csv lies beside it, zipped or not."""
    reports = source if source.is_file() else max(source.glob("grounded_reports*.json*"), default=None)
    if reports is None:
        raise RadCarveError(f"{source} holds no grounded_reports*.json")
    try:
        studies = {
            each.ImageID: each
            for each in TypeAdapter(list[_Study]).validate_python(json.loads(read_unzipped(reports, ".json")))
        }
    except ValueError as error:
        cause = explain(error)[:300] if isinstance(error, ValidationError) else error
        raise RadCarveError(f"{reports} is not a list of grounded reports: {cause}") from None
    columns = {"image": ("image id",), "split": (), "patient": ("patient id",)}
    table = min(reports.parent.glob("master_table*"), default=reports.with_name("master_table.csv"))
    rows = read_rows(table, columns, required=["image", "split"])
    archive = Archive(images)
    for name, row in {row["image"]: row for row in rows if row["split"].lower() == "test"}.items():
        try:
            if name not in studies:
                raise ValueError("the image has no grounded report")
            cells = {**row.cells, "image": archive.named(name), "study": str(studies[name].StudyID)}
            sample, _ = identify(Row(row.line, cells), images)
        except ValueError as error:
            yield Skipped(row.line, name, str(error))
        else:
            sentences = (finding.sentence_en.strip() for finding in studies[name].findings)
            text = " ".join(each if each.endswith(".") else f"{each}." for each in sentences if each)
            yield from with_report(sample, row.line, vocabulary, ReportText(findings=text))
